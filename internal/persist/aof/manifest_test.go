package aof

import (
	"bytes"
	"reflect"
	"strings"
	"testing"
)

// The second and third lines are as Redis 8.8 writes them.
const sampleManifest = "\ufeff# kept by hand\r\n" +
	"file \"a b.aof.2.base.rdb\" seq 2 type b\r\n" +
	"file \"a b.aof.2.incr.aof\" seq 2 type i startoffset 1 endoffset 2\n" +
	"\n  \t\n" +
	"file old seq 1 type h\n" +
	"file \"a b.aof.2.base.rdb\" seq 2 type h\n" +
	"\tTYPE i\tSeq 7 FILE \"new\\nline\""

func TestManifestAsPeopleAndPeersSaveIt(t *testing.T) {
	m, err := readManifest(strings.NewReader(sampleManifest))
	must(t, err)
	var text strings.Builder
	must(t, m.write(&text))
	const want = `file "a b.aof.2.base.rdb" seq 2 type b
file old seq 1 type h
file "a b.aof.2.incr.aof" seq 2 type i
file "new\x0aline" seq 7 type i
`
	if text.String() != want {
		t.Errorf("got\n%s", text.String())
	}
}

func TestNewNamesAvoidListedOnes(t *testing.T) {
	m := manifest{base: part{"a.2.base.rdb", 1}, history: []part{{"a.1.incr.aof", 1}}}
	if base, incr := m.nextBase("a"), m.nextIncr("a"); base.name != "a.3.base.rdb" || incr.name != "a.2.incr.aof" {
		t.Error(base, incr)
	}
}

func TestBadManifests(t *testing.T) {
	for text, want := range map[string]string{
		"":                                         "lists no files",
		"file a seq 1 type h":                      "lists no files",
		"file a seq 1 type":                        "line 1: expected",
		"#\nfile \"a seq 1 type b":                 "line 2: expected",
		"file ../a seq 1 type h":                   "not the name of a file",
		"seq 1 type b":                             "not the name of a file",
		"file a seq 0 type b":                      "not a sequence number",
		"file a seq 9223372036854775807 type b":    "not a sequence number",
		"file a seq 1 type x":                      "not b, i or h",
		"file a seq 1 type b\nfile b seq 2 type b": "two base files",
		"file a seq 2 type i\nfile b seq 2 type i": "out of order",
		"file a seq 1 type b\nfile a seq 1 type i": "listed twice",
	} {
		if _, err := readManifest(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzManifest(f *testing.F) {
	f.Add([]byte(sampleManifest))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := readManifest(bytes.NewReader(data))
		if err != nil {
			return
		}
		var text bytes.Buffer
		must(t, m.write(&text))
		again, err := readManifest(&text)
		if err != nil || !reflect.DeepEqual(m.parts(), again.parts()) || len(m.history) != len(again.history) {
			t.Fatalf("%+v became %+v: %v", m, again, err)
		}
	})
}
