// Package differential holds the generators of random commands that package
// differ sends to both Redis and Quoit. Its tests need the interop build tag.
//
// To add a family, write its generators in a file of their own and list them in
// differential_test.go.
package differential
