// Package progress shows what a long command is doing: as a bar on a terminal, and
// otherwise as lines. Any goroutine may use a Display.
package progress

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/sys/unix"
)

const (
	barPeriod  = 150 * time.Millisecond
	linePeriod = time.Second
	// repeatPeriod is how often a line that has not changed is printed again.
	repeatPeriod = 10 * time.Second
	barSteps     = 1000
)

// State is how far the work has come. Text is empty between phases, and Total 0 if it is unknown.
type State struct {
	Text        string
	Done, Total int64
}

// Display shows one command's progress.
type Display struct {
	state   func() State
	cancel  context.CancelFunc
	showing sync.WaitGroup
	// lock orders the writes to out.
	lock sync.Mutex
	out  io.Writer
}

// Start returns one that must be stopped. It calls state from goroutines of its own.
func Start(out io.Writer, state func() State) *Display {
	ctx, cancel := context.WithCancel(context.Background())
	d := &Display{state: state, cancel: cancel, out: out}
	if f, isFile := out.(*os.File); isFile && IsTerminal(f) {
		bars := mpb.New(mpb.WithOutput(out), mpb.WithRefreshRate(barPeriod), mpb.WithWidth(30), mpb.WithAutoRefresh())
		d.out = bars
		d.showing.Go(func() { d.drawBar(ctx, bars) })
	} else {
		d.showing.Go(func() { d.printLines(ctx) })
	}
	return d
}

// IsTerminal reports whether a file is one. The null device is not.
func IsTerminal(f *os.File) bool {
	_, err := unix.IoctlGetWinsize(int(f.Fd()), unix.TIOCGWINSZ)
	return err == nil
}

// Stop removes the bar. No Note may follow.
func (d *Display) Stop() {
	d.cancel()
	d.showing.Wait()
}

// Note prints a line that stays.
func (d *Display) Note(format string, args ...any) {
	d.lock.Lock()
	defer d.lock.Unlock()
	_, _ = fmt.Fprintf(d.out, format+"\n", args...) // A closed pipe is no reason to stop the work.
}

func (d *Display) drawBar(ctx context.Context, bars *mpb.Progress) {
	bar := bars.AddBar(0, mpb.BarRemoveOnComplete(), mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return d.state().Text })))
	for bar.SetTotal(barSteps, false); Pause(ctx, barPeriod); {
		now := d.state()
		bar.SetCurrent(barSteps * min(now.Done, now.Total) / max(now.Total, 1))
	}
	bar.Abort(true)
	bars.Wait()
}

func (d *Display) printLines(ctx context.Context) {
	var last string
	for printed := time.Now(); Pause(ctx, linePeriod); {
		if line := d.state().Text; line != "" && (line != last || time.Since(printed) >= repeatPeriod) {
			d.Note("%s", line)
			last, printed = line, time.Now()
		}
	}
}

// Pause waits between two looks at some work. It reports false if the context ends first.
func Pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
