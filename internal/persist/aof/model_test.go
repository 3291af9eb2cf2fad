package aof

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quoitdb/quoit/internal/disk"
	"github.com/quoitdb/quoit/internal/disk/disktest"
	"github.com/quoitdb/quoit/internal/journal"
	"github.com/quoitdb/quoit/internal/resp"
)

// The data of these tests is a count. Transaction n has one to three commands
// "SET n value", whose database and value follow from n, so a reader can tell any
// gap, repeat, half transaction or wrong byte.

func commandsOf(n int) int { return 1 + n%4/3*2 }
func databaseOf(n int) int { return n / 5 % 3 }

// valueOf includes what could mislead a reader: zeroes, and a header.
func valueOf(n int) []byte {
	switch n % 7 {
	case 2:
		return bytes.Repeat([]byte{byte(n) | 1}, 1500)
	case 4:
		return make([]byte, 1100)
	case 5:
		return []byte("\r\n#QG:80000000 0 0 0\r\n")
	}
	return []byte(strconv.Itoa(n))
}

func dumpOf(count int) []byte {
	return binary.LittleEndian.AppendUint32([]byte("REDIS"), uint32(count))
}

// replay is an Applier that hands whole transactions to a function.
type replay struct {
	run          func(db int, transaction [][][]byte) error
	db           int
	queue        [][][]byte
	pendingBytes int
}

func (r *replay) Pending() int { return r.pendingBytes }
func (r *replay) DB() int      { return r.db }
func (r *replay) Reset()       { *r = replay{run: r.run} }

func (r *replay) Apply(stream []byte) (consumed int, err error) {
	for consumed < len(stream) && stream[consumed] == '*' {
		parser := resp.Parser{MaxBulkBytes: 1 << 30}
		args, size, err := parser.Parse(nil, stream[consumed:])
		if size == 0 {
			return consumed, err
		}
		if err := r.take(args, size); err != nil {
			return consumed, err
		}
		consumed += size
	}
	return consumed, nil
}

func (r *replay) take(args [][]byte, size int) (err error) {
	switch name := string(append(args, nil)[0]); {
	case name == "SELECT" && len(args) == 2:
		r.db, err = strconv.Atoi(string(args[1]))
	case name == "SET" && len(args) == 3:
		r.queue = append(r.queue, [][]byte{bytes.Clone(args[1]), bytes.Clone(args[2])})
	case name == "FLUSHALL":
		r.queue = append(r.queue, nil)
	case name == "EXEC":
		r.pendingBytes = 0
	case name == "MULTI":
		r.pendingBytes += size
		return nil
	default:
		return fmt.Errorf("unknown command %q", name)
	}
	if r.pendingBytes > 0 {
		r.pendingBytes += size
	} else if len(r.queue) > 0 {
		err, r.queue = r.run(r.db, r.queue), nil
	}
	return err
}

// loaded is what reading a log gave.
type loaded struct {
	log    *Log
	report Report
	count  int
}

func (l *loaded) options() ReadOptions {
	dump := func(r io.Reader) (int64, error) {
		data, err := io.ReadAll(r) // more than its own, as the real one does
		if size := len(dumpOf(0)); err == nil && len(data) >= size {
			l.count = int(binary.LittleEndian.Uint32(data[size-4:]))
			return int64(size), nil
		}
		return 0, errors.Join(err, io.ErrUnexpectedEOF)
	}
	run := func(db int, transaction [][][]byte) error {
		if transaction[0] == nil {
			l.count = 0
			return nil
		}
		n := l.count + 1
		for _, set := range transaction {
			if len(transaction) != commandsOf(n) || db != databaseOf(n) || set == nil ||
				string(set[0]) != strconv.Itoa(n) || !bytes.Equal(set[1], valueOf(n)) {
				return fmt.Errorf("expected transaction %d, got %d commands in database %d: %.40q", n, len(transaction), db, set)
			}
		}
		l.count = n
		return nil
	}
	return ReadOptions{Dump: dump, Applier: &replay{run: run}}
}

func layoutOn(fsys disk.FS) Layout { return Layout{FS: fsys, Dir: "/", Folder: "log", Name: "a"} }

// load reads the log, which is nil in the result if there is none.
func load(layout Layout, adjust ...func(*ReadOptions)) (*loaded, error) {
	l := new(loaded)
	var err error
	if l.log, err = layout.Find(); l.log == nil {
		return l, err
	}
	options := l.options()
	for _, f := range adjust {
		f(&options)
	}
	l.report, err = l.log.Read(context.Background(), options)
	return l, err
}

// server is the least that drives a Writer. It must live in a synctest bubble.
type server struct {
	journal *journal.Journal
	writer  *Writer

	mu       sync.Mutex
	first    int      // the count that was loaded
	offsets  []uint64 // after each later transaction
	failures []error  // that the observer heard
}

// startServer opens the log, or starts a new one that has yet to be rewritten.
func startServer(layout Layout, settings Settings) (*server, error) {
	l, err := load(layout)
	if err != nil {
		return nil, err
	}
	s := &server{journal: journal.New(), first: l.count}
	if l.log != nil {
		s.writer, err = l.log.Resume(l.report, s.observe)
	} else {
		s.writer, err = layout.NewWriter(s.observe)
	}
	if err != nil {
		return nil, err
	}
	s.writer.Configure(settings)
	// A new chunk wakes the writer, which would split the first group at random.
	s.journal.SetBacklog(1)
	s.journal.Interject([]byte("before the log"))
	s.writer.Start(s.journal)
	s.journal.SetBacklog(0)
	synctest.Wait()
	return s, nil
}

// newServer starts a server with an active log on an empty disk.
func newServer(t *testing.T, settings Settings) (*server, *disktest.FS) {
	t.Helper()
	fsys := disktest.New()
	s, err := startServer(layoutOn(fsys), settings)
	must(t, err)
	t.Cleanup(func() { _ = s.writer.Close("") })
	must(t, s.rewrite(0))
	synctest.Wait()
	return s, fsys
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *server) observe(failure error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures = append(s.failures, failure)
}

// refusal returns what the observer last heard.
func (s *server) refusal() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.failures) == 0 {
		return nil
	}
	return s.failures[len(s.failures)-1]
}

// countAt returns how many transactions end by a journal offset.
func (s *server) countAt(offset uint64) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := s.first
	for _, end := range s.offsets {
		if end <= offset {
			n++
		}
	}
	return n
}

func (s *server) count() int    { return s.countAt(s.journal.Offset()) }
func (s *server) released() int { return s.countAt(s.journal.Gate.Safe()) }
func (s *server) synced() int   { return s.countAt(s.writer.Status().SyncedOffset) }

// append journals transactions without waking the writer.
func (s *server) append(transactions int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for range transactions {
		var effects journal.Effects
		n := s.first + len(s.offsets) + 1
		for range commandsOf(n) {
			effects.Add(databaseOf(n), []byte("SET"), []byte(strconv.Itoa(n)), valueOf(n))
		}
		s.offsets = append(s.offsets, s.journal.Append(&effects))
	}
}

// write makes one group of transactions, and lets the writer do all that it can.
func (s *server) write(transactions int) {
	synctest.Wait()
	s.append(transactions)
	s.journal.Announce()
	synctest.Wait()
}

func pass(d time.Duration) {
	time.Sleep(d) // on the bubble's clock
	synctest.Wait()
}

// rewrite makes one, with so many transactions before its cut that the writer has
// not seen, and as many twice while the base is written.
func (s *server) rewrite(transactions int) error { return s.rewriteOr(transactions, nil) }

func (s *server) rewriteOr(transactions int, failure error) error {
	r, err := s.writer.NewRewrite()
	if err != nil {
		return err
	}
	synctest.Wait()
	s.append(transactions)
	count := s.count()
	r.Cut()
	s.write(transactions)
	return r.Commit(func(w io.Writer) error {
		s.write(transactions)
		_, err := w.Write(dumpOf(count))
		return errors.Join(err, failure)
	})
}

// plain returns transactions as Redis would log them.
func plain(from, to int) []byte {
	var log []byte
	add := func(args ...string) {
		words := make([][]byte, len(args))
		for i, arg := range args {
			words[i] = []byte(arg)
		}
		log = resp.AppendCommand(log, words...)
	}
	for n := from; n <= to; n++ {
		add("SELECT", strconv.Itoa(databaseOf(n)))
		if commandsOf(n) > 1 {
			add("MULTI")
		}
		for i := range commandsOf(n) {
			if i == 1 {
				log = append(log, "#TS:1700000000\r\n"...)
			}
			add("SET", strconv.Itoa(n), string(valueOf(n)))
		}
		if commandsOf(n) > 1 {
			add("EXEC")
		}
	}
	return log
}

func names(t *testing.T, fsys disk.FS) string {
	t.Helper()
	list, err := fsys.List("/log")
	must(t, err)
	return strings.Join(list, " ")
}

func bubble(t *testing.T, name string, test func(t *testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

var policyNames = map[Policy]string{Always: "always", EverySecond: "everysec", Never: "no"}
