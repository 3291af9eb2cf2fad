// Package differential sends the same random commands and programs to Redis and to
// Quoit. Its tests need the interop build tag. The commands on data come from
// package generate.
package differential
