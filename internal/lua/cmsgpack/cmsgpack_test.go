package cmsgpack_test

import (
	"testing"

	"github.com/quoitdb/quoit/internal/lua"
	"github.com/quoitdb/quoit/internal/lua/cmsgpack"
)

// FuzzUnpack checks that whatever unpacks can be packed and unpacked again,
// and that a value other than a table comes back the same.
func FuzzUnpack(f *testing.F) {
	for _, seed := range []string{"\x82\xa1a\x01\xa1b\x92\xc3\xc0", "\xd1\xff\x00", "\xca\x3f\xc0\x00\x00", "\xdd\xff\xff\xff\xff", "\x81\xc0\x01", "\xd9\x02hi"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		l := lua.NewState()
		library := cmsgpack.Open(l)
		first, err := l.Run(library.GetField("unpack"), l.NewString(input))
		if err != nil {
			return
		}
		packed, err := l.Run(library.GetField("pack"), first)
		if err != nil {
			t.Fatal(err)
		}
		second, err := l.Run(library.GetField("unpack"), packed)
		if first.Type() == lua.TypeTable {
			// A table that is a key, and too deep to pack, becomes a nil key.
			if second.Type() != lua.TypeTable && (err == nil || err.Error() != "table index is nil") {
				t.Fatalf("a table came back as %s: %v", second.Type(), err)
			}
		} else if isNaN := !lua.RawEqual(first, first); err != nil || !isNaN && !lua.RawEqual(first, second) {
			t.Fatalf("%v came back as %v: %v", first, second, err)
		}
	})
}
