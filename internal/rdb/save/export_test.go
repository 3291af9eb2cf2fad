package save

import (
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
)

// AwaitSpoolError waits for the spool's goroutine to find that its file has failed.
func (s *Snapshot) AwaitSpoolError(t *testing.T) {
	client.Eventually(t, "the spool to fail", func() bool { return s.spool.Err() != nil })
}
