package persistence

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/replication"
	"github.com/quoitdb/quoit/internal/resp"
)

const (
	errWaitOnReplica command.Error = "ERR WAIT cannot be used with replica instances. Please also note that since Redis 4.0 if a " +
		"replica is configured to be writable (which is not the default) writes to replicas are just local and are not propagated."
	errWaitAOFOnReplica command.Error = "ERR WAITAOF cannot be used with replica instances. Please also note that writes to " +
		"replicas are just local and are not propagated."
)

// copies is some copies of the journal. Any goroutine may call its methods, and neither waits.
type copies interface {
	// Count returns how many have the journal as far as an offset.
	Count(offset uint64) int
	// Watch calls changed, until stop, whenever that count may have risen.
	Watch(offset uint64, changed func()) (stop func())
}

// demand is a number of copies.
type demand struct {
	copies
	wanted int64
}

// copyWait is what one command waits for. With one demand its reply is a count, and
// with two a pair of them.
type copyWait struct {
	offset  uint64
	demands []demand
}

func (s *copyWait) count() (counts [2]int, enough bool) {
	enough = true
	for i, d := range s.demands {
		counts[i] = d.Count(s.offset)
		enough = enough && int64(counts[i]) >= d.wanted
	}
	return counts, enough
}

func (s *copyWait) write(w *resp.Writer, counts [2]int) {
	if len(s.demands) > 1 {
		w.Array(len(s.demands))
	}
	for _, count := range counts[:len(s.demands)] {
		w.Int(count)
	}
}

func (s *copyWait) start(finish command.Finish) (stop func()) {
	check := func() {
		if counts, enough := s.count(); enough {
			finish(func(w *resp.Writer) error {
				s.write(w, counts)
				return nil
			})
		}
	}
	var stops [2]func()
	for i, d := range s.demands {
		stops[i] = d.Watch(s.offset, check)
	}
	check()
	return func() {
		for _, stop := range stops[:len(s.demands)] {
			stop()
		}
	}
}

func (s *copyWait) report(w *resp.Writer) {
	counts, _ := s.count()
	s.write(w, counts)
}

func awaitCopies(c *command.Call, timeoutMs int64, demands ...demand) error {
	s := &copyWait{c.Session.SeenOffset(), demands}
	if counts, enough := s.count(); enough || !c.MayAwait() {
		s.write(c.Reply, counts)
		return nil
	}
	return c.Await(command.Awaited{Start: s.start, Brief: true, TimeoutMs: timeoutMs, TimedOut: s.report})
}

func (f *family) wait(c *command.Call) error {
	if f.replicas.Engine.IsReplica() {
		return errWaitOnReplica
	}
	replicas, err := command.Int(c.Args[1])
	if err != nil {
		return err
	}
	timeoutMs, err := c.WholeTimeoutMs(c.Args[2])
	if err != nil {
		return err
	}
	return awaitCopies(c, timeoutMs, demand{replication.Copies{Manager: f.replicas}, replicas})
}

func (f *family) waitAOF(c *command.Call) error {
	local, err := command.IntBetween(c.Args[1], 0, 1)
	if err != nil {
		return err
	}
	replicas, err := command.AtLeast(c.Args[2], 0, command.ErrNotPositive)
	if err != nil {
		return err
	}
	timeoutMs, err := c.WholeTimeoutMs(c.Args[3])
	switch {
	case err != nil:
		return err
	case f.replicas.Engine.IsReplica():
		return errWaitAOFOnReplica
	case local == 1 && !f.keeper.LogWanted():
		return command.Error("ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.")
	}
	return awaitCopies(c, timeoutMs, demand{f.keeper, local}, demand{replication.Copies{Manager: f.replicas, Synced: true}, int64(replicas)})
}
