package crash

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

const (
	// maxExchanges is the most that clients do between a start and its kill.
	maxExchanges = 500
	// firstStartTime is a guess, for killing the server that creates the files.
	firstStartTime = 30 * time.Millisecond

	// The ballast makes saving and loading last long enough to be hit.
	ballastDB, ballastKeys = "9", 4000
)

// site is a folder in which a server is killed again and again.
type site struct {
	*load
	t       *testing.T
	random  *rand.Rand
	dir     string
	command []string

	server *peer.Server
	// startTime is how long the server last took to start.
	startTime time.Duration
}

// newSite starts the first server. The settings follow the program in its command.
func newSite(t *testing.T, random *rand.Rand, command ...string) *site {
	t.Helper()
	s := &site{load: newLoad(), t: t, random: random, dir: t.TempDir(), command: command, startTime: firstStartTime}
	if err := errors.Join(s.killWhileStarting(), s.start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.server.Kill() })
	mset := []string{"MSET"}
	for i := range ballastKeys {
		mset = append(mset, fmt.Sprint("ballast:", i), strings.Repeat("x", i%100))
	}
	c := client.Connect(t, s.server.Addr)
	c.Expect("OK", "SELECT", ballastDB)
	c.Expect("OK", mset...)
	return s
}

func (s *site) start() error {
	begun := time.Now()
	server, err := peer.LaunchIn(s.dir, s.command)
	if err == nil {
		s.server, s.startTime = server, time.Since(begun)
	}
	return err
}

// crash kills the server under load, now and then again while it starts, and checks the next.
func (s *site) crash() error {
	if err := s.killUnderLoad(); err != nil {
		return fmt.Errorf("%w\n%s", err, s.server.Kill())
	}
	if s.random.IntN(4) == 0 {
		if err := s.killWhileStarting(); err != nil {
			return err
		}
	}
	return s.restart()
}

func (s *site) killWhileStarting() error {
	starting, err := peer.Spawn(s.dir, s.command)
	if err == nil {
		time.Sleep(time.Duration(s.random.Float64() * float64(s.startTime)))
		starting.Kill()
	}
	return err
}

func (s *site) restart() error {
	before := s.server.Kill()
	err := s.start()
	if err == nil {
		err = s.check()
	}
	if err != nil {
		return fmt.Errorf("%w\nBefore the kill:\n%s\nAfter it:\n%s", err, before, s.server.Kill())
	}
	return nil
}

func (s *site) check() error {
	conn, err := client.Dial(s.server.Addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := s.verify(conn); err != nil {
		return err
	}
	replies, err := exchange(conn, [][]string{{"SELECT", ballastDB}, {"DBSIZE"}})
	if err == nil && replies[1].Int != ballastKeys {
		err = fmt.Errorf("%d old keys are left of %d", replies[1].Int, ballastKeys)
	}
	return err
}

// killUnderLoad returns once the server is dead and its clients have noticed.
func (s *site) killUnderLoad() error {
	killAt := 1 + s.random.Int64N(maxExchanges)
	fileAt, fileJob := 1+s.random.Int64N(killAt), []string{"PING", "BGSAVE", "BGREWRITEAOF", "BGREWRITEAOF"}[s.random.IntN(4)]
	conns := make([]*client.Conn, len(s.actors)+1)
	for i := range conns {
		var err error
		if conns[i], err = client.Dial(s.server.Addr); err != nil {
			return err
		}
		defer conns[i].Close()
	}
	var exchanges atomic.Int64
	var killed atomic.Bool
	var running sync.WaitGroup
	failures := make([]error, len(s.actors))
	for i, act := range s.actors {
		random := rand.New(rand.NewPCG(s.random.Uint64(), 0))
		running.Go(func() {
			var err error
			for ; err == nil; err = act(random, conns[i]) {
				switch exchanges.Add(1) {
				case killAt:
					killed.Store(true)
					s.server.Kill()
				case fileAt:
					_ = conns[len(s.actors)].Send(fileJob) // The kill may come first.
				}
			}
			if errors.Is(err, errWrongReply) || !killed.Load() {
				failures[i] = err
				s.server.Kill()
			}
		})
	}
	running.Wait()
	return errors.Join(failures...)
}

// crashRepeatedly shares kills among folders, so that no folder's data grows large.
func crashRepeatedly(t *testing.T, seed, kills uint64, command ...string) {
	const killsPerSite = 20
	for i := range (kills + killsPerSite - 1) / killsPerSite {
		t.Run(fmt.Sprint("site", i), func(t *testing.T) {
			t.Parallel()
			s := newSite(t, rand.New(rand.NewPCG(seed, i)), command...)
			for kill := range killsPerSite {
				if err := s.crash(); err != nil {
					t.Fatalf("QUOIT_SEED=%d, kill %d: %v", seed, kill, err)
				}
			}
			for _, tally := range s.tallies {
				if tally.acknowledged == 0 {
					t.Errorf("%s was never written", tally)
				}
			}
		})
	}
}
