package cjson

import (
	"slices"

	"github.com/quoitdb/quoit/internal/lua"
)

// The bounds of a shapeCache, whose memory no script is charged for.
const (
	shapeSlots       = 32
	maxShapeKeys     = 16
	maxShapeKeyBytes = 64
)

// shape is a recipe for the objects that have some keys in some order.
//
// Redis grows an object's table a key at a time, and each doubling moves the
// entries, last first. That history decides the order in which the object is
// encoded again. Setting the keys of a full-sized table in the order of the
// last move gives the same table with one allocation, and no new strings.
type shape struct {
	names []string
	steps []step
}

type step struct {
	key    lua.Value
	member int // its place in the object
}

// shapeCache remembers the shapes of recent objects.
type shapeCache [shapeSlots]shape

// build makes the table of an object with the given members.
func (c *shapeCache) build(l *lua.State, names []string, values []lua.Value) *lua.Table {
	hash := uint32(0)
	for _, name := range names {
		if hash = hash*31 + uint32(len(name)); name != "" {
			hash = (hash*31+uint32(name[0]))*31 + uint32(name[len(name)-1])
		}
	}
	s := &c[(hash^hash>>5^hash>>10)%shapeSlots]
	if !slices.Equal(s.names, names) {
		return s.learn(l, names, values)
	}
	t := l.NewTable(0, len(names))
	for _, step := range s.steps {
		l.RawSet(t, step.key, values[step.member])
	}
	return t
}

// learn builds a table by growing it, and makes s its shape unless a key repeats.
func (s *shape) learn(l *lua.State, names []string, values []lua.Value) *lua.Table {
	var own [maxShapeKeys]string
	var steps [maxShapeKeys]step
	t, repeats := l.NewTable(0, 0), false
	for i, name := range names {
		key := l.CopyString(name)
		repeats = repeats || !t.Get(key).IsNil()
		if isLastDoubling := i&(i-1) == 0 && 2*i >= len(names); isLastDoubling && !repeats {
			at := i
			for moved := range t.All {
				name, _ := moved.AsString()
				at--
				steps[at] = step{moved, slices.Index(names, name)}
			}
		}
		own[i], _ = key.AsString()
		steps[i] = step{key, i}
		l.RawSet(t, key, values[i])
	}
	if !repeats {
		s.names = append(s.names[:0], own[:len(names)]...)
		s.steps = append(s.steps[:0], steps[:len(names)]...)
	}
	return t
}
