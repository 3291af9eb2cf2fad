package list

// ring is a double-ended queue of chunks.
type ring struct {
	slots      []chunk // a power of two of them
	first, len int
}

const minRingSlots = 2

// at returns a chunk, valid until the next insert or remove.
func (r *ring) at(i int) *chunk { return &r.slots[(r.first+i)&(len(r.slots)-1)] }

// index returns where the chunk is that has n others between it and an end.
func (r *ring) index(end End, n int) int {
	if end == Front {
		return n
	}
	return r.len - 1 - n
}

func (r *ring) edge(end End) *chunk { return r.at(r.index(end, 0)) }

// insert adds a chunk before the one at i, moving those on the shorter side.
func (r *ring) insert(i int, c chunk) {
	if r.len == len(r.slots) {
		r.resize(max(2*r.len, minRingSlots))
	}
	if i < r.len-i {
		r.first--
		for k := range i {
			*r.at(k) = *r.at(k + 1)
		}
	} else {
		for k := r.len; k > i; k-- {
			*r.at(k) = *r.at(k - 1)
		}
	}
	r.len++
	*r.at(i) = c
}

// remove forgets n chunks from i on, moving those on the shorter side.
func (r *ring) remove(i, n int) {
	if n == 0 {
		return
	}
	r.len -= n
	if i < r.len-i {
		for k := i - 1; k >= 0; k-- {
			*r.at(k + n) = *r.at(k)
		}
		r.first += n
	} else {
		for k := i; k < r.len; k++ {
			*r.at(k) = *r.at(k + n)
		}
	}
	slots := len(r.slots)
	for slots > 4*(r.len+minRingSlots) {
		slots /= 2
	}
	if slots != len(r.slots) {
		r.resize(slots)
	}
}

func (r *ring) resize(n int) {
	slots := make([]chunk, n)
	for i := range r.len {
		slots[i] = *r.at(i)
	}
	r.slots, r.first = slots, 0
}
