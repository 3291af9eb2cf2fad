// Package process tests the quoit binary as operators run it. With the interop
// build tag, it also points Redis's own tools at it.
package process
