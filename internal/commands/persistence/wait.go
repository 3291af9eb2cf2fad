package persistence

import (
	"math"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/resp"
)

// Copies is some logs of the journal: the server's own, or its replicas'. Any
// goroutine may call its methods, and neither waits.
type Copies interface {
	// CountSynced returns how many have the journal on disk as far as an offset.
	CountSynced(offset uint64) int
	// WatchSynced calls changed, until stop, whenever that count may have risen.
	WatchSynced(offset uint64, changed func()) (stop func())
}

// syncWait is what one WAITAOF asks for, of the server's own log and of its replicas'.
type syncWait struct {
	offset uint64
	copies [2]Copies
	wanted [2]int
}

func (s *syncWait) count() (counts [2]int, enough bool) {
	for i, copies := range s.copies {
		if copies != nil {
			counts[i] = copies.CountSynced(s.offset)
		}
	}
	return counts, counts[0] >= s.wanted[0] && counts[1] >= s.wanted[1]
}

func writeCounts(w *resp.Writer, counts [2]int) {
	w.Array(2)
	w.Int(counts[0])
	w.Int(counts[1])
}

func (s *syncWait) start(finish command.Finish) (stop func()) {
	check := func() {
		if counts, enough := s.count(); enough {
			finish(func(w *resp.Writer) error {
				writeCounts(w, counts)
				return nil
			})
		}
	}
	var stops []func()
	for _, copies := range s.copies {
		if copies != nil {
			stops = append(stops, copies.WatchSynced(s.offset, check))
		}
	}
	check()
	return func() {
		for _, stop := range stops {
			stop()
		}
	}
}

func (s *syncWait) report(w *resp.Writer) {
	counts, _ := s.count()
	writeCounts(w, counts)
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
	timeoutMs, err := command.Int(c.Args[3])
	switch {
	case err != nil:
		return command.Error("ERR timeout is not an integer or out of range")
	case timeoutMs < 0:
		return command.Error("ERR timeout is negative")
	case timeoutMs > math.MaxInt64-c.Tx.NowMs():
		return command.Error("ERR timeout is out of range")
	case local == 1 && !f.keeper.LogWanted():
		return command.Error("ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.")
	}
	s := &syncWait{c.Session.SeenOffset(), [2]Copies{f.keeper, f.replicas}, [2]int{int(local), replicas}}
	if counts, enough := s.count(); enough || !c.MayAwait() {
		writeCounts(c.Reply, counts)
		return nil
	}
	return c.Await(command.Awaited{Start: s.start, TimeoutMs: timeoutMs, TimedOut: s.report})
}
