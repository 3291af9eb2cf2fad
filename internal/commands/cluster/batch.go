package cluster

import (
	"strings"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/resp"
)

// edit is one command's change.
type edit struct {
	change topology.Change
	// settled, unless nil, is what to wait for once the change has been made.
	settled func(*topology.Map) (bool, error)
	// answer, unless nil, writes the reply in place of OK.
	answer func(*resp.Writer)
	err    error
}

func (e *edit) reply(w *resp.Writer) error {
	switch {
	case e.err != nil:
	case e.answer != nil:
		e.answer(w)
	default:
		w.OK()
	}
	return e.err
}

// batch is the edits of one command or transaction. They are one entry of the vote, so
// no node sees a slot between a DELSLOTS and the ADDSLOTS that follows it.
type batch struct {
	cluster Cluster
	edits   []*edit
	// draft is the map as the edits are expected to leave it.
	draft *topology.Map
}

// batchOf returns the one that the call's transaction has begun, or a new one.
func (f *family) batchOf(c *command.Call) *batch {
	if b, begun := c.Deferred().(*batch); begun {
		return b
	}
	return &batch{cluster: f.Cluster, draft: f.Map()}
}

// submit is how a handler ends that makes an edit.
func (f *family) submit(c *command.Call, e *edit) error {
	b := f.batchOf(c)
	b.edits = append(b.edits, e)
	if c.InMulti {
		b.draft, _ = b.draft.Try(e.change)
	}
	return c.Defer(b, e.reply)
}

// Run makes the edits, and leaves its outcome in each.
func (b *batch) Run(done func()) {
	b.propose(b.edits, func(made []*edit) { b.settle(made, done) })
}

// propose makes as many of the edits as can be made. As in any transaction, one that
// fails does not stop the others. A refusal brings the local map up to date, so that is
// the time to ask it which they are.
func (b *batch) propose(edits []*edit, then func(made []*edit)) {
	if len(edits) == 0 {
		then(nil)
		return
	}
	b.cluster.Propose(combine(edits), func(err error) {
		if err == nil {
			then(edits)
			return
		}
		if undecided := strings.HasPrefix(err.Error(), "CLUSTERDOWN"); !undecided && len(edits) > 1 {
			if rest := sift(b.cluster.Map(), edits); len(rest) < len(edits) {
				b.propose(rest, then)
				return
			}
		}
		for _, e := range edits {
			e.err = err
		}
		then(nil)
	})
}

func combine(edits []*edit) (all topology.Change) {
	if len(edits) == 1 {
		return edits[0].change
	}
	for _, e := range edits {
		all.Batch = append(all.Batch, e.change)
	}
	return all
}

// sift returns the edits that a map would take, in turn, and gives the others their errors.
func sift(m *topology.Map, edits []*edit) (taken []*edit) {
	for _, e := range edits {
		if m, e.err = m.Try(e.change); e.err == nil {
			taken = append(taken, e)
		}
	}
	return taken
}

func (b *batch) settle(edits []*edit, done func()) {
	for i, e := range edits {
		if e.settled != nil {
			b.cluster.Await(e.settled, func(err error) {
				e.err = err
				b.settle(edits[i+1:], done)
			})
			return
		}
	}
	done()
}

// errand is work that the cluster does for one command, other than an edit.
type errand struct {
	work func(done func(error))
	err  error
}

// Run does the work.
func (e *errand) Run(done func()) {
	e.work(func(err error) {
		e.err = err
		done()
	})
}

// perform is how a handler ends that answers OK once some work is done.
func perform(c *command.Call, work func(done func(error))) error {
	e := &errand{work: work}
	return c.Defer(e, func(w *resp.Writer) error {
		w.OK()
		return e.err
	})
}
