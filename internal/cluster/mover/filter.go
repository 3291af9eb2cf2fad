package mover

import (
	"errors"
	"fmt"
	"io"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
)

const (
	multiCommand = "*1\r\n$5\r\nMULTI\r\n"
	execCommand  = "*1\r\n$4\r\nEXEC\r\n"
	// keptBytes is the size past which a buffer that one command swelled is dropped.
	keptBytes = 1 << 20
)

var errStraddles = errors.New("a command changed keys both inside and outside the slots")

// filter passes on the commands of a journal that change some slots. What it keeps of a
// transaction is still one transaction. A cluster has only database 0.
type filter struct {
	table *command.Table
	slots slot.Set
	w     io.Writer

	parser  resp.Parser
	args    [][]byte
	indexes []int
	// unfinished is the start of a command, and out is what has yet to be written.
	unfinished, out []byte
	// inMulti is set within a transaction, and passedMulti once some of it has been kept.
	inMulti, passedMulti bool
}

func newFilter(table *command.Table, slots slot.Set, w io.Writer) *filter {
	return &filter{table: table, slots: slots, w: w, parser: resp.Parser{MaxBulkBytes: store.MaxValueBytes}}
}

// take reads the next part of the journal, which may end anywhere.
func (f *filter) take(part []byte) error {
	in := part
	if len(f.unfinished) > 0 {
		f.unfinished = append(f.unfinished, part...)
		in = f.unfinished
	}
	rest, err := f.sift(in)
	if err == nil && len(f.out) > 0 {
		_, err = f.w.Write(f.out)
	}
	f.out = shrunk(f.out)
	if len(rest) != len(f.unfinished) {
		f.unfinished = append(shrunk(f.unfinished), rest...)
	}
	return err
}

// shrunk empties a buffer.
func shrunk(buffer []byte) []byte {
	if cap(buffer) > keptBytes {
		return nil
	}
	return buffer[:0]
}

func (f *filter) sift(in []byte) (rest []byte, err error) {
	var sizeBytes int
	for ; len(in) > 0; in = in[sizeBytes:] {
		if f.args, sizeBytes, err = f.parser.Parse(f.args[:0], in); err != nil || sizeBytes == 0 {
			break
		}
		if err = f.judge(in[:sizeBytes]); err != nil {
			break
		}
	}
	return in, err
}

func (f *filter) judge(raw []byte) error {
	cmd, err := f.table.ResolveOriginal(f.args)
	if err != nil {
		cmd, err = f.table.Resolve(f.args)
	}
	if err != nil {
		return fmt.Errorf("reading the journal: %w", err)
	}
	switch cmd.Spec {
	case &spec.Multi:
		f.inMulti = true
	case &spec.Exec:
		if f.passedMulti {
			f.out = append(f.out, execCommand...)
		}
		f.inMulti, f.passedMulti = false, false
	case &spec.FlushAll, &spec.FlushDB:
		return errFlushed
	case &spec.SPublish:
	default:
		return f.judgeKeys(cmd.Spec, raw)
	}
	return nil
}

func (f *filter) judgeKeys(s *spec.Command, raw []byte) error {
	inside := 0
	f.indexes = s.AppendKeyIndexes(f.indexes[:0], f.args)
	for _, at := range f.indexes {
		if f.slots.Has(slot.Of(f.args[at])) {
			inside++
		}
	}
	switch {
	case inside == 0:
		return nil
	case inside < len(f.indexes):
		return errStraddles
	case f.inMulti && !f.passedMulti:
		f.out, f.passedMulti = append(f.out, multiCommand...), true
	}
	f.out = append(f.out, raw...)
	return nil
}
