package server

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/stats"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/hash"
	"github.com/quoitdb/quoit/internal/store/list"
	"github.com/quoitdb/quoit/internal/store/set"
	"github.com/quoitdb/quoit/internal/store/zset"
)

func sections(args [][]byte) []stats.Section {
	var names []string
	for _, arg := range args[1:] {
		names = append(names, string(arg))
	}
	return stats.Select(names)
}

// namesKeysizes reports whether INFO asks for the one section that visits every
// key. No monitor that polls INFO ALL should pay for that.
func namesKeysizes(args [][]byte) bool {
	return slices.ContainsFunc(args[1:], func(arg []byte) bool { return command.Is(arg, "keysizes") })
}

func readsKeys(args [][]byte) bool {
	return namesKeysizes(args) || slices.Contains(sections(args), stats.Keyspace)
}

func (f *family) report(c *command.Call) error {
	var report stats.Report
	for _, section := range sections(c.Args) {
		f.info.Write(&report, section)
		switch {
		case section == stats.Keyspace:
			reportKeyspace(&report, c.Tx)
		case section == stats.Keysizes && namesKeysizes(c.Args):
			reportKeysizes(&report, c.Tx)
		}
	}
	c.Reply.Verbatim(report.String())
	return nil
}

func reportKeyspace(r *stats.Report, tx *store.Tx) {
	for db := range tx.Databases() {
		if s := tx.Stats(db); s.Keys > 0 {
			r.Textf("db"+strconv.Itoa(db), "keys=%d,expires=%d,avg_ttl=%d,subexpiry=%d", s.Keys, s.Timed, s.MeanTTLMs, s.WithTimedFields)
		}
	}
}

// distribution counts values by the number of bits in their length.
type distribution [bits.UintSize]int

func (d *distribution) String() string {
	var parts []string
	for width, count := range d {
		if count == 0 {
			continue
		}
		least, units := 1<<width>>1, []string{"", "K", "M", "G", "T", "P", "E"}
		for least >= 1024 {
			least, units = least/1024, units[1:]
		}
		parts = append(parts, fmt.Sprintf("%d%s=%d", least, units[0], count))
	}
	return strings.Join(parts, ",")
}

// measure is how one kind of value shows in the Keysizes section.
type measure struct {
	kind   store.Kind
	name   string
	length func(*store.Entry) int
}

var measures = [...]measure{
	{store.String, "strings_sizes", func(e *store.Entry) int { return len(e.Bytes()) }},
	{store.List, "lists_items", func(e *store.Entry) int { return list.Of(e).Len() }},
	{store.Set, "sets_items", func(e *store.Entry) int { return set.Of(e).Len() }},
	{store.ZSet, "zsets_items", func(e *store.Entry) int { return zset.Of(e).Len() }},
	{store.Hash, "hashes_items", func(e *store.Entry) int { return hash.Of(e).Len() }},
}

func reportKeysizes(r *stats.Report, tx *store.Tx) {
	defer tx.Select(tx.DB())
	for db := range tx.Databases() {
		if tx.Stats(db).Keys == 0 {
			continue
		}
		tx.Select(db)
		var found [len(measures)]distribution
		tx.EachKey(func(e *store.Entry) {
			if at := slices.IndexFunc(measures[:], func(m measure) bool { return m.kind == e.Kind() }); at >= 0 {
				found[at][bits.Len(uint(measures[at].length(e)))]++
			}
		})
		for at, m := range measures {
			if text := found[at].String(); text != "" {
				r.Text(fmt.Sprintf("db%d_distrib_%s", db, m.name), text)
			}
		}
	}
}
