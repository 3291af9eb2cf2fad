// Package hash is the hash type: fields with values and perhaps deadlines, laid
// out by package dict.
//
// Within the transaction's Limits, fields keep the order of their insertion,
// after those that have deadlines.
// Slices that are returned are valid until the hash next changes.
package hash

import (
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/dict"
)

// Hash is a view of an open key that holds a hash or is missing, and so empty.
type Hash struct{ dict.Dict }

// Of views a key as a hash.
func Of(e *store.Entry) Hash { return Hash{dict.OfPairs(e)} }

// Set gives a field a value and no deadline, and reports whether the field is
// new. Neither may be borrowed from the hash.
func (h Hash) Set(field, value []byte) (added bool) {
	place := h.Find(field)
	place.Overwrite(value)
	return !place.Found
}

// Remove removes a field, and reports whether there was one. The key goes with its last field.
func (h Hash) Remove(field []byte) bool {
	place := h.Find(field)
	return place.Remove()
}
