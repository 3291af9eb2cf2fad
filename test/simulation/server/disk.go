package server

import (
	"fmt"
	"time"

	"github.com/quoitdb/quoit/internal/replication/duty"
	"github.com/quoitdb/quoit/test/simulation/world"
)

// stallLimit is how long a sync may take before the disk counts as failing.
const stallLimit = 5 * time.Second

// Log is how a server keeps its data.
type Log uint8

// The settings.
const (
	Always Log = iota
	EverySec
	NoLog
)

func (l Log) String() string {
	return [...]string{"appendfsync always", "appendfsync everysec", "no log"}[l]
}

// Disk is a data folder, which outlives its servers.
type Disk struct {
	Log Log
	// Until these true times, a sync does not return, or returns an error.
	StalledUntil, BrokenUntil time.Duration

	synced, written *Copy
	// owner is the process that has acknowledged nothing beyond synced, if the log proves that.
	owner  duty.Incarnation
	starts int
	// syncBegan is 0 while there is no sync under way.
	syncBegan time.Duration
	failed    bool
}

func (d *Disk) load(host *world.Host) (*Copy, duty.Incarnation) {
	if d.written == nil {
		d.written = &Copy{}
	}
	d.starts++
	d.synced, d.syncBegan, d.failed = d.written, 0, false
	name := d.owner
	if name == "" {
		name = duty.Incarnation(fmt.Sprintf("%s.%d", host.Name, d.starts))
	}
	if d.owner = ""; d.Log == Always {
		d.owner = name
	}
	return d.written, name
}

// Kept returns the name that the next server would inherit, if any, and the least that it would load.
func (d *Disk) Kept() (duty.Incarnation, *Copy) { return d.owner, d.synced }

// LoseTail forgets some of what was never synced.
func (d *Disk) LoseTail(w *world.World) {
	if d.written == nil {
		return
	}
	if !d.written.Holds(d.synced) {
		d.written = d.synced // the log was being rewritten from a full sync
	}
	d.written = d.written.at(d.synced.Offset + w.Rand.Int64N(d.written.Offset-d.synced.Offset+1))
}

// Wipe empties the folder of a server that is not running.
func (d *Disk) Wipe() { d.synced, d.written, d.owner = nil, nil, "" }

func (d *Disk) failing(now time.Duration) bool {
	return d.failed || d.syncBegan > 0 && now-d.syncBegan >= stallLimit
}

// Flush is a clean stop's last sync, after which the log proves that it holds all.
func (s *Server) Flush() {
	if d := s.Disk; d.Log != NoLog && s.Now() >= max(d.StalledUntil, d.BrokenUntil) {
		d.synced, d.owner = s.head, s.Incarnation
	}
}

// vouched is how far its own log lets it acknowledge.
func (s *Server) vouched() int64 {
	switch {
	case s.Disk.Log != Always:
		return s.head.Offset
	case !s.head.Holds(s.Disk.synced):
		return 0
	}
	return s.Disk.synced.Offset
}

func (s *Server) log() {
	d := s.Disk
	if d.Log == NoLog {
		return
	}
	if d.written = s.head; s.syncing {
		return
	}
	s.syncing = true
	if d.Log == EverySec {
		s.Later(time.Second, s.sync)
	} else {
		s.sync()
	}
}

func (s *Server) sync() {
	d, upTo := s.Disk, s.head
	d.syncBegan = s.Now()
	s.Later(max(0, d.StalledUntil-s.Now())+s.Between(50*time.Microsecond, 2*time.Millisecond), func() {
		d.syncBegan = 0
		if d.failed = s.Now() < d.BrokenUntil; d.failed {
			s.disconnectHeld()
			s.Later(100*time.Millisecond, s.sync)
			return
		}
		d.synced, s.syncing = upTo, false
		if upTo != s.head {
			s.log()
		}
		s.release()
		s.acknowledge()
	})
}
