package rdb

import (
	"bytes"
	"errors"
	"testing"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/hash"
	"github.com/quoitdb/quoit/internal/store/storetest"
	"github.com/quoitdb/quoit/internal/store/stream"
)

var usual = Codec{Retention: stream.DefaultRetention()}

func restore(tx *store.Tx, payload []byte) (*store.Entry, error) {
	form, data, err := UnsealValue(payload)
	if err != nil {
		return nil, err
	}
	e, _, err := usual.CutValue(tx, form, data)
	return e, err
}

func dump(e *store.Entry) []byte {
	form := usual.FormOf(e)
	return SealValue(AppendValue([]byte{byte(form.Type)}, e, form.Type), form.Version)
}

func TestCorruptValues(t *testing.T) {
	_, tx := storetest.New(t)
	refuse := func(why, body string) {
		if _, err := restore(tx, Seal([]byte(body))); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%s, %q: got %v", why, body, err)
		}
		tx.EndCommand()
	}
	for why, body := range corruptValues {
		refuse(why, body)
	}
	for why, body := range validValues {
		for size := range len(body) {
			refuse("part of "+why, body[:size])
		}
	}
}

func TestOldestForms(t *testing.T) {
	_, tx := storetest.New(t)
	for name, want := range map[string]Form{
		"a compressed string":            {0, 6},
		"a list of ziplists":             {1, 6},
		"an intset":                      {2, 6},
		"binary scores":                  {3, 6},
		"a hash in a listpack":           {4, 6},
		"the first stream":               {15, 9},
		"a stream with totals":           {19, 10},
		"a stream with activity":         {21, 11},
		"deadlines in a listpack":        {24, 12},
		"a stream with a producer":       {26, 13},
		"a stream with a released entry": {27, 14},
	} {
		e, err := restore(tx, Seal([]byte(validValues[name])))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got := usual.FormOf(e); got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestValkeysFieldDeadlines(t *testing.T) {
	const body = "\x16\x02\x01a\xc0\x01\xff\xff\xff\xff\xff\xff\xff\xff\x01b\xc0\x02\x00@\x94R\xa3\x03\x00\x00"
	_, tx := storetest.New(t)
	for _, version := range []uint16{versionValkey, versionDump} {
		e, err := restore(tx, SealValue([]byte(body), version))
		if err != nil {
			t.Fatalf("version %d: %v", version, err)
		}
		if a, b := hash.Of(e).Find([]byte("a")), hash.Of(e).Find([]byte("b")); !a.Found || a.DeadlineMs != 0 || b.DeadlineMs != 4e12 {
			t.Errorf("version %d: got %v and %v", version, a, b)
		}
	}
}

// FuzzRestore demands that whatever is accepted can be dumped and restored again.
func FuzzRestore(f *testing.F) {
	for _, samples := range []map[string]string{validValues, corruptValues} {
		for _, body := range samples {
			f.Add([]byte(body), uint16(Version))
			f.Add([]byte(body), uint16(versionValkey))
		}
	}
	_, tx := storetest.New(f)
	f.Fuzz(func(t *testing.T, body []byte, version uint16) {
		defer tx.EndCommand()
		e, err := restore(tx, SealValue(bytes.Clone(body), version))
		if err != nil {
			return
		}
		payload := dump(e)
		if e, err = restore(tx, payload); err != nil {
			t.Fatalf("%q: %v", payload, err)
		}
		// The order of a large set or hash may differ.
		if again := dump(e); len(again) != len(payload) {
			t.Errorf("%q comes back as %q", payload, again)
		}
	})
}

func TestBothBackLinksOfAllOnes(t *testing.T) {
	text := bytes.Repeat([]byte("x"), 16378)
	for _, link := range []string{"\x7f\xff", "\x00\xff\xff"} {
		r := row{reader: reader{data: []byte("\xf0\xfa\x3f\x00\x00" + string(text) + link)}}
		if e := cutListpack(&r); !bytes.Equal(e.text, text) || !r.whole() {
			t.Errorf("the link %q is not read", link)
		}
	}
}
