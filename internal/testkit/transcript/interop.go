//go:build interop

package transcript

// checkRecordings makes Run play each file on Redis too.
const checkRecordings = true
