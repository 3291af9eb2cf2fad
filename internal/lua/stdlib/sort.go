package stdlib

import "github.com/quoitdb/quoit/internal/lua"

// sorter is a quicksort on the median of three. It makes the comparisons of Lua 5.1's in the same order,
// because that decides where equal items end up, and which order functions are found to be invalid.
type sorter struct {
	l     *lua.State
	t     *lua.Table
	order lua.Value // nil for the < operator
}

// An item is a value and the index at which it was read. The order function may since have changed the table.
type item struct {
	index int
	value lua.Value
}

func sortTable(l *lua.State) int {
	s := sorter{l: l, t: l.CheckTable(1), order: l.Arg(2)}
	if !s.order.IsNil() {
		l.CheckType(2, lua.TypeFunction)
	}
	s.sort(1, s.t.Len())
	return 0
}

func (s *sorter) at(index int) item { return item{index, s.t.GetInt(index)} }

func (s *sorter) less(a, b item) bool {
	if s.order.IsNil() {
		s.l.Work(1)
		return s.l.Less(a.value, b.value)
	}
	return s.l.Call1(s.order, a.value, b.value).Truthy()
}

func (s *sorter) swap(a, b item) {
	s.l.RawSetInt(s.t, a.index, b.value)
	s.l.RawSetInt(s.t, b.index, a.value)
}

// arrange swaps two items if they are out of order, and reports whether they were.
func (s *sorter) arrange(left, right item) bool {
	inverted := s.less(right, left)
	if inverted {
		s.swap(left, right)
	}
	return inverted
}

// sort recurses only into the smaller part, so its depth is at most the logarithm of the length.
func (s *sorter) sort(low, high int) {
	for low < high {
		s.arrange(s.at(low), s.at(high))
		if high-low == 1 {
			return
		}
		middle := s.at((low + high) / 2)
		if !s.arrange(s.at(low), middle) {
			s.arrange(middle, s.at(high))
		}
		if high-low == 2 {
			return
		}
		split := s.partition(low, high, s.at(middle.index))
		if split-low < high-split {
			s.sort(low, split-1)
			low = split + 1
		} else {
			s.sort(split+1, high)
			high = split - 1
		}
	}
}

// partition divides the items about pivot, and returns where it ends up. Those at low and high are
// already on the right sides of it, and so stop the scans unless the order is invalid.
func (s *sorter) partition(low, high int, pivot item) int {
	s.swap(pivot, s.at(high-1))
	left, right := item{index: low}, item{index: high - 1}
	for {
		for left = s.at(left.index + 1); s.less(left, pivot); left = s.at(left.index + 1) {
			s.checkOrder(left.index <= high)
		}
		for right = s.at(right.index - 1); s.less(pivot, right); right = s.at(right.index - 1) {
			s.checkOrder(right.index >= low)
		}
		if right.index < left.index {
			s.swap(s.at(high-1), s.at(left.index))
			return left.index
		}
		s.swap(left, right)
	}
}

func (s *sorter) checkOrder(valid bool) {
	if !valid {
		s.l.Errorf("invalid order function for sorting")
	}
}
