package lua_test

import (
	"maps"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/quoitdb/quoit/internal/lua"
)

// modelKey is a Lua key in a form that a Go map can hold.
type modelKey struct {
	kind    lua.Type
	number  float64
	text    string
	truth   bool
	address uint64
}

func modelOf(v lua.Value) modelKey {
	key := modelKey{kind: v.Type(), truth: v.Truthy(), address: v.Address()}
	key.number, _ = v.AsNumber()
	key.text, _ = v.AsString()
	return key
}

func randomKey(l *lua.State, random *rand.Rand, tables []lua.Value, span int) lua.Value {
	n := random.IntN(span)
	switch random.IntN(12) {
	case 0:
		return lua.Number(-float64(n) / 4)
	case 1:
		return lua.Bool(n%2 == 0)
	case 2:
		return tables[n%len(tables)]
	case 3, 4:
		return l.NewString("key" + strconv.Itoa(n))
	}
	return lua.Int(n)
}

func TestTableAgreesWithMap(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		l := newState()
		// Scripts take the machine's own quick paths, so half the steps use them.
		set, get := load(t, l, `local t, k, v = ... t[k] = v`), load(t, l, `local t, k = ... return t[k]`)
		tables := []lua.Value{l.NewTable(0, 0).Value(), l.NewUserdata(), lua.Null()}
		table, model := l.NewTable(random.IntN(4), random.IntN(4)), map[modelKey]float64{}
		span := 4 << random.IntN(7)
		for step := 1; step <= 3000; step++ {
			key, value := randomKey(l, random, tables, span), lua.Int(step)
			before, _ := l.Run(get, table.Value(), key)
			if n, _ := before.AsNumber(); !lua.RawEqual(before, table.Get(key)) || !before.IsNil() && n != model[modelOf(key)] {
				t.Fatalf("seed %d, step %d: wrong value for %v", seed, step, modelOf(key))
			}
			model[modelOf(key)] = float64(step)
			if random.IntN(10) < 1+step/500%2*8 {
				value = lua.Nil()
				delete(model, modelOf(key))
			}
			if step%2 == 0 {
				l.RawSet(table, key, value)
			} else if _, err := l.Run(set, table.Value(), key, value); err != nil {
				t.Fatal(err)
			}
			if n := table.Len(); n > 0 && table.GetInt(n).IsNil() || !table.GetInt(n+1).IsNil() {
				t.Fatalf("seed %d, step %d: %d is no border", seed, step, n)
			}
			if step%100 == 0 {
				traverse(t, l, table, model, random)
			}
		}
	}
}

// traverse checks that Next visits each entry once, while it removes some.
func traverse(t *testing.T, l *lua.State, table *lua.Table, model map[modelKey]float64, random *rand.Rand) {
	t.Helper()
	unseen := maps.Clone(model)
	for key, value := l.Next(table, lua.Nil()); !key.IsNil(); key, value = l.Next(table, key) {
		if n, _ := value.AsNumber(); n != unseen[modelOf(key)] {
			t.Fatalf("unexpected entry %v = %v", modelOf(key), n)
		}
		delete(unseen, modelOf(key))
		if random.IntN(20) == 0 {
			l.RawSet(table, key, lua.Nil())
			delete(model, modelOf(key))
		}
	}
	if len(unseen) > 0 {
		t.Fatalf("the traversal missed %v", unseen)
	}
}
