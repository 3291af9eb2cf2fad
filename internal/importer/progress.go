package importer

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

const (
	barPeriod  = 150 * time.Millisecond
	linePeriod = time.Second
	// repeatPeriod is how often a line that has not changed is printed again.
	repeatPeriod = 10 * time.Second
	barSteps     = 1000
)

type unit bool

const (
	inKeys  unit = false
	inBytes unit = true
)

// progress shows what an import is doing: as a bar on a terminal, and otherwise as lines.
type progress struct {
	// done counts the work of the current phase.
	done                      atomic.Int64
	copied, expired, commands atomic.Int64
	phase                     atomic.Pointer[phase]

	// lock orders the writes to out.
	lock sync.Mutex
	out  io.Writer
	stop func()
}

type phase struct {
	// name is empty between phases, and total 0 if it is unknown.
	name  string
	unit  unit
	total int64
	// followed is set while following.
	followed []*shard
}

// startProgress returns one that must be stopped.
func startProgress(out io.Writer) *progress {
	p := &progress{out: out}
	p.begin("", inKeys, 0)
	show := p.printLines
	if isTerminal(out) {
		bars := mpb.New(mpb.WithOutput(out), mpb.WithRefreshRate(barPeriod), mpb.WithWidth(30), mpb.WithAutoRefresh())
		p.out, show = bars, func(ctx context.Context) { p.drawBar(ctx, bars) }
	}
	ctx, cancel := context.WithCancel(context.Background())
	var showing sync.WaitGroup
	showing.Go(func() { show(ctx) })
	p.stop = func() {
		cancel()
		showing.Wait()
	}
	return p
}

func isTerminal(out io.Writer) bool {
	f, isFile := out.(*os.File)
	if !isFile {
		return false
	}
	info, err := f.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

func (p *progress) drawBar(ctx context.Context, bars *mpb.Progress) {
	bar := bars.AddBar(0, mpb.BarRemoveOnComplete(), mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return p.status() })))
	for bar.SetTotal(barSteps, false); pause(ctx, barPeriod); {
		if now := p.phase.Load(); now.followed != nil {
			bar.SetCurrent(barSteps)
		} else {
			bar.SetCurrent(barSteps * min(p.done.Load(), now.total) / max(now.total, 1))
		}
	}
	bar.Abort(true)
	bars.Wait()
}

func (p *progress) printLines(ctx context.Context) {
	var last string
	for printed := time.Now(); pause(ctx, linePeriod); {
		if line := p.status(); line != "" && (line != last || time.Since(printed) >= repeatPeriod) {
			p.note("%s", line)
			last, printed = line, time.Now()
		}
	}
}

// note prints a line that stays.
func (p *progress) note(format string, args ...any) {
	p.lock.Lock()
	defer p.lock.Unlock()
	_, _ = fmt.Fprintf(p.out, format+"\n", args...) // A closed pipe is no reason to stop an import.
}

func (p *progress) begin(name string, u unit, total int64) {
	p.done.Store(0)
	p.phase.Store(&phase{name: name, unit: u, total: total})
}

func (p *progress) follow(shards []*shard) {
	p.phase.Store(&phase{name: "Following", followed: shards})
}

func (p *progress) status() string {
	switch now, done := p.phase.Load(), p.done.Load(); {
	case now.name == "":
		return ""
	case now.followed != nil:
		var lagBytes int64
		var down string
		for _, s := range now.followed {
			if lagBytes += s.feed.lagBytes(); s.feed.down.Load() {
				down = ", no link to " + s.address()
			}
		}
		return fmt.Sprintf("%s: %d commands applied, lag %d bytes%s", now.name, p.commands.Load(), lagBytes, down)
	case now.unit == inBytes && done == 0:
		return now.name + ": waiting for the source to start"
	case now.unit == inBytes:
		return fmt.Sprintf("%s: % .1f", now.name, decor.SizeB1024(done))
	case now.total == 0:
		return fmt.Sprintf("%s: %d keys", now.name, done)
	default:
		return fmt.Sprintf("%s: %d of %d keys", now.name, done, now.total)
	}
}
