// Package cluster tests whole clusters: their commands against a conversation recorded
// from Redis, and with the interop build tag under the tools of Redis and Valkey.
package cluster
