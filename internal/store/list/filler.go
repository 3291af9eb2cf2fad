package list

import "slices"

// Filler gives a missing key all its elements, in the form that pushing them would,
// but without moving them for each. It can be used again after Finish.
type Filler struct {
	l     List
	run   run
	count int
	box   *box
}

// Start begins on a key.
func (f *Filler) Start(l List) { *f = Filler{l: l, run: append(f.run[:0], 0)} }

// Add copies an element to the back.
func (f *Filler) Add(element []byte) {
	at, size := len(f.run)-1, footprint(element)
	switch {
	case f.box != nil:
		f.box.push(Back, element)
	case f.l.e.Exists() || at == 0 && 1+size > packedBytes:
		// A long first element is packed if it stays alone, and must not swell the run.
		f.l.PushBack(element)
		f.box = f.l.box()
	case len(f.run)+size > packedBytes:
		f.box = newBox(f.l.e.Heap(), f.run, f.count)
		f.l.e.SetBox(f.box)
		f.box.push(Back, element)
	default:
		g := gap{at: at, left: f.run[at]}
		f.run = slices.Grow(f.run, size)[:len(f.run)+size]
		f.run.put(g, element)
		f.count++
	}
}

// Finish stores the list.
func (f *Filler) Finish() {
	if f.count > 0 && f.box == nil {
		copy(repack(f.l.e.SetBytes(countBytes+len(f.run)), f.count), f.run)
	}
}
