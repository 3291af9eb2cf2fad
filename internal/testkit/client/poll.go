package client

import (
	"fmt"
	"testing"
	"time"
)

// Poll calls check until it reports true or an error, or Timeout passes.
func Poll(what string, check func() (bool, error)) error { return PollFor(Timeout, what, check) }

// PollFor is Poll with another limit.
func PollFor(limit time.Duration, what string, check func() (bool, error)) error {
	deadline := time.Now().Add(limit)
	for pause := 100 * time.Microsecond; time.Now().Before(deadline); pause = min(2*pause, 10*time.Millisecond) {
		done, err := check()
		if err != nil {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
		if done {
			return nil
		}
		time.Sleep(pause)
	}
	return fmt.Errorf("gave up waiting for %s after %v", what, limit)
}

// Eventually fails the test unless the condition comes true within Timeout.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	if err := Poll(what, func() (bool, error) { return condition(), nil }); err != nil {
		t.Fatal(err)
	}
}
