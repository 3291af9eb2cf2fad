// Package apps runs unmodified applications against Quoit: BullMQ, Celery, phpredis
// and the Prometheus exporter. Each also runs against Redis, to show that what is
// expected is Redis's behaviour.
//
// The tests carry the interop build tag, and `make apps` installs what they need.
// The programs in testdata take the server's loopback port as their argument.
package apps
