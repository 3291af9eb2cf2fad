package cjson_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/quoitdb/quoit/internal/lua"
	"github.com/quoitdb/quoit/internal/lua/cjson"
)

const smallObject = `{"id":12345,"name":"alice","email":"alice@example.com","active":true,"visits":17,"tags":["a","b"]}`

// native is v as encoding/json would have decoded it, given that only arrays have metatables.
func native(v lua.Value) any {
	t := v.AsTable()
	switch {
	case v.Type() == lua.TypeNumber:
		n, _ := v.AsNumber()
		return n
	case v.Type() == lua.TypeString:
		s, _ := v.AsString()
		return s
	case v.Type() == lua.TypeBoolean:
		return v.Truthy()
	case t == nil:
		return nil
	}
	items, fields := []any{}, map[string]any{}
	for key, value := range t.All {
		name, _ := key.AsString()
		fields[name] = native(value)
		items = append(items, fields[name])
	}
	if t.Metatable() != nil {
		return items
	}
	return fields
}

// FuzzDecode holds the decoder to encoding/json wherever that accepts the
// input, and has encoding/json read back whatever is then encoded.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{smallObject, `[[],{},null,-1.5e3]`, `"\ud83d\ude00\n\/"`, `[0x1p4,nan(a),-inf]`, `{"a":`, `"\u12`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		l := lua.NewState()
		library := cjson.Open(l, cjson.NewSettings())
		if _, err := l.Run(library.GetField("decode_array_with_array_mt"), lua.Bool(true)); err != nil {
			t.Fatal(err)
		}
		decoded, err := l.Run(library.GetField("decode"), l.NewString(input))
		var want any
		if json.Unmarshal([]byte(input), &want) != nil || !utf8.ValidString(input) {
			return
		}
		if err != nil {
			// encoding/json forgives a lone surrogate, and nests more deeply.
			if !strings.Contains(err.Error(), "unicode escape") && !strings.Contains(err.Error(), "too many nested") {
				t.Fatal(err)
			}
			return
		}
		if got := native(decoded); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		encoded, err := l.Run(library.GetField("encode"), decoded)
		if text, _ := encoded.AsString(); err != nil || !json.Valid([]byte(text)) {
			t.Fatalf("encoded as %q: %v", text, err)
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	l := lua.NewState()
	decode, input := cjson.Open(l, cjson.NewSettings()).GetField("decode"), l.NewString(smallObject)
	for b.Loop() {
		if _, err := l.Run(decode, input); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	l := lua.NewState()
	library := cjson.Open(l, cjson.NewSettings())
	encode := library.GetField("encode")
	object, err := l.Run(library.GetField("decode"), l.NewString(smallObject))
	for err == nil && b.Loop() {
		_, err = l.Run(encode, object)
	}
	if err != nil {
		b.Fatal(err)
	}
}
