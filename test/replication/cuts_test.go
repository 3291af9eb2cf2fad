//go:build !interop

package replication

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/quoitdb/quoit/internal/store/arena"
)

// cutAtRandom ends three connections at random bytes: the present one in its stream, the next
// in its handshake, and the third in its dump or in what it had missed.
func cutAtRandom(random *rand.Rand) func([]byte) int {
	leftBytes := []int{random.IntN(5000), random.IntN(300), random.IntN(20_000), math.MaxInt}
	return func(piece []byte) int {
		n := min(len(piece), leftBytes[0])
		if leftBytes[0] -= n; n < len(piece) {
			leftBytes = leftBytes[1:]
		}
		return n
	}
}

func TestCutLinksEndInTheSameData(t *testing.T) {
	for name, c := range map[string]struct {
		settings string
		stage    uint64
		// continues says that a replica needs no second copy.
		continues bool
	}{
		"large backlog":              {"--repl-backlog-size 64mb ", 0, true},
		"large backlog, sized dumps": {"--repl-backlog-size 64mb --repl-diskless-sync no ", 2, true},
		"small backlog":              {"--repl-backlog-size 16kb ", 4, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			primary, logged := start(t, c.settings), inFolder(t)+withLog
			links := []*proxy{newProxy(t, primary.addr), newProxy(t, "")}
			random := newRandom(t, c.stage)
			cut := func() {
				for _, link := range links {
					link.cutBy(cutAtRandom(random))
				}
			}
			primary.fill("ballast", 30, 1000)
			cut()
			middle := start(t, c.settings+logged+replicaOf(links[0].addr))
			last := start(t, replicaOf(links[1].addr))
			links[1].aim(middle.addr)

			var copies int
			for stage := range uint64(2) {
				copies = primary.number("sync_full")
				load := batches(t, c.stage+stage)
				if arena.Checked {
					load = load[:len(load)/4]
				}
				primary.write(load, func(i int) {
					switch {
					case i == len(load)/2:
						links[0].stallAfter(0)
						primary.fill("ballast", 30, 6000) // more than the least that a backlog holds
					case i == len(load)*3/4:
						links[0].aim(primary.addr) // which loses all that has stalled
						links[0].flow()
					case i%12 == 5 && (i < len(load)/2 || i > len(load)*3/4):
						middle.catchUp(primary) // or the load might end within one wait to reconnect
						cut()
					}
				})
				primary.expectCopies(middle, last)
			}
			primary.expectVariety()
			if again := primary.number("sync_full") - copies; c.continues != (again == 0) || c.continues && primary.number("sync_partial_ok") == 0 {
				t.Errorf("the second stage took %d full syncs; there were %s partial ones", again, primary.info("sync_partial_ok"))
			}
			middle.shutDown()
			start(t, logged).expectData(primary.data())
		})
	}
}
