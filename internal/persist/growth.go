package persist

// Under the heaviest writes the log doubles in about the time that a rewrite takes. So
// unless the percentage is stated, a rewrite is followed by a rest of restFactor times its
// length, which ends early only if the log reaches restlessGrowth times the size for one.
const restFactor, restlessGrowth = 10, 8

// growthRule says when a log is large enough to be rewritten.
type growthRule struct {
	minBytes, percentage int64
	resting              bool
}

func (r growthRule) isMet(baseBytes, sizeBytes int64) bool {
	if r.resting {
		sizeBytes /= restlessGrowth
	}
	return r.percentage > 0 && sizeBytes > r.minBytes && sizeBytes*100/max(baseBytes, 1)-100 >= r.percentage
}
