package strings

import (
	"iter"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/store"
)

type lcsOptions struct {
	lengthOnly, indexes, withMatchLen bool
	minMatchLen                       int64
}

func parseLCS(args [][]byte) (o lcsOptions, err error) {
	for i := 0; i < len(args) && err == nil; i++ {
		switch {
		case command.Is(args[i], "len"):
			o.lengthOnly = true
		case command.Is(args[i], "idx"):
			o.indexes = true
		case command.Is(args[i], "withmatchlen"):
			o.withMatchLen = true
		case command.Is(args[i], "minmatchlen") && i+1 < len(args):
			i++
			o.minMatchLen, err = command.Int(args[i])
		default:
			err = command.ErrSyntax
		}
	}
	if err == nil && o.lengthOnly && o.indexes {
		err = command.Error("ERR If you want both the length and indexes, please just use IDX.")
	}
	return o, err
}

func lcs(c *command.Call) error {
	a, _, errA := c.Tx.LookupString(c.Args[1])
	b, _, errB := c.Tx.LookupString(c.Args[2])
	if errA != nil || errB != nil {
		return command.Error("ERR The specified keys must contain string values")
	}
	o, err := parseLCS(c.Args[3:])
	if err != nil {
		return err
	}
	// The limit is on Redis's table of four bytes a cell. It bounds the time here.
	if len(a)+1 > c.Tx.Limits().StringBytes/4/(len(b)+1) {
		return command.Error("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len")
	}
	al := align(c.Tx, a, b)
	switch {
	case o.lengthOnly:
		c.Reply.Int(al.length)
	case o.indexes:
		al.writeIndexes(c.Reply, o)
	default:
		c.Reply.Bulk(al.subsequence())
	}
	return nil
}

// alignment is the longest common subsequence of every two prefixes of a and b.
type alignment struct {
	a, b   []byte
	length int
	// dropsA has bit i*len(b)+j set if a[i] differs from b[j], and dropping
	// it leaves a longer subsequence than dropping b[j] does.
	dropsA []byte
}

func align(tx *store.Tx, a, b []byte) *alignment {
	al := &alignment{a: a, b: b, dropsA: make([]byte, len(a)*len(b)/8+1)}
	lengths := make([]uint32, len(b)) // one row of the table
	for i, x := range a {
		var diagonal, left uint32
		for j, above := range lengths {
			if x == b[j] {
				left = diagonal + 1
			} else if above > left {
				bit := i*len(b) + j
				al.dropsA[bit/8] |= 1 << (bit % 8)
				left = above
			}
			lengths[j], diagonal = left, above
			tx.Step()
		}
		al.length = int(left)
	}
	return al
}

// match is a run of bytes that both strings have.
type match struct{ inA, inB, length int }

// matches yields the runs that make up the subsequence, the last one first.
func (al *alignment) matches() iter.Seq[match] {
	return func(yield func(match) bool) {
		for i, j := len(al.a), len(al.b); i > 0 && j > 0; {
			run := 0
			for ; i > 0 && j > 0 && al.a[i-1] == al.b[j-1]; run++ {
				i, j = i-1, j-1
			}
			switch bit := (i-1)*len(al.b) + j - 1; {
			case run > 0:
				if !yield(match{i, j, run}) {
					return
				}
			case al.dropsA[bit/8]>>(bit%8)&1 != 0:
				i--
			default:
				j--
			}
		}
	}
}

func (al *alignment) subsequence() []byte {
	text, at := make([]byte, al.length), al.length
	for m := range al.matches() {
		at -= m.length
		copy(text[at:], al.a[m.inA:m.inA+m.length])
	}
	return text
}

func (al *alignment) writeIndexes(w *resp.Writer, o lcsOptions) {
	w.Map(2)
	w.BulkString("matches")
	mark, count := w.Len(), 0
	for m := range al.matches() {
		if int64(m.length) >= o.minMatchLen {
			m.write(w, o.withMatchLen)
			count++
		}
	}
	w.Before(mark, func() { w.Array(count) })
	w.BulkString("len")
	w.Int(al.length)
}

func (m match) write(w *resp.Writer, withLength bool) {
	if withLength {
		w.Array(3)
	} else {
		w.Array(2)
	}
	for _, start := range [...]int{m.inA, m.inB} {
		w.Array(2)
		w.Int(start)
		w.Int(start + m.length - 1)
	}
	if withLength {
		w.Int(m.length)
	}
}
