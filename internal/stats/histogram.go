package stats

import (
	"iter"
	"math"
	"math/bits"
	"time"
)

const (
	// stepShift gives 16 buckets to each doubling, so a figure is within 6%.
	stepShift   = 4
	maxShift    = 36 // about a minute
	bucketCount = (maxShift - stepShift + 1) << stepShift
)

// Histogram counts durations in buckets that widen as they rise.
type Histogram struct {
	counts [bucketCount]int64
	total  int64
}

// Add counts a duration a number of times.
func (h *Histogram) Add(d time.Duration, times int64) {
	ns := uint64(min(max(d, 0), 1<<maxShift-1))
	shift := max(bits.Len64(ns)-1-stepShift, 0)
	h.counts[shift<<stepShift+int(ns>>shift)] += times
	h.total += times
}

// Merge adds another histogram's counts.
func (h *Histogram) Merge(other *Histogram) {
	for i, count := range other.counts {
		h.counts[i] += count
	}
	h.total += other.total
}

// Total returns how many durations were counted.
func (h *Histogram) Total() int64 { return h.total }

// Cumulative yields, for each bucket in use, its longest duration and how many
// were no longer.
func (h *Histogram) Cumulative() iter.Seq2[time.Duration, int64] {
	return func(yield func(time.Duration, int64) bool) {
		var seen int64
		for i, count := range h.counts {
			shift := max(i>>stepShift-1, 0)
			if seen += count; count > 0 && !yield(time.Duration(i-shift<<stepShift+1)<<shift-1, seen) {
				return
			}
		}
	}
}

// Percentile returns the duration that the given percentage did not exceed.
func (h *Histogram) Percentile(percent float64) time.Duration {
	rank := int64(math.Round(percent / 100 * float64(h.total)))
	for d, seen := range h.Cumulative() {
		if seen >= rank {
			return d
		}
	}
	return 0
}
