// Package history records what clients asked and were told, and judges it: each key must have
// behaved as one register, on which a command takes effect at most once, between its call and
// its reply, and never if it was refused.
package history

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
)

// Value is what a key holds. No two writes set the same one.
type Value int32

// Missing is the value of a key that does not exist.
const Missing Value = 0

// Outcome is what a client knows of its command.
type Outcome uint8

// The outcomes.
const (
	// Unknown has had no reply, and may take effect at any time or never.
	Unknown Outcome = iota
	Done
	Refused
)

// Op is one GET, GETSET or GETDEL, sent once.
type Op struct {
	Key    int
	Writes bool
	Sets   Value
	// At names the server, for people.
	At string

	Outcome Outcome
	Found   Value
	// The steps order calls and replies that share a time.
	Called, Returned     time.Duration
	callStep, returnStep int64
}

func (op *Op) String() string {
	text := fmt.Sprintf("GET k%d", op.Key)
	if op.Writes && op.Sets == Missing {
		text = fmt.Sprintf("GETDEL k%d", op.Key)
	} else if op.Writes {
		text = fmt.Sprintf("GETSET k%d %d", op.Key, op.Sets)
	}
	switch text += " at " + op.At; op.Outcome {
	case Done:
		return fmt.Sprintf("%s found %d", text, op.Found)
	case Refused:
		return text + " was refused"
	}
	return text
}

// History is the commands of one run. The zero History is empty.
type History struct {
	ops  []*Op
	step int64
}

// Call records that a command has been sent.
func (h *History) Call(now time.Duration, op *Op) {
	h.step++
	op.Called, op.callStep, op.returnStep = now, h.step, math.MaxInt64
	h.ops = append(h.ops, op)
}

// Return records its reply.
func (h *History) Return(now time.Duration, op *Op, outcome Outcome, found Value) {
	h.step++
	op.Outcome, op.Found, op.Returned, op.returnStep = outcome, found, now, h.step
}

// Check judges the commands on one key.
func (h *History) Check(key int) error {
	seen := map[Value]bool{}
	for _, op := range h.ops {
		if op.Key == key && op.Outcome == Done {
			seen[op.Found] = true
		}
	}
	var ops []*Op
	for _, op := range h.ops {
		switch {
		case op.Key != key:
		case op.Outcome == Refused && op.Sets != Missing && seen[op.Sets]:
			return fmt.Errorf("a refused command took effect: %v, at %.4f", op, op.Returned.Seconds())
		// A write with no reply, whose value nobody saw, may as well never have run.
		case op.Outcome == Done, op.Outcome == Unknown && op.Writes && seen[op.Sets]:
			ops = append(ops, op)
		}
	}
	if linearizable(ops, math.MaxInt64) {
		return nil
	}
	return fmt.Errorf("k%d is not linearizable. Its commands, up to the first reply that cannot be right:\n%s", key, explain(ops))
}

// linearizable ignores the replies that came after some step.
func linearizable(ops []*Op, until int64) bool {
	calls := make([]porcupine.Operation, 0, len(ops))
	for _, op := range ops {
		if op.Outcome == Done && op.returnStep <= until {
			calls = append(calls, porcupine.Operation{Input: op, Output: true, Call: op.callStep, Return: op.returnStep})
		} else if op.Writes && op.callStep <= until {
			calls = append(calls, porcupine.Operation{Input: op, Output: false, Call: op.callStep, Return: math.MaxInt64})
		}
	}
	return porcupine.CheckOperations(porcupine.Model{Init: func() any { return Missing }, Step: step}, calls)
}

func step(state, input, replied any) (legal bool, next any) {
	op := input.(*Op)
	legal = !replied.(bool) || op.Found == state.(Value)
	if op.Writes {
		return legal, op.Sets
	}
	return legal, state
}

func explain(ops []*Op) string {
	const shown = 10
	slices.SortStableFunc(ops, func(a, b *Op) int { return cmp.Compare(a.returnStep, b.returnStep) })
	wrong := slices.IndexFunc(ops, func(op *Op) bool { return !linearizable(ops, op.returnStep) })
	var text strings.Builder
	for at, op := range ops {
		if op.Outcome == Unknown && op.callStep < ops[wrong].returnStep {
			fmt.Fprintf(&text, "%9.4f - no reply  %v\n", op.Called.Seconds(), op)
		} else if wrong-shown < at && at <= wrong {
			fmt.Fprintf(&text, "%9.4f - %8.4f  %v\n", op.Called.Seconds(), op.Returned.Seconds(), op)
		}
	}
	return text.String()
}
