package spec

import "errors"

// Key says where a run of a command's keys stands among its arguments. It is
// what COMMAND calls a key specification.
type Key struct {
	// Index is where the run starts or, with a Keyword, where a client starts
	// to look for it, backwards from the end if negative. It is 0 when the
	// place cannot be described to a client.
	Index int
	// Keyword, if set, is the argument just before the run.
	Keyword string
	// Counted means that the run starts with the number of its keys.
	Counted bool
	// Last places the last key of a run that is not counted: after the first
	// if it is 0 or more, and from the end if negative, -1 being the last.
	Last int
	// Limit, if 2 or more, gives the run only that fraction of what remains.
	Limit int
	// Step is the distance from one key to the next.
	Step int
	Mode Mode

	// locate, if set, returns where the run starts, or 0 if it is absent. It
	// reads options as the handler does, which a search for Keyword cannot.
	locate func(args [][]byte) int
	// modeFor, if set, narrows Mode.
	modeFor func(args [][]byte) Mode
}

// KeyUse is one key of a command line.
type KeyUse struct {
	Index int
	Mode  Mode
}

// ErrKeyCount means that a command line's count of keys is not a positive
// integer, or promises more keys than follow.
var ErrKeyCount = errors.New("spec: the count of keys does not fit the arguments")

// AppendKeyIndexes appends the position in args of each key. The arity must fit.
// A run with a bad count is left out, since the handler refuses it. Keys that
// depend on stored data, as with SORT's BY and GET, are not found.
func (c *Command) AppendKeyIndexes(dst []int, args [][]byte) []int {
	for i := range c.Keys {
		k := &c.Keys[i]
		first, end, _ := k.span(args)
		for index := first; index < end; index += k.Step {
			dst = append(dst, index)
		}
	}
	return dst
}

// AppendKeyUses is like AppendKeyIndexes, but adds how each key is used. On a
// bad count it appends nothing and returns ErrKeyCount.
func (c *Command) AppendKeyUses(dst []KeyUse, args [][]byte) ([]KeyUse, error) {
	before := len(dst)
	for i := range c.Keys {
		k := &c.Keys[i]
		first, end, ok := k.span(args)
		if !ok {
			return dst[:before], ErrKeyCount
		}
		mode := k.Mode &^ Incomplete
		if k.modeFor != nil {
			mode = k.modeFor(args)
		}
		for index := first; index < end; index += k.Step {
			dst = append(dst, KeyUse{Index: index, Mode: mode})
		}
	}
	return dst, nil
}

// SingleKeyIndex returns the position of the command's key if it always has
// exactly one, and 0 otherwise.
func (c *Command) SingleKeyIndex() int {
	if len(c.Keys) != 1 {
		return 0
	}
	if k := &c.Keys[0]; k.fixed() && k.Last == 0 && k.Mode&NotKey == 0 {
		return k.Index
	}
	return 0
}

// HasKeys reports whether the command can take keys. Shard channels are not keys.
func (c *Command) HasKeys() bool {
	for i := range c.Keys {
		if c.Keys[i].Mode&NotKey == 0 {
			return true
		}
	}
	return false
}

// KeyRange is the description of keys that clients older than Redis 7 read.
type KeyRange struct {
	// Last counts from the end if negative. All three are 0 for no keys.
	First, Last, Step int
	// Movable means that there can be keys outside the range.
	Movable bool
}

// KeyRange joins the leading runs that stand at fixed, adjacent places.
func (c *Command) KeyRange() KeyRange {
	var r KeyRange
	for i := range c.Keys {
		k := &c.Keys[i]
		switch {
		case !k.fixed(), r.First != 0 && k.Index != r.Last+1:
			r.Movable = true
			continue
		case r.First == 0:
			r.First, r.Step = k.Index, k.Step
		}
		r.Last = k.Last
		if k.Last >= 0 {
			r.Last += k.Index
		}
	}
	return r
}

// fixed reports whether a client can place the run without reading arguments.
func (k *Key) fixed() bool {
	return k.Index > 0 && k.Keyword == "" && !k.Counted
}

// span returns the part of args in which every Step-th argument is a key. It
// never reaches past args, and is empty if the count is bad, when ok is false.
func (k *Key) span(args [][]byte) (first, end int, ok bool) {
	first = k.Index
	if k.locate != nil {
		first = k.locate(args)
	}
	switch {
	case first == 0 || first >= len(args) || k.Mode&NotKey != 0:
		return 0, 0, true
	case k.Counted:
		count := parseCount(args[first], len(args))
		first++
		end = first + (count-1)*k.Step + 1
		if count == 0 || end > len(args) {
			return 0, 0, false
		}
	case k.Last >= 0:
		end = min(first+k.Last+1, len(args))
	case k.Limit > 1:
		end = first + (len(args)-first)/k.Limit
	default:
		end = len(args) + k.Last + 1
	}
	return first, end, true
}

// parseCount returns the number from 1 to limit that text spells, or else 0.
// Like the handlers, it takes no sign and no leading zero.
func parseCount(text []byte, limit int) int {
	count := 0
	for _, b := range text {
		count = count*10 + int(b-'0')
		if b-'0' > 9 || count == 0 || count > limit {
			return 0
		}
	}
	return count
}

// oneKey describes a command whose only key is its first argument.
func oneKey(mode Mode) []Key { return []Key{at(1, mode)} }

// at is a single key.
func at(index int, mode Mode) Key { return Key{Index: index, Step: 1, Mode: mode} }

// from is a run to the end of the arguments.
func from(index int, mode Mode) Key { return Key{Index: index, Last: -1, Step: 1, Mode: mode} }

// allButLast is a run that leaves the last argument for a timeout.
func allButLast(index int, mode Mode) Key { return Key{Index: index, Last: -2, Step: 1, Mode: mode} }

// counted is a run whose length stands at index.
func counted(index int, mode Mode) Key { return Key{Index: index, Counted: true, Step: 1, Mode: mode} }

// withValues makes a run in which a value follows each key.
func (k Key) withValues() Key {
	k.Step = 2
	return k
}
