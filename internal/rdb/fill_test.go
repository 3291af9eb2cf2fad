package rdb

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/hash"
	"github.com/quoitdb/quoit/internal/store/list"
	"github.com/quoitdb/quoit/internal/store/set"
	"github.com/quoitdb/quoit/internal/store/storetest"
	"github.com/quoitdb/quoit/internal/store/zset"
)

// collection is a type, with how to add an element as a command would, and what
// follows that element in the type's plain form.
type collection struct {
	t      Type
	add    func(e *store.Entry, element []byte)
	suffix string
}

var collections = []collection{
	{typeList, func(e *store.Entry, element []byte) { list.Of(e).PushBack(element) }, ""},
	{typeSet, func(e *store.Entry, element []byte) { set.Of(e).Add(element) }, ""},
	{typeHash, func(e *store.Entry, element []byte) { hash.Of(e).Set(element, []byte("v")) }, "\x01v"},
	{typeZSetText, func(e *store.Entry, element []byte) { zset.Of(e).Add(element, 7, 0) }, "\x017"},
}

func (c collection) decode(tx *store.Tx, elements []string) (*store.Entry, error) {
	data := AppendLength(nil, uint64(len(elements)))
	for _, element := range elements {
		data = append(AppendString(data, element), c.suffix...)
	}
	e, _, err := usual.CutValue(tx, Form{c.t, Version}, data)
	return e, err
}

func TestDecodingEqualsAdding(t *testing.T) {
	ks, tx := storetest.New(t)
	random, emptyBytes := rand.New(rand.NewPCG(3, 4)), ks.Memory().UsedBytes
	for round := range 240 {
		c := collections[round%len(collections)]
		var elements []string
		for _, i := range random.Perm([]int{1, 2, 62, 63, 128, 129, 512, 513, 1200}[random.IntN(9)]) {
			elements = append(elements, fmt.Sprint((i-50)*(1+round*round*round)))
		}
		for range random.IntN(3) {
			elements[random.IntN(min(len(elements), 70))] += strings.Repeat("x", []int{1, 70, 300, 5000}[random.IntN(4)])
		}
		added := tx.Scratch(Form{Type: c.t}.kind())
		for _, element := range elements {
			c.add(added, []byte(element))
		}
		decoded, err := c.decode(tx, elements)
		if err != nil {
			t.Fatalf("round %d: %v", round, err)
		}
		// The order in a box is its own, so only the bytes can be compared.
		want, got := AppendValue(nil, added, c.t), AppendValue(nil, decoded, c.t)
		if added.Kind() == store.Set || added.Kind() == store.Hash {
			slices.Sort(want)
			slices.Sort(got)
		}
		if !slices.Equal(got, want) || !slices.Equal(decoded.Bytes(), added.Bytes()) {
			t.Errorf("round %d: a %s of %d differs", round, added.Kind(), len(elements))
		}
		if _, err := c.decode(tx, append(elements, elements[random.IntN(len(elements))])); (err == nil) != (c.t == typeList) {
			t.Errorf("round %d: a repeat in a %s of %d gives %v", round, added.Kind(), len(elements), err)
		}
		tx.EndCommand()
	}
	for reaping := true; reaping; {
		reaping = ks.Reap()
	}
	if leftBytes := ks.Memory().UsedBytes - emptyBytes; leftBytes != 0 {
		t.Errorf("%d bytes are left", leftBytes)
	}
}
