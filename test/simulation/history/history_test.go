package history

import (
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	set := func(value, found Value, outcome Outcome) Op {
		return Op{Writes: true, Sets: value, Found: found, Outcome: outcome}
	}
	get := func(found Value) Op { return Op{Found: found, Outcome: Done} }
	for _, test := range []struct {
		name string
		// Each follows the last one's reply.
		ops       []Op
		complaint string
	}{
		{"in order", []Op{get(Missing), set(1, Missing, Done), get(1), set(Missing, 1, Done), get(Missing)}, ""},
		{"no reply and no effect", []Op{set(1, 0, Unknown), get(Missing)}, ""},
		{"no reply and a late effect", []Op{set(1, 0, Unknown), get(Missing), get(1)}, ""},
		{"a lost write", []Op{set(1, Missing, Done), get(Missing)}, "GET k0 at  found 0"},
		{"a stale read", []Op{set(1, Missing, Done), set(2, 1, Done), get(1)}, "not linearizable"},
		{"a value that comes back", []Op{set(1, Missing, Done), set(Missing, 1, Done), get(1)}, "not linearizable"},
		{"a value that was read and then lost", []Op{set(1, 0, Unknown), get(1), get(Missing)}, "no reply"},
		{"a refused write", []Op{set(1, 0, Refused), get(1)}, "refused command took effect"},
		{"a refused delete", []Op{set(1, Missing, Done), set(Missing, 0, Refused), get(Missing)}, "not linearizable"},
	} {
		var h History
		for _, op := range test.ops {
			if h.Call(0, &op); op.Outcome != Unknown {
				h.Return(0, &op, op.Outcome, op.Found)
			}
		}
		if err := h.Check(0); (err == nil) != (test.complaint == "") || err != nil && !strings.Contains(err.Error(), test.complaint) {
			t.Errorf("%s: got %v, want %q", test.name, err, test.complaint)
		}
	}
}
