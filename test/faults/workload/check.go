package workload

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
)

// ErrNotLinearizable says that no single copy of the data could have given the replies.
var ErrNotLinearizable = errors.New("not linearizable")

// judge returns why no single copy of a cell could have given these replies, or nil. A
// refused op is left out, so that any trace of it is a fault.
func judge(ops []*op) error {
	ops = slices.SortedFunc(slices.Values(ops), func(a, b *op) int { return a.returned.Compare(b.returned) })
	if linearizable(ops, len(ops)) {
		return nil
	}
	const shown = 16
	wrong := sort.Search(len(ops), func(i int) bool { return !linearizable(ops, i+1) })
	var text strings.Builder
	for i, o := range ops {
		isOpen := (o.outcome == unknown || i > wrong) && o.called.Before(ops[wrong].returned)
		if i == wrong {
			fmt.Fprintf(&text, "\n> %v", o)
		} else if isOpen || wrong-shown < i && i < wrong {
			fmt.Fprintf(&text, "\n  %v", o)
		}
	}
	return fmt.Errorf("%w; the first reply that cannot be right is marked:%s", ErrNotLinearizable, &text)
}

// linearizable believes only the first so many replies.
func linearizable(ops []*op, believed int) bool {
	var history []porcupine.Operation
	at := func(when time.Time) int64 { return int64(when.Sub(ops[0].called)) }
	for i, o := range ops {
		switch {
		case o.outcome == refused:
		case o.outcome == done && i < believed:
			history = append(history, porcupine.Operation{Input: o, Output: true, Call: at(o.called), Return: at(o.returned)})
		case o.writes() && !o.called.After(ops[believed-1].returned):
			history = append(history, porcupine.Operation{Input: o, Output: false, Call: at(o.called), Return: math.MaxInt64})
		}
	}
	return porcupine.CheckOperations(porcupine.Model{Init: func() any { return state{} }, Step: step}, history)
}

func step(before, input, replied any) (legal bool, after any) {
	o := input.(*op)
	reply, next := o.apply(before.(state))
	return !replied.(bool) || reply == o.reply, next
}
