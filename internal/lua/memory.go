package lua

import "iter"

// What each thing is counted as, in bytes: about what Go allocates for it.
const (
	valueBytes       = 16
	nodeBytes        = 40
	objectBytes      = 48
	tableBytes       = 112
	functionBytes    = 96
	upvalueBytes     = 72
	frameBytes       = 80
	threadBytes      = 224
	protoBytes       = 320
	instructionBytes = 60 // as compiled, as loaded, and its line
)

// memory is a State's account of what it has allocated.
type memory struct {
	limitBytes int
	usedBytes  int // live at the last census, plus all charged since
	dueBytes   int // the usedBytes beyond which a census is due
	running    bool
	epoch      uint16 // of the last census; never 0, which marks a new object
	roots      iter.Seq[Value]
}

// SetMemoryLimit bounds the memory that is reachable during a run.
func (l *State) SetMemoryLimit(bytes int) { l.limitBytes, l.dueBytes = bytes, bytes }

// SetRoots names the values that the host keeps between runs, so that what they
// reach counts towards the limit in every run.
func (l *State) SetRoots(roots iter.Seq[Value]) { l.roots = roots }

// Charge counts bytes that are about to be allocated. When the count passes the
// limit, the State measures what is really reachable from the stacks, globals
// and roots, and fails with "not enough memory" if bytes more would not fit. So
// garbage costs nothing, and a Go function that builds a large table should
// keep it on the stack. Outside a run, nothing fails.
//
// The State's own constructors charge for what they make.
func (l *State) Charge(bytes int) {
	if l.usedBytes += bytes; l.usedBytes > l.dueBytes {
		l.makeRoom(bytes)
	}
}

// CheckMemory fails as Charge would unless bytes more would fit, but counts
// nothing. It is for a buffer: call it with the whole size before each growth.
func (l *State) CheckMemory(bytes int) {
	if bytes < 0 || bytes > l.limitBytes {
		l.outOfMemory()
	}
	l.Charge(bytes)
	l.usedBytes -= bytes
}

func (l *State) makeRoom(bytes int) {
	if !l.running {
		return
	}
	if l.LiveBytes()+bytes > l.limitBytes {
		l.outOfMemory()
	}
	l.usedBytes += bytes
	// A script living just under the limit must not take a census at every
	// step, so it may overshoot by an eighth between two.
	l.dueBytes = max(l.limitBytes, l.usedBytes+l.limitBytes/8)
}

func (l *State) outOfMemory() {
	err := l.newError(l.memoryMessage)
	err.OutOfMemory = true
	panic(err)
}

// UsedBytes returns what was live when last measured plus everything charged
// since, garbage included, like the count of a collector between collections.
func (l *State) UsedBytes() int { return l.usedBytes }

// LiveBytes measures the memory reachable from the stacks, globals and roots,
// which takes time in proportion to it, and makes that UsedBytes.
func (l *State) LiveBytes() int {
	l.epoch = max(l.epoch+1, 1)
	c := census{epoch: l.epoch}
	c.context(&l.context)
	for co := l.thread; co != nil; co = co.resumer {
		c.add(co.Value())
	}
	for _, meta := range l.typeMetatables {
		c.add(meta.Value())
	}
	c.roots(l.roots)
	c.finish()
	l.usedBytes = c.bytes
	l.budget -= c.bytes / bytesPerInstruction
	return c.bytes
}

// census adds up everything reachable from some values, without recursion.
type census struct {
	epoch   uint16
	bytes   int
	pending []*object // counted, but not yet looked into
}

func (c *census) add(v Value) {
	o := v.p
	if o == nil || o.kind < TypeString || o == &nullTag || o.mark == c.epoch {
		return
	}
	o.mark = c.epoch
	if o.kind == TypeString {
		c.bytes += objectBytes + len(o.text)
	} else {
		c.pending = append(c.pending, o)
	}
}

func (c *census) roots(roots iter.Seq[Value]) {
	if roots == nil {
		return
	}
	for v := range roots {
		c.add(v)
	}
}

func (c *census) addAll(values []Value) {
	c.bytes += cap(values) * valueBytes
	for _, v := range values {
		c.add(v)
	}
}

func (c *census) finish() {
	for len(c.pending) > 0 {
		last := len(c.pending) - 1
		o := c.pending[last]
		c.pending = c.pending[:last]
		switch body := o.body.(type) {
		case *Table:
			c.table(body)
		case *Function:
			c.function(body)
		case *Thread:
			c.bytes += threadBytes
			c.context(&body.saved)
		case *userdata:
			c.bytes += objectBytes
			c.add(body.meta.Value())
		}
	}
}

func (c *census) table(t *Table) {
	c.bytes += tableBytes + len(t.nodes)*nodeBytes
	c.add(t.meta.Value())
	c.addAll(t.array)
	for i := range t.nodes {
		c.add(t.nodes[i].key)
		c.add(t.nodes[i].value)
	}
}

func (c *census) function(f *Function) {
	c.bytes += functionBytes + 8*len(f.upvalues)
	c.add(f.env.Value())
	for _, u := range f.upvalues {
		if u.mark != c.epoch {
			u.mark = c.epoch
			c.bytes += upvalueBytes
			c.add(*u.value)
			c.add(u.owner.Value())
		}
	}
	if p := f.proto; p != nil && p.chunk.mark != c.epoch {
		p.chunk.mark = c.epoch
		c.bytes += p.chunk.bytes
	}
}

// context also clears what finished calls left above the live part of a stack,
// so that Go frees whatever is not counted.
func (c *census) context(x *context) {
	if x.frame == nil {
		return
	}
	c.add(x.globals.Value())
	c.bytes += x.frame.depth * frameBytes
	clear(x.stack[min(x.liveTop(), len(x.stack)):])
	c.addAll(x.stack)
	for f := x.frame.callee; f != nil; f = f.callee {
		c.bytes += frameBytes
		f.fn = nil
	}
}
