package spool

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

const limitBytes = 256 << 10

func newSpool(t *testing.T, dir string) *Spool {
	s := New(dir, limitBytes)
	t.Cleanup(s.Close)
	return s
}

func write(t *testing.T, q *Queue, data []byte) {
	t.Helper()
	if _, err := q.Write(data); err != nil {
		t.Fatal(err)
	}
}

func take(t *testing.T, q *Queue) []byte {
	t.Helper()
	data, err := q.Take(nil)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestQueuesFollowBuffers(t *testing.T) {
	dir, source := t.TempDir(), rand.NewChaCha8([32]byte{1})
	s, random := newSpool(t, dir), rand.New(source)
	var queues [20]*Queue
	var models [len(queues)]bytes.Buffer
	for i := range queues {
		queues[i] = s.NewQueue()
	}
	const rounds = 10_000
	for round := range rounds {
		i := random.IntN(1 + random.IntN(len(queues)))
		// Writes outrun reads at first, and later the queues run dry.
		if random.IntN(rounds) > round {
			data := make([]byte, random.IntN(1<<random.IntN(18)))
			_, _ = source.Read(data)
			write(t, queues[i], data)
			models[i].Write(data)
		} else if got := take(t, queues[i]); len(got) == 0 && models[i].Len() > 0 || !bytes.Equal(got, models[i].Next(len(got))) {
			t.Fatalf("round %d took %d wrong bytes", round, len(got))
		}
		if got := queues[i].Len(); got != int64(models[i].Len()) {
			t.Fatalf("round %d left %d bytes, want %d", round, got, models[i].Len())
		}
		if round%500 == 0 {
			if s.spiller.Wait(); s.MemoryBytes() > limitBytes {
				t.Fatalf("%d bytes stay in memory", s.MemoryBytes())
			}
		}
	}
	s.spiller.Wait()
	if names, err := os.ReadDir(dir); s.file == nil || len(names) > 0 || err != nil {
		t.Errorf("the file is %v, and the folder has %v (%v)", s.file, names, err)
	}
}

func TestFileStaysTheSizeOfTheBacklog(t *testing.T) {
	const backlogChunks = 16
	s := newSpool(t, t.TempDir())
	q, data := s.NewQueue(), make([]byte, chunkBytes)
	for n := range 20 * backlogChunks {
		write(t, q, data)
		if s.spiller.Wait(); n >= backlogChunks {
			take(t, q)
		}
	}
	if info, err := s.file.Stat(); err != nil || info.Size() > 2*backlogChunks*chunkBytes {
		t.Errorf("the file is %+v (%v)", info, err)
	}
}

func TestFailedFileFailsEveryQueue(t *testing.T) {
	s := newSpool(t, filepath.Join(t.TempDir(), "missing"))
	other := s.NewQueue()
	write(t, s.NewQueue(), make([]byte, 2*limitBytes))
	s.spiller.Wait()
	_, writeErr := other.Write([]byte("x"))
	if _, err := other.Take(nil); !errors.Is(err, fs.ErrNotExist) || !errors.Is(writeErr, fs.ErrNotExist) {
		t.Errorf("Take gave %v, and Write %v", err, writeErr)
	}
}

func TestClosedSpoolRefusesWrites(t *testing.T) {
	s := New(t.TempDir(), limitBytes)
	s.Close()
	if _, err := s.NewQueue().Write([]byte("x")); !errors.Is(err, ErrClosed) {
		t.Errorf("Write gave %v", err)
	}
}
