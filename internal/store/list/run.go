package list

import (
	"encoding/binary"

	"github.com/quoitdb/quoit/internal/store"
)

// run is elements laid end to end, to be walked in either direction at a cost of
// one byte each. An element's tag is its size, or longTag, and the byte between
// two elements, their joint, is the XOR of their tags. Beyond either end the tag
// is 0, so a walk can start there, and each tag reveals the next:
//
//	run:           | a | A | a^b | B | b^c | C | c |
//	long element:  | size 4, little-endian | bytes | size 4 |
//
// An empty run is one zero byte.
type run []byte

const (
	longTag       = 0xff
	longSizeBytes = 4
)

func tagOf(element []byte) byte { return byte(min(len(element), longTag)) }

// footprint returns what an element adds to a run.
func footprint(element []byte) int {
	if len(element) < longTag {
		return 1 + len(element)
	}
	return 1 + 2*longSizeBytes + len(element)
}

// joint is a place between elements.
type joint struct {
	at int
	// behind is the tag of the element that the walk has just passed.
	behind byte
}

// edge returns where a walk from an end starts.
func (r run) edge(end End) joint {
	if end == Front {
		return joint{}
	}
	return joint{at: len(r) - 1}
}

// turn reverses the direction of a walk.
func (r run) turn(j joint) joint { return joint{j.at, r[j.at] ^ j.behind} }

// next passes an element on a walk from the front.
func (r run) next(j joint) ([]byte, joint) {
	tag := r[j.at] ^ j.behind
	at, size, frame := j.at+1, int(tag), 0
	if tag == longTag {
		size, frame = int(binary.LittleEndian.Uint32(r[at:])), longSizeBytes
		at += frame
	}
	return r[at : at+size], joint{at + size + frame, tag}
}

// previous passes an element on a walk from the back.
func (r run) previous(j joint) ([]byte, joint) {
	tag := r[j.at] ^ j.behind
	at, size, frame := j.at, int(tag), 1
	if tag == longTag {
		at -= longSizeBytes
		size, frame = int(binary.LittleEndian.Uint32(r[at:])), 1+longSizeBytes
	}
	return r[at-size : at], joint{at - size - frame, tag}
}

// pass passes an element on a walk from either end.
func (r run) pass(from End, j joint) ([]byte, joint) {
	if from == Front {
		return r.next(j)
	}
	return r.previous(j)
}

// skip returns where a walk from an end stands after n elements.
func (r run) skip(from End, n int) joint {
	j := r.edge(from)
	if from == Front {
		for range n {
			_, j = r.next(j)
		}
	} else {
		for range n {
			_, j = r.previous(j)
		}
	}
	return j
}

// seek is skip by the shorter way, in a run of count elements.
func (r run) seek(from End, n, count int) joint {
	if n <= count/2 {
		return r.skip(from, n)
	}
	return r.turn(r.skip(from.other(), count-n))
}

// gap is the bytes from one joint up to another, which may be the same, with the
// tags on its two sides.
type gap struct {
	at, size    int
	left, right byte
}

// gapAt covers the element at an index if drop is 1, and is just before it if 0.
func (r run) gapAt(index, drop, count int) gap {
	first := r.seek(Front, index, count)
	last := first
	if drop == 1 {
		_, last = r.next(first)
	}
	return gap{first.at, last.at - first.at, first.behind, r.turn(last).behind}
}

// put writes an element and both its joints, in a gap resized to its footprint.
func (r run) put(g gap, element []byte) {
	tag, at := tagOf(element), g.at+1
	r[g.at] = g.left ^ tag
	if tag == longTag {
		binary.LittleEndian.PutUint32(r[at:], uint32(len(element)))
		at += longSizeBytes
		at += copy(r[at:], element)
		binary.LittleEndian.PutUint32(r[at:], uint32(len(element)))
		at += longSizeBytes
	} else {
		at += copy(r[at:], element)
	}
	r[at] = tag ^ g.right
}

// cut removes n elements from an end, and returns the rest, which does not move.
func (r run) cut(end End, n, count int) run {
	j := r.seek(end, n, count)
	r[j.at] ^= j.behind
	if end == Front {
		return r[j.at:]
	}
	return r[:j.at+1]
}

// join appends another run, within the capacity of r.
func (r run) join(tail run) run {
	r[len(r)-1] ^= tail[0]
	return append(r, tail[1:]...)
}

// matches counts the copies of an element.
func (r run) matches(tx *store.Tx, element []byte) int {
	n := 0
	for j := (joint{}); j.at < len(r)-1; tx.Step() {
		var candidate []byte
		if candidate, j = r.next(j); string(candidate) == string(element) {
			n++
		}
	}
	return n
}

// filter removes the n copies of an element that are nearest to an end, of the
// given number of matches, and returns the rest, which starts where r does.
func (r run) filter(element []byte, from End, n, matches int) run {
	spared := 0
	if from == Back {
		spared = matches - n
	}
	var read, write joint
	for n > 0 {
		candidate, after := r.next(read)
		match := string(candidate) == string(element)
		if match && spared == 0 {
			n--
		} else {
			if match {
				spared--
			}
			r[write.at] = write.behind ^ after.behind
			write = joint{write.at + 1 + copy(r[write.at+1:], r[read.at+1:after.at]), after.behind}
		}
		read = after
	}
	r[write.at] = write.behind ^ r.turn(read).behind
	return r[:write.at+1+copy(r[write.at+1:], r[read.at+1:])]
}
