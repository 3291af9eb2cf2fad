// Package interop points other people's clients at Quoit. Its tests carry the
// interop build tag.
package interop
