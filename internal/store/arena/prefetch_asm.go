//go:build amd64 || arm64

package arena

// Prefetch asks the processor to fetch the cache line at r and the next one.
// Any address will do: nothing is read.
func Prefetch(r Ref)

// PrefetchAll is Prefetch for each address, in one call.
//
//go:noescape
func PrefetchAll(refs []Ref)

// PrefetchForWriting fetches the one line at each address, taking it from any
// other core's cache.
//
//go:noescape
func PrefetchForWriting(refs []Ref)
