package geo

import (
	"cmp"
	"math/bits"
	"slices"
)

// ranked stands for a match while they are sorted.
type ranked struct {
	key   float64
	index int
}

// sortStable sorts by key, and equal keys by index.
func sortStable(items []ranked, step func()) {
	sortFirst(items, len(items), step)
	for len(items) > 0 {
		equal := 1
		for equal < len(items) && items[equal].key == items[0].key {
			equal++
		}
		if equal > 1 {
			slices.SortFunc(items[:equal], func(a, b ranked) int { step(); return a.index - b.index })
		}
		items = items[equal:]
	}
}

// sortFirst puts the count lowest keys first, in order. It is the quicksort of
// Bentley and McIlroy, "Engineering a Sort Function" (1993), because Redis's is:
// of members at one place, COUNT then picks the same ones.
func sortFirst(items []ranked, count int, step func()) {
	quicksort(items, count, 4*bits.Len(uint(len(items))), step)
}

func quicksort(items []ranked, count, depth int, step func()) {
	for ; count > 0; depth-- {
		if len(items) < 7 {
			insertionSort(items)
			return
		}
		if depth == 0 { // the input defeats the choice of pivots
			slices.SortFunc(items, func(a, b ranked) int { step(); return cmp.Compare(a.key, b.key) })
			return
		}
		for range len(items)/16 + 1 {
			step()
		}
		below, above := partition(items)
		quicksort(items[:below], count, depth-1, step)
		done := len(items) - above
		items, count = items[done:], count-done
	}
}

func insertionSort(items []ranked) {
	for i, item := range items {
		for ; i > 0 && items[i-1].key > item.key; i-- {
			items[i] = items[i-1]
		}
		items[i] = item
	}
}

func choosePivot(items []ranked) int {
	n := len(items)
	switch gap := n / 8; {
	case n > 40:
		return median(items, median(items, 0, gap, 2*gap), median(items, n/2-gap, n/2, n/2+gap),
			median(items, n-1-2*gap, n-1-gap, n-1))
	case n > 7:
		return median(items, 0, n/2, n-1)
	}
	return n / 2
}

func median(items []ranked, i, j, k int) int {
	switch a, b, c := items[i].key, items[j].key, items[k].key; {
	case a < b && b < c, a >= b && b > c:
		return j
	case (a < b) == (a < c):
		return k
	}
	return i
}

// partition moves the keys below a pivot to the front and those above it to the
// back, and counts them. Equal ones gather at both ends, and then go to the middle.
func partition(items []ranked) (below, above int) {
	swap := func(i, j int) { items[i], items[j] = items[j], items[i] }
	swap(0, choosePivot(items))
	pivot, last := items[0].key, len(items)-1
	frontEnd, low, high, backStart := 1, 1, last, last
	for {
		for ; low <= high && items[low].key <= pivot; low++ {
			if items[low].key == pivot {
				swap(frontEnd, low)
				frontEnd++
			}
		}
		for ; low <= high && items[high].key >= pivot; high-- {
			if items[high].key == pivot {
				swap(high, backStart)
				backStart--
			}
		}
		if low > high {
			break
		}
		swap(low, high)
		low, high = low+1, high-1
	}
	below, above = low-frontEnd, backStart-high
	for i, n := 0, min(frontEnd, below); i < n; i++ {
		swap(i, low-n+i)
	}
	for i, n := 0, min(above, last-backStart); i < n; i++ {
		swap(low+i, last+1-n+i)
	}
	return below, above
}
