package structlib_test

import (
	"slices"
	"testing"

	"github.com/quoitdb/quoit/internal/lua"
	"github.com/quoitdb/quoit/internal/lua/structlib"
)

// FuzzUnpack checks that unpack stays inside its data, and that unpack, pack
// and size agree on the length of a record that has a fixed one.
func FuzzUnpack(f *testing.F) {
	for _, format := range []string{">bHi3", "!4 bxi<d", "Bc0s", "I32", "i0f", "!3", "c99999999999"} {
		f.Add(format, "\x02abc\x00defghijklmnopqrstuvwxyz0123456789")
	}
	f.Fuzz(func(t *testing.T, format, data string) {
		l := lua.NewState()
		library := structlib.Open(l)
		var results []lua.Value
		_, err := l.Run(l.NewFunction(func(l *lua.State) int {
			l.Insert(1, library.GetField("unpack"))
			l.Call(2, lua.AllResults)
			results = slices.Clone(l.Args())
			return 0
		}), l.NewString(format), l.NewString(data))
		if err != nil {
			return
		}
		last := len(results) - 1
		stop, _ := results[last].AsNumber()
		if stop < 1 || int(stop) > len(data)+1 {
			t.Fatalf("stopped at %v of %d bytes", stop, len(data))
		}
		size, err := l.Run(library.GetField("size"), l.NewString(format))
		if err != nil {
			return
		}
		packed, err := l.Run(library.GetField("pack"), append([]lua.Value{l.NewString(format)}, results[:last]...)...)
		if record, _ := packed.AsString(); err != nil || len(record) != int(stop)-1 || !lua.RawEqual(size, lua.Int(len(record))) {
			t.Fatalf("unpacked %v bytes, packed %d, size %v: %v", stop-1, len(record), size, err)
		}
	})
}
