package mover

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/spec"
)

func encode(commands string) (stream []byte) {
	for line := range strings.SplitSeq(commands, ";") {
		stream = resp.AppendCommand(stream, bytes.Fields([]byte(line))...)
	}
	return stream
}

func filtered(commands string, partBytes int) (kept []byte, err error) {
	table := command.NewTable()
	for _, s := range spec.All() {
		if s.Subcommands == nil {
			table.Add(s, func(*command.Call) error { return nil })
		}
	}
	var out bytes.Buffer
	f := newFilter(table, slot.Only(slot.Of([]byte("in"))), &out)
	for part := range slices.Chunk(encode(commands), partBytes) {
		if err := f.take(part); err != nil {
			return nil, err
		}
	}
	return out.Bytes(), nil
}

func TestFilterKeepsTheSlotsTransactionsWhole(t *testing.T) {
	const journal = "SELECT 0; SET in 1; SET out in; PING; PUBLISH in x; SPUBLISH in x; REPLCONF GETACK *; TRIMSLOTS RANGES 1 0 0;" +
		"MULTI; DEL out; DEL {out}2; EXEC; MULTI; DEL out; ZUNIONSTORE in 1 {in}2; DEL out; DEL in {in}2; EXEC; DEL in"
	want := encode("SET in 1; MULTI; ZUNIONSTORE in 1 {in}2; DEL in {in}2; EXEC; DEL in")
	for _, partBytes := range []int{1, 2, 7, 13, 14, 15, 50, 1000} {
		if got, err := filtered(journal, partBytes); err != nil || !bytes.Equal(got, want) {
			t.Errorf("in parts of %d bytes: %q, %v", partBytes, got, err)
		}
	}
}

func TestFilterRefusesWhatItCannotDivide(t *testing.T) {
	for journal, want := range map[string]error{"FLUSHALL": errFlushed, "MULTI; FLUSHDB; EXEC": errFlushed, "RENAME out in": errStraddles} {
		if _, err := filtered(journal, 1000); !errors.Is(err, want) {
			t.Errorf("%s: %v", journal, err)
		}
	}
}
