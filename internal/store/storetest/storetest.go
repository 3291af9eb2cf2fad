// Package storetest gives tests of the value types a keyspace of their own.
package storetest

import (
	"testing"

	"github.com/quoitdb/quoit/internal/store"
)

// NowMs is the time on the clock of the transactions that New returns.
const NowMs = 1_800_000_000_000

// New returns an empty keyspace, closed with the test, and its open transaction,
// already begun.
func New(t testing.TB) (*store.Keyspace, *store.Tx) {
	ks := store.New(16, 1)
	t.Cleanup(ks.Close)
	tx := ks.NewTx(Unobserved{})
	tx.SetClock(NowMs)
	tx.WaitOpen()
	return ks, tx
}

// Unobserved is the hooks of a transaction that nobody listens to.
type Unobserved = store.Unobserved
