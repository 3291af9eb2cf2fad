// Package testkit describes a server under test. The packages below it are the
// tools that tests share:
//
//	client        a raw connection, and polling for a condition
//	peer          real Redis and Valkey processes
//	embedded      Quoit in the test's own process
//	clusters      several of either, formed into a cluster
//	relay         a network between them, to partition
//	relax         the named ways in which two replies may differ
//	dataset       comparison of whole data sets, and of a journal's replay
//	transcript    conversations recorded from Redis
//	differ        random commands sent to both Redis and Quoit
//	generate      those commands, for each family
//
// Only embedded and clusters import Quoit itself; the others take a Starter.
package testkit

import (
	"os"
	"strconv"
	"testing"
	"time"
)

// Server is a running server with 16 databases, all empty at first.
type Server struct {
	// Addr is its TCP address.
	Addr string
	// Now reads its clock, which starts at the real time and may stand still.
	Now func() time.Time
	// Advance moves its clock forward.
	Advance func(time.Duration)
	// Journal returns all that it has journalled so far, in Redis's replication
	// format, including the effects of every command that it has answered.
	Journal func() []byte
	// Replay starts another server at this one's time, has it repeat a journal as it
	// would its log, and returns its address.
	Replay func(journal []byte) (addr string, err error)
	// Reopen stops it, starts another in its folder and at its time, and returns the new address.
	Reopen func() (addr string)
}

// Starter starts a server that stops when the test ends.
type Starter func(testing.TB) *Server

// AdvanceTo moves the clock to the given time, unless it is past it already.
func (s *Server) AdvanceTo(when time.Time) {
	if behind := when.Sub(s.Now()); behind > 0 {
		s.Advance(behind)
	}
}

// Setting reads a number from the environment, such as a seed.
func Setting(t testing.TB, name string, fallback uint64) uint64 {
	text := os.Getenv(name)
	if text == "" {
		return fallback
	}
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return n
}
