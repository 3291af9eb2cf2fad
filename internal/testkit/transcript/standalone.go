//go:build !interop

package transcript

// checkRecordings is off, so that the tests need only Go.
const checkRecordings = false
