// Package storetest gives tests of the value types a keyspace of their own.
package storetest

import (
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/store"
)

// NowMs is the time on the clock of the transactions that New returns.
const NowMs = 1_800_000_000_000

// slottedSuffix ends the name of each test that RunSlotted runs.
const slottedSuffix = "-slotted"

// RunSlotted runs tests again, with keyspaces that have a table for each slot.
func RunSlotted(t *testing.T, tests ...func(*testing.T)) {
	for _, test := range tests {
		name := runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name()
		t.Run(name[strings.LastIndex(name, ".")+1:]+slottedSuffix, test)
	}
}

// Keyspace returns an empty one, closed with the test. It is slotted within RunSlotted.
func Keyspace(t testing.TB, databases, threads int) *store.Keyspace {
	create := store.New
	if strings.Contains(t.Name(), slottedSuffix) {
		create = store.NewSlotted
	}
	ks := create(databases, threads)
	t.Cleanup(ks.Close)
	return ks
}

// New returns an empty keyspace, closed with the test, and its open transaction,
// already begun.
func New(t testing.TB) (*store.Keyspace, *store.Tx) {
	ks := Keyspace(t, 16, 1)
	tx := ks.NewTx(Unobserved{})
	tx.SetClock(NowMs)
	tx.WaitOpen()
	return ks, tx
}

// Unobserved is the hooks of a transaction that nobody listens to.
type Unobserved = store.Unobserved
