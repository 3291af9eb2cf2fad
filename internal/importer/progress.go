package importer

import (
	"fmt"
	"io"
	"sync/atomic"

	"github.com/vbauerster/mpb/v8/decor"

	"github.com/quoitdb/quoit/internal/progress"
)

type unit bool

const (
	inKeys  unit = false
	inBytes unit = true
)

// tally is what an import is doing, and how far it has come.
type tally struct {
	// done counts the work of the current phase.
	done                      atomic.Int64
	copied, expired, commands atomic.Int64
	phase                     atomic.Pointer[phase]
	display                   *progress.Display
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
func startProgress(out io.Writer) *tally {
	p := &tally{}
	p.begin("", inKeys, 0)
	p.display = progress.Start(out, func() progress.State {
		state, now := progress.State{Text: p.status(), Done: 1, Total: 1}, p.phase.Load()
		if now.followed == nil {
			state.Done, state.Total = p.done.Load(), now.total
		}
		return state
	})
	return p
}

func (p *tally) stop() { p.display.Stop() }

func (p *tally) note(format string, args ...any) { p.display.Note(format, args...) }

func (p *tally) begin(name string, u unit, total int64) {
	p.done.Store(0)
	p.phase.Store(&phase{name: name, unit: u, total: total})
}

func (p *tally) follow(shards []*shard) {
	p.phase.Store(&phase{name: "Following", followed: shards})
}

func (p *tally) status() string {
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
