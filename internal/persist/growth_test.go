package persist

import "testing"

func TestRestDelaysARewriteButNotForEver(t *testing.T) {
	for _, c := range []struct {
		rule      growthRule
		baseBytes int64
		dueBytes  int64
	}{
		{growthRule{minBytes: 64, percentage: 100}, 0, 65},
		{growthRule{minBytes: 64, percentage: 100}, 1000, 2000},
		{growthRule{minBytes: 64, percentage: 100, resting: true}, 1000, 16000},
	} {
		if c.rule.isMet(c.baseBytes, c.dueBytes-1) || !c.rule.isMet(c.baseBytes, c.dueBytes) {
			t.Errorf("%+v is not first met at %d bytes on a base of %d", c.rule, c.dueBytes, c.baseBytes)
		}
	}
	if (growthRule{}).isMet(1, 1<<40) {
		t.Error("a percentage of 0 does not turn rewrites off")
	}
}
