// Package apps runs unmodified applications against Quoit: BullMQ, Celery, phpredis
// and the Prometheus exporter. Each also runs against Redis, to show that what is
// expected is Redis's behaviour. The cluster clients go-redis, ioredis, redis-py and
// phpredis run against a cluster of Quoit processes, one of which is killed.
//
// The tests carry the interop build tag, and `make apps` installs what they need.
// The programs in testdata take the server's loopback port, or a cluster's addresses.
package apps
