package lua

import "strings"

// MaxStringBytes bounds the length of a string.
const MaxStringBytes = 1<<31 - 1

// Short strings are cut from slabs, which spares two allocations each. A live
// string keeps its slabs alive uncounted, so a run may start only a few.
const (
	shortStringBytes = 64
	slabObjects      = 32
	slabTextBytes    = 1024
	slabsPerRun      = 64
)

type stringSlabs struct {
	objects []object
	text    strings.Builder
	started int // in this run
}

// NewString returns s as a value, without copying it. If s is part of a longer
// string, use CopyString, or the rest would stay alive uncounted.
func (l *State) NewString(s string) Value {
	l.chargeString(len(s))
	return l.wrapString(s)
}

// CopyString returns a copy of s as a value.
func (l *State) CopyString(s string) Value {
	l.chargeString(len(s))
	if text := l.slabs.textFor(len(s)); text != nil {
		text.WriteString(s)
		return l.wrapString(text.String()[text.Len()-len(s):])
	}
	return l.wrapString(strings.Clone(s))
}

// NewBytes returns a copy of b as a string.
func (l *State) NewBytes(b []byte) Value {
	l.chargeString(len(b))
	if text := l.slabs.textFor(len(b)); text != nil {
		text.Write(b)
		return l.wrapString(text.String()[text.Len()-len(b):])
	}
	return l.wrapString(string(b))
}

// Intern returns the State's one permanent copy of name, which chunks loaded
// afterwards share. It is for a host's fixed names: such keys are the quickest
// to look up, and cost nothing to use again if the host keeps the value.
func (l *State) Intern(name string) Value {
	o := l.names[name]
	if o == nil {
		o = newHashedString(name)
		l.names[name] = o
	}
	return Value{p: o}
}

func newHashedString(s string) *object {
	return &object{kind: TypeString, text: s, hash: hashString(s), hashed: true}
}

func (l *State) chargeString(length int) {
	if length > shortStringBytes {
		if length > MaxStringBytes {
			l.outOfMemory()
		}
		l.Work(length / bytesPerInstruction)
	}
	l.Charge(objectBytes + length)
}

func (l *State) wrapString(s string) Value {
	slabs := &l.slabs
	if len(s) > shortStringBytes || len(slabs.objects) == 0 && slabs.started >= slabsPerRun {
		return Value{p: &object{kind: TypeString, text: s}}
	}
	if len(slabs.objects) == 0 {
		slabs.started++
		slabs.objects = make([]object, slabObjects)
	}
	o := &slabs.objects[0]
	slabs.objects = slabs.objects[1:]
	o.kind, o.text = TypeString, s
	return Value{p: o}
}

// textFor returns a slab with room for length bytes, or nil if the string
// should have an allocation of its own.
func (s *stringSlabs) textFor(length int) *strings.Builder {
	if length > shortStringBytes || s.started >= slabsPerRun {
		return nil
	}
	if s.text.Cap()-s.text.Len() < length {
		s.started++
		s.text.Reset()
		s.text.Grow(slabTextBytes)
	}
	return &s.text
}

// hashString is the hash of Redis's Lua. It decides the order of pairs, which
// clients see in the output of cjson.encode.
func hashString(s string) uint32 {
	h := uint32(len(s))
	for i := len(s) - 1; i >= 0; i-- {
		h ^= h<<5 + h>>2 + uint32(s[i])
	}
	return h
}

func (o *object) stringHash() uint32 {
	if !o.hashed {
		o.hash, o.hashed = hashString(o.text), true
	}
	return o.hash
}
