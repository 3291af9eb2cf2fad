// Package replication tests primaries and replicas together: through links that stall
// and break, across restarts and kills, against a faulty primary, and with the interop
// build tag against Redis and Valkey.
package replication
