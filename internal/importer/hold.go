package importer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/quoitdb/quoit/internal/spec"
)

// hold is how many milliseconds are added to deadlines on the target.
//
// A replica waits for its primary to delete what expires, but the target is a primary. Were its
// deadlines true, it would drop a key that a command still on its way has prolonged. So they are
// all late by the same time, which keeps their order, until the stream has ended.
type hold int64

const (
	holdDays        = 30
	followHold hold = holdDays * 24 * 60 * 60 * 1000
	// Deadlines from this one on, in the year 3084, are left alone so that none overflows.
	farDeadlineMs = 1 << 45
)

// apply leaves 0, which is no deadline.
func (h hold) apply(deadlineMs int64) int64 {
	if deadlineMs <= 0 || deadlineMs >= farDeadlineMs {
		return deadlineMs
	}
	return deadlineMs + int64(h)
}

func (h hold) undo(heldMs int64) int64 {
	if heldMs <= int64(h) || heldMs >= farDeadlineMs+int64(h) {
		return heldMs
	}
	return heldMs - int64(h)
}

// applyTo changes the deadline in a command, and returns the marks that its keys may gain.
func (h hold) applyTo(command *spec.Command, args [][]byte) marks {
	const secondMs = 1000
	at, unitMs, m := 2, int64(1), timedKey
	switch command {
	case &spec.Rename, &spec.RenameNX, &spec.Copy, &spec.Move:
		return allMarks
	case &spec.PExpireAt, &spec.PExpire, &spec.PSetEx:
	case &spec.ExpireAt, &spec.Expire, &spec.SetEx:
		unitMs = secondMs
	case &spec.HPExpireAt, &spec.HPExpire:
		m = timedFields
	case &spec.HExpireAt, &spec.HExpire:
		unitMs, m = secondMs, timedFields
	case &spec.Set:
		at, unitMs = findTime(args, 3, 0)
	case &spec.GetEx, &spec.IncrEx:
		at, unitMs = findTime(args, 2, 0)
	case &spec.MSetEx:
		at, unitMs = findTime(args, 2+2*integer(args[1]), 0)
	case &spec.HSetEx:
		at, unitMs = findTime(args, 2, 2)
		m = timedFields
	case &spec.HGetEx:
		at, unitMs = findTime(args, 2, 1)
		m = timedFields
	default:
		return 0
	}
	if unitMs == 0 {
		return 0
	}
	if n := int64(integer(args[at])); n < farDeadlineMs/unitMs {
		args[at] = number(h.apply(n*unitMs) / unitMs)
	}
	return m
}

// findTime returns the place and unit of the time among a command's options, or zeroes. They
// may stand on either side of its fields.
func findTime(args [][]byte, from, argsPerField int) (at int, unitMs int64) {
	for i := max(from, 0); i+1 < len(args); i++ {
		switch {
		case is(args[i], "fields"):
			i += 1 + argsPerField*min(max(integer(args[i+1]), 0), len(args))
		case is(args[i], "pxat"), is(args[i], "px"):
			return i + 1, 1
		case is(args[i], "exat"), is(args[i], "ex"):
			return i + 1, 1000
		case is(args[i], "ifeq"), is(args[i], "ifne"):
			i++
		}
	}
	return 0, 0
}

func is(arg []byte, word string) bool {
	return len(arg) == len(word) && strings.EqualFold(string(arg), word)
}

func hasWord(args [][]byte, word string) bool {
	return slices.ContainsFunc(args, func(arg []byte) bool { return is(arg, word) })
}

// integer reads an argument that the source has accepted as one.
func integer(arg []byte) int {
	n, _ := strconv.Atoi(string(arg))
	return n
}

// release gives the shard's keys their true deadlines. A scan can miss a key that a cluster
// moves meanwhile, so it is repeated while that finds more.
func (s *shard) release(target *fleet) error {
	for before := 0; s.owned.marked > 0 && s.owned.marked != before; {
		before = s.owned.marked
		for _, db := range s.owned.databases() {
			if err := target.scan(db, func(keys [][]byte) error { return s.releasePage(target, db, keys) }); err != nil {
				return err
			}
		}
		if !target.isCluster() {
			break
		}
	}
	return nil
}

func (s *shard) releasePage(target *fleet, db int, keys [][]byte) error {
	var reads, writes, kinds batch
	for _, key := range keys {
		m := s.owned.unmark(db, key)
		if m&timedKey != 0 {
			reads.addFor(db, "PEXPIRETIME", key)
		}
		if m&timedFields != 0 {
			kinds.addFor(db, "TYPE", key)
		}
		if m != 0 {
			s.progress.done.Add(1)
		}
	}
	replies, err := target.run(&reads)
	if err != nil {
		return err
	}
	for i, reply := range replies {
		if reply.Int > 0 {
			writes.addFor(db, "PEXPIREAT", reads.key(i), number(followHold.undo(reply.Int)))
		}
	}
	if _, err := target.run(&writes); err != nil {
		return err
	}
	replies, err = target.run(&kinds)
	var hashes []*fieldScan
	for i, reply := range replies {
		if reply.Text == "hash" {
			hashes = append(hashes, &fieldScan{key: kinds.key(i), cursor: "0", seen: map[string]bool{}})
		}
	}
	for err == nil && len(hashes) > 0 {
		err = releaseFields(target, db, hashes)
		hashes = slices.DeleteFunc(hashes, func(h *fieldScan) bool { return h.cursor == "0" })
	}
	return err
}

// fieldScan is a walk of one hash.
type fieldScan struct {
	key    []byte
	cursor string
	// seen holds the fields that have been released, since a scan may repeat one.
	seen map[string]bool
}

// releaseFields does the next page of each hash.
func releaseFields(target *fleet, db int, hashes []*fieldScan) error {
	var scans, reads, writes batch
	for _, h := range hashes {
		scans.addFor(db, "HSCAN", h.key, []byte(h.cursor), []byte("COUNT"), number(int64(max(10, batchOps/len(hashes)))), []byte("NOVALUES"))
	}
	replies, err := target.run(&scans)
	if isRefusal(err, "ERR syntax") {
		// A server from before NOVALUES has no field deadlines either.
		for _, h := range hashes {
			h.cursor = "0"
		}
		return nil
	}
	var owners []*fieldScan
	var pages [][][]byte
	for i, h := range hashes {
		var fields [][]byte
		if h.cursor, fields, err = target.page(replies[i], err); len(fields) > 0 {
			reads.addFor(db, "HPEXPIRETIME", h.key, append([][]byte{[]byte("FIELDS"), number(int64(len(fields)))}, fields...)...)
			owners, pages = append(owners, h), append(pages, fields)
		}
	}
	if err != nil {
		return err
	}
	if replies, err = target.run(&reads); isRefusal(err, "ERR unknown command") {
		return nil
	}
	for i, h := range owners {
		for at, deadline := range replies[i].Elems[:min(len(replies[i].Elems), len(pages[i]))] {
			if field := pages[i][at]; deadline.Int > 0 && !h.seen[string(field)] {
				h.seen[string(field)] = true
				addFieldDeadline(&writes, db, h.key, field, followHold.undo(deadline.Int))
			}
		}
	}
	_, writeErr := target.run(&writes)
	return cmp.Or(err, writeErr)
}
