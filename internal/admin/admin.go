// Package admin is `quoit cluster`. It is a client of the nodes, and keeps no state of its own.
//
// A command surveys the cluster, works out the steps that are left, shows them, and takes
// them once the operator agrees. Each step leaves a cluster from which the same command finds
// the rest, so it may be interrupted anywhere. A step returns once its outcome can be seen.
//
// One goroutine uses an Operator.
package admin

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/progress"
	"github.com/quoitdb/quoit/internal/remote"
)

const (
	// patience bounds a wait that does not depend on the amount of data.
	patience = 30 * time.Second
	// unbounded is for those that do.
	unbounded            = time.Duration(1<<63 - 1)
	minPeriod, maxPeriod = 5 * time.Millisecond, 250 * time.Millisecond
)

var errInterrupted = errors.New("interrupted. The cluster is in a safe state; run the same command again to finish")

// Operator runs commands for a user.
type Operator struct {
	Out io.Writer
	// Terminal is where the user answers, or nil.
	Terminal io.Reader
	// Yes carries out a plan without asking, and DryRun only shows it.
	Yes, DryRun bool

	// named are the ways to the nodes that the user has named. Others are reached at their
	// announced addresses, with the credentials of entry.
	named map[topology.NodeID]remote.Endpoint
	entry remote.Endpoint
	// latest is the last survey, from which the next starts.
	latest *survey
	// doing is what a progress display shows.
	doing atomic.Pointer[progress.State]
}

// step is one line of a plan.
type step struct {
	text string
	take func(context.Context) error
	// weight is its part of the progress bar, beside 1.
	weight int64
}

// agenda is a plan.
type agenda struct {
	title    string
	steps    []step
	warnings []string
	// outcome is what to say at the end.
	outcome string
}

func (a *agenda) add(take func(context.Context) error, format string, args ...any) {
	a.steps = append(a.steps, step{text: fmt.Sprintf(format, args...), take: take})
}

func (a *agenda) warn(format string, args ...any) {
	a.warnings = append(a.warnings, fmt.Sprintf(format, args...))
}

func (o *Operator) say(format string, args ...any) {
	_, _ = fmt.Fprintf(o.Out, format+"\n", args...) // A closed pipe is no reason to stop half way.
}

// propose shows a plan, and carries it out if the user agrees.
func (o *Operator) propose(ctx context.Context, a *agenda) error {
	if len(a.steps) == 0 {
		o.say("Nothing to do. %s", a.outcome)
		return nil
	}
	o.say("%s:", a.title)
	for i, s := range a.steps {
		o.say("  %d. %s", i+1, s.text)
	}
	for _, warning := range a.warnings {
		o.say("Warning: %s", warning)
	}
	if o.DryRun {
		return nil
	}
	if err := o.confirm(ctx); err != nil {
		return err
	}
	o.say("")
	if err := o.carryOut(ctx, a.steps); err != nil {
		return err
	}
	o.say("%s", a.outcome)
	return nil
}

func (o *Operator) confirm(ctx context.Context) error {
	if o.Yes {
		return nil
	} else if o.Terminal == nil {
		return errors.New("nothing was changed, since there is no terminal on which to ask. Add --yes to carry out this plan")
	}
	_, _ = io.WriteString(o.Out, "Go ahead? [y/N] ")
	answers := make(chan string, 1)
	go func() { // A read of a terminal cannot be interrupted, so this may last until the program ends.
		line, _ := bufio.NewReader(o.Terminal).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	}
	return errors.New("nothing was changed")
}

func (o *Operator) carryOut(ctx context.Context, steps []step) error {
	var state progress.State
	for _, s := range steps {
		state.Total += 1 + s.weight
	}
	display := o.show(state)
	defer display.Stop()
	for i, s := range steps {
		state.Text = "Under way: " + s.text
		o.doing.Store(new(state))
		if err := s.take(ctx); err != nil && ctx.Err() != nil {
			return errInterrupted
		} else if err != nil {
			return fmt.Errorf("%s: %w. Once that is put right, run the same command again to finish", s.text, err)
		}
		state.Done += 1 + s.weight
		display.Note("[%d/%d] Done: %s", i+1, len(steps), s.text)
	}
	return nil
}

// show starts a display, and nothing else may print until that is stopped.
func (o *Operator) show(first progress.State) *progress.Display {
	o.doing.Store(&first)
	return progress.Start(o.Out, func() progress.State { return *o.doing.Load() })
}

// advance shows that the present step has done some more of its weight.
func (o *Operator) advance(by int64, text string) {
	if state := o.doing.Load(); state != nil {
		o.doing.Store(&progress.State{Text: text, Done: state.Done + by, Total: state.Total})
	}
}

// await polls until there is no obstacle, or an error.
func (o *Operator) await(ctx context.Context, limit time.Duration, look func() (obstacle string, err error)) error {
	start := time.Now()
	for period := minPeriod; ; period = min(period*5/4, maxPeriod) {
		obstacle, err := look()
		if obstacle == "" || err != nil {
			return err
		}
		if time.Since(start) > limit {
			return fmt.Errorf("after %v, %s", limit, obstacle)
		}
		o.advance(0, "Waiting: "+obstacle)
		if !progress.Pause(ctx, period) {
			return errInterrupted
		}
	}
}

// watch is await, with a new survey for each look.
func (o *Operator) watch(ctx context.Context, limit time.Duration, look func(*survey) (obstacle string, err error)) error {
	return o.await(ctx, limit, func() (string, error) {
		s, err := o.resurvey(ctx)
		if err != nil {
			return "", err
		}
		return look(s)
	})
}

// count is "1 slot" or "2 slots".
func count[N int | int64](n N, noun string) string {
	switch stem, endsInY := strings.CutSuffix(noun, "ry"); {
	case n == 1:
	case endsInY:
		noun = stem + "ries"
	default:
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// printable keeps what a node has announced from steering a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !strconv.IsPrint(r) {
			return '?'
		}
		return r
	}, text)
}
