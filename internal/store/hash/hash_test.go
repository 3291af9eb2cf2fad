package hash_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/dict/dicttest"
	"github.com/quoitdb/quoit/internal/store/hash"
	"github.com/quoitdb/quoit/internal/store/storetest"
)

func subject(maxValueBytes int) dicttest.Subject {
	return dicttest.Subject{
		Kind: store.Hash,
		Of:   func(e *store.Entry) dicttest.Collection { return hash.Of(e) },
		Name: func(n int) string { return strings.TrimSuffix(fmt.Sprint(strings.Repeat("f", n%5), n), "0") },
		Value: func(r *rand.Rand) string {
			return strings.Repeat(string(rune('a'+r.IntN(26))), r.IntN(maxValueBytes+1))
		},
	}
}

func TestShortValues(t *testing.T) { subject(64).Model(t) }
func TestLongValues(t *testing.T)  { subject(600).Model(t) }
func TestCompaction(t *testing.T)  { subject(64).Compaction(t) }
func TestAllocations(t *testing.T) { subject(64).Allocations(t) }

func scratch(t *testing.T) (*store.Entry, hash.Hash) {
	_, tx := storetest.New(t)
	e := tx.Scratch(store.Hash)
	return e, hash.Of(e)
}

func TestOrderLastsUpToTheLimit(t *testing.T) {
	_, h := scratch(t)
	var want, got []string
	for n := range store.DefaultLimits().HashEntries {
		want = append(want, fmt.Sprint(n*7919%1000))
		h.Set([]byte(want[n]), nil)
	}
	h.Set([]byte(want[3]), []byte("a longer value"))
	for field := range h.All() {
		got = append(got, string(field))
	}
	if !slices.Equal(got, want) || h.Encoding() != "listpack" {
		t.Errorf("a %s holds %v; want %v", h.Encoding(), got, want)
	}
	if h.Set([]byte("one more"), nil); h.Encoding() != "hashtable" {
		t.Errorf("past the limit, the encoding is %s", h.Encoding())
	}
}

func TestLongValuesStayPackedWhileFew(t *testing.T) {
	e, h := scratch(t)
	if h.Set([]byte("a"), make([]byte, 3000)); e.Box() != nil || h.Encoding() != "hashtable" {
		t.Errorf("boxed: %v, encoding: %s; want a packed hashtable", e.Box() != nil, h.Encoding())
	}
	if h.Set([]byte("b"), make([]byte, 3000)); e.Box() == nil {
		t.Error("6000 bytes of long values are still packed")
	}
}

func TestOverhead(t *testing.T) {
	e, h := scratch(t)
	for _, field := range []string{"a", "b", "c", "d"} {
		h.Set([]byte(field), []byte("value"))
	}
	if got, want := len(e.Bytes()), 1+4*(2+len("avalue")); got != want {
		t.Errorf("four fields take %d bytes; want %d", got, want)
	}
	const fields = 50_000
	for n := range fields {
		h.Set(fmt.Appendf(nil, "%014d", n), make([]byte, 16))
	}
	if each := e.SizeBytes() / fields; each > 42 {
		t.Errorf("a field of 30 bytes takes %d", each)
	}
}
