//go:build !amd64 && !arm64

package arena

// Prefetch does nothing on this processor.
func Prefetch(Ref) {}

// PrefetchAll does nothing on this processor.
func PrefetchAll([]Ref) {}

// PrefetchForWriting does nothing on this processor.
func PrefetchForWriting([]Ref) {}
