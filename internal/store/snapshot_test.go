package store_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/storetest"
)

// slowSaver takes at least a tenth of a long run over each key, and counts the long runs.
type slowSaver struct {
	store.Unobserved
	longRuns int
}

func (s *slowSaver) RunsLong() { s.longRuns++ }

func (*slowSaver) Save(int, *store.Entry) (int, store.Capture) {
	for start := time.Now(); time.Since(start) < 200*time.Microsecond; {
	}
	return 0, nil
}

func TestManyShortSavesCountAsALongRun(t *testing.T) {
	const keys = 40
	ks, tx := storetest.New(t)
	for n := range keys {
		tx.Overwrite([]byte(strconv.Itoa(n)), "test").SetString(make([]byte, 2000), 0)
	}
	s := &slowSaver{}
	tx.Cut(s)
	tx.Commit()
	client := ks.NewTx(s)
	for n := range keys {
		client.WaitOpen()
		client.Overwrite([]byte(strconv.Itoa(n)), "test").Delete()
		client.EndCommand()
		client.Commit()
	}
	if s.longRuns == 0 {
		t.Error("a pipeline of saves never let other clients in")
	}
}
