// Package conformance holds the tests that compare Lua's compiler and Redis's
// codec libraries with Redis itself.
//
// In testdata, a line starting with "> " is a program, and the next is what
// Redis made of it. Those run without Redis. With the build tag interop, Redis
// confirms them and is also given generated programs; add -record to have it
// write the results anew.
package conformance
