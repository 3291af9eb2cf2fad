package cluster

import (
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/slot"
)

func TestOnlyAnUnbrokenHoldIsOverdue(t *testing.T) {
	var h holds
	for _, step := range []struct {
		now  time.Duration
		held slot.Range
		want string
	}{
		{0, slot.Range{First: 1, Last: 3}, ""},
		{1, slot.Range{First: 2, Last: 4}, ""},
		{overdueAfter, slot.Range{First: 1, Last: 4}, ""},
		{overdueAfter + 1, slot.Range{First: 1, Last: 4}, "2-3"},
		{overdueAfter + 2, slot.Range{First: 1, Last: 4}, "2-4"},
		{overdueAfter + 3, slot.Range{First: 1, Last: 1}, ""},
		{overdueAfter + 4, slot.Range{First: 1, Last: 4}, ""},
	} {
		if got := h.overdue(step.now, slot.Set{step.held}).String(); got != step.want {
			t.Errorf("at %v, %q are overdue, want %q", step.now, got, step.want)
		}
	}
}
