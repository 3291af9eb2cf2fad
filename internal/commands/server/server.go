// Package server is the commands about the server as a whole: INFO, MEMORY, TIME,
// SHUTDOWN, CLIENT PAUSE, MODULE LIST and LOLWUT.
package server

import (
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/persist"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/stats"
	"github.com/quoitdb/quoit/internal/store"
)

// Host is the server that the commands act on.
type Host interface {
	Now() time.Time
	// Shutdown starts to stop the server, and does not wait. If the server must
	// keep running, refused is told why.
	Shutdown(options persist.StopOptions, refused func(error))
	// AbortShutdown reports whether there was one that it could still call off.
	AbortShutdown() bool
	Memory() stats.Footprint
	// Purge gives the system the memory that is free.
	Purge()
}

// Pauser holds back clients' commands.
type Pauser interface {
	// Pause needs the open transaction.
	Pause(tx *store.Tx, d time.Duration, all bool)
	Unpause()
}

type family struct {
	host   Host
	pauser Pauser
	info   *stats.Registry
}

// Register adds the family.
func Register(t *command.Table, host Host, pauser Pauser, info *stats.Registry) {
	f := &family{host, pauser, info}
	t.Add(&spec.Info, f.report).OpenIf(readsKeys)
	t.Add(&spec.Time, f.time)
	t.Add(&spec.Shutdown, f.shutdown)
	t.Add(&spec.ClientPause, f.pause).Open()
	t.Add(&spec.ClientUnpause, f.unpause)
	t.Add(&spec.MemoryUsage, memoryUsage)
	t.Add(&spec.MemoryStats, f.memoryStats).Open()
	t.Add(&spec.MemoryDoctor, f.memoryDoctor)
	t.Add(&spec.MemoryMallocStats, f.mallocStats)
	t.Add(&spec.MemoryPurge, f.purge)
	t.Add(&spec.ModuleList, listModules)
	t.Add(&spec.Lolwut, lolwut)
}

func listModules(c *command.Call) error {
	c.Reply.Array(0)
	return nil
}

func (f *family) time(c *command.Call) error {
	now := f.host.Now()
	c.Reply.Array(2)
	c.Reply.BulkInt(now.Unix())
	c.Reply.BulkInt(int64(now.Nanosecond() / 1000))
	return nil
}
