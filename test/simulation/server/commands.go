package server

import (
	"time"

	"github.com/quoitdb/quoit/test/simulation/history"
)

// lapseAfter is how long a command waits for a lease before it is refused.
const lapseAfter = time.Second

// Route is how a server treats a slot. The zero Route refuses its commands.
type Route struct {
	// Mine slots are served. Those that are Held make their clients wait, but for ASKING ones if Importing.
	Mine, Held, Importing bool
	// Owner and AskAt are the hosts that MOVED and ASK name.
	Owner, AskAt string
}

// Routes has one for each slot.
type Routes [Slots]Route

// Request is a command on a connection of its own.
type Request struct {
	*history.Op
	Asking bool
	// Reply is called once, unless the connection is closed instead.
	Reply func(Reply)

	arrivedAt time.Duration
}

// Reply answers a Request.
type Reply struct {
	// Refused says that the command has not run. It may name the host to try, by MOVED or by ASK.
	Refused bool
	Try     string
	Ask     bool
	Found   history.Value
}

// SetRoutes replaces the routes.
func (s *Server) SetRoutes(routes Routes) {
	if routes != s.routes {
		s.routes = routes
		s.unpark()
	}
}

// SetLease lets it use its data until a time on its host's clock.
func (s *Server) SetLease(until time.Duration) {
	if until != s.leaseUntil {
		s.leaseUntil = until
		s.unpark()
	}
}

// HasLease reads the clock.
func (s *Server) HasLease() bool { return s.Clock() < s.leaseUntil }

// Serves reports whether it would use its data for a slot.
func (s *Server) Serves(slot int) bool { return s.routes[slot].Mine && s.HasLease() }

// Migrates reports whether it serves a slot whose keys are leaving one by one.
func (s *Server) Migrates(slot int) bool { return s.Serves(slot) && s.routes[slot].AskAt != "" }

// Imports reports whether it would take a RESTORE into a slot whose keys are arriving one by one.
func (s *Server) Imports(slot int) bool { return s.routes[slot].Importing && s.HasLease() }

// Park tries something again after the next change to the orders, the routes, the lease or a lock.
func (s *Server) Park(retry func()) { s.parked = append(s.parked, retry) }

func (s *Server) unpark() {
	for _, retry := range s.parked {
		s.Later(0, retry)
	}
	s.parked = nil
}

// WhenWritable does something as soon as the stream may grow.
func (s *Server) WhenWritable(do func()) {
	if s.Writable() {
		do()
	} else {
		s.Park(func() { s.WhenWritable(do) })
	}
}

// Lock makes the commands on a key wait, as MIGRATE does.
func (s *Server) Lock(key int) (unlock func()) {
	s.locked[key] = true
	return func() {
		s.locked[key] = false
		s.unpark()
	}
}

// Locked reports whether a key's commands wait.
func (s *Server) Locked(key int) bool { return s.locked[key] }

// Freeze stalls the server between its next look at the clock and the command that it looked for.
func (s *Server) Freeze(span time.Duration) { s.freeze = span }

// Serve takes a request that has arrived.
func (s *Server) Serve(r *Request) {
	r.arrivedAt = s.Now()
	s.try(r)
}

func (s *Server) try(r *Request) {
	leased := s.HasLease()
	if span := s.freeze; span > 0 && leased {
		s.freeze = 0
		s.Logf("pauses for %v between its lease's check and %v", span, r.Op)
		s.Pause(span)
		s.Interrupt(span, func() { s.dispatch(r, leased) })
		return
	}
	s.dispatch(r, leased)
}

func (s *Server) dispatch(r *Request, leased bool) {
	route := s.routes[r.Key/KeysPerSlot]
	isImport := r.Asking && route.Importing
	switch {
	case !route.Mine && !route.Held && !isImport:
		r.Reply(Reply{Refused: true, Try: route.Owner})
	case !leased || route.Held && !isImport || s.locked[r.Key] || r.Writes && !s.Writable():
		if s.Now()-r.arrivedAt > lapseAfter {
			r.Reply(Reply{Refused: true})
		} else {
			s.Park(func() { s.try(r) })
		}
	case route.AskAt != "" && s.head.Data[r.Key] == history.Missing:
		s.reply(r, Reply{Refused: true, Try: route.AskAt, Ask: true})
	case r.Writes && s.Disk.failed:
		r.Reply(Reply{Refused: true})
	default:
		found := s.head.Data[r.Key]
		if r.Writes && r.Sets != found {
			s.Write(func(d *Data) { d[r.Key] = r.Sets })
		}
		s.reply(r, Reply{Found: found})
	}
}

// reply is for one that tells of the key's state.
func (s *Server) reply(r *Request, reply Reply) {
	s.gate(s.head.lastWrites[r.Key], func(safe bool) {
		if safe {
			r.Reply(reply)
		}
	})
}
