// Package reports holds what client libraries have needed of servers that stand in
// for Redis, and found missing in some. Each test names the clients that rely on it.
package reports
