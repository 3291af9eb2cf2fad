// Package dataset compares all the data of two servers. It reads them through
// ordinary commands, so either may be Quoit or a peer.
package dataset

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/relax"
)

const (
	databases        = 16
	maxReportedKeys  = 5
	excerptHalfBytes = 150
)

// Set is a copy of a server's data, by database and key.
type Set map[string]entry

type entry struct {
	value      string // The type and the contents, in a canonical order.
	deadlineMs int64  // Negative if there is none.
}

// Read copies every database and function library, and may change which one is selected.
func Read(conn *client.Conn) (Set, error) {
	var listing [][]string
	for db := range databases {
		listing = append(listing, []string{"SELECT", strconv.Itoa(db)}, []string{"KEYS", "*"})
	}
	replies, err := conn.Pipeline(listing)
	if err != nil {
		return nil, err
	}
	set := Set{}
	for db := range databases {
		selected, keys := replies[2*db], replies[2*db+1]
		if db > 0 && strings.Contains(selected.Text, "cluster mode") {
			break
		}
		if selected.IsError() || keys.IsError() {
			return nil, fmt.Errorf("listing database %d: %s, %s", db, selected, keys)
		}
		for _, key := range client.Strings(keys) {
			if err := set.readKey(conn, db, key); err != nil {
				return nil, fmt.Errorf("reading %q in database %d: %w", key, db, err)
			}
		}
	}
	return set, set.readLibraries(conn)
}

func (s Set) readLibraries(conn *client.Conn) error {
	libraries, err := conn.Call(resp.KindArray, "FUNCTION", "LIST", "WITHCODE")
	for _, library := range libraries.Elems {
		s["library "+property(library, "library_name").Text] = summary(library, "library_code")
	}
	return err
}

func (s Set) readKey(conn *client.Conn, db int, key string) error {
	about, err := conn.Pipeline([][]string{{"SELECT", strconv.Itoa(db)}, {"TYPE", key}, {"PEXPIRETIME", key}})
	if err != nil {
		return err
	}
	kind, deadline := about[1].Text, about[2]
	var args []string
	var rule relax.Rule
	switch kind {
	case "string":
		args = []string{"GET", key}
	case "list":
		args = []string{"LRANGE", key, "0", "-1"}
	case "hash":
		args, rule = []string{"HGETALL", key}, relax.Pairs()
	case "set":
		args, rule = []string{"SMEMBERS", key}, relax.Sorted()
	case "zset":
		args = []string{"ZRANGE", key, "0", "-1", "WITHSCORES"}
	case "stream":
		args = []string{"XRANGE", key, "-", "+"}
	default:
		return fmt.Errorf("KEYS lists it, but its type is %s", about[1])
	}
	contents, err := conn.Do(args...)
	if err != nil {
		return err
	}
	if contents.IsError() || deadline.IsError() {
		return fmt.Errorf("contents %.200s, deadline %s", contents, deadline)
	}
	if kind == "zset" {
		respellScores(contents.Elems)
	}
	name := fmt.Sprintf("%q in database %d", key, db)
	s[name] = entry{value: kind + " " + rule.Render(contents), deadlineMs: deadline.Int}
	if kind == "stream" {
		return s.readStreamState(conn, name, key)
	}
	if kind == "hash" {
		return s.readFieldDeadlines(conn, name, key, contents)
	}
	return nil
}

// respellScores hides that some versions print more digits than a score needs.
func respellScores(pairs []resp.Value) {
	for i := 1; i < len(pairs); i += 2 {
		if score, err := strconv.ParseFloat(pairs[i].Text, 64); err == nil {
			pairs[i].Text = strconv.FormatFloat(score, 'g', -1, 64)
		}
	}
}

// Compare reads two servers and describes how they differ, if they do.
// Deadlines may be apart by the slack.
func Compare(want, got *client.Conn, slack time.Duration) error {
	wantSet, err := Read(want)
	if err != nil {
		return err
	}
	gotSet, err := Read(got)
	if err != nil {
		return err
	}
	return wantSet.Diff(gotSet, slack)
}

// Diff describes how another set (got) differs from this one (want), if it does.
func (s Set) Diff(other Set, slack time.Duration) error {
	union := maps.Clone(s)
	maps.Copy(union, other)
	var reports []string
	for _, name := range slices.Sorted(maps.Keys(union)) {
		want, got := s[name], other[name]
		apartMs := max(want.deadlineMs-got.deadlineMs, got.deadlineMs-want.deadlineMs)
		if want.value != got.value {
			reports = append(reports, name+"\n"+Contrast(want.value, got.value))
		} else if apartMs > slack.Milliseconds() || apartMs < 0 {
			reports = append(reports, fmt.Sprintf("%s has deadline %d, want %d", name, got.deadlineMs, want.deadlineMs))
		}
	}
	if len(reports) == 0 {
		return nil
	}
	shown := reports[:min(len(reports), maxReportedKeys)]
	return fmt.Errorf("%d keys differ:\n%s", len(reports), strings.Join(shown, "\n"))
}

// Contrast shows two lines around the first place where they differ.
func Contrast(want, got string) string {
	same := 0
	for same < min(len(want), len(got)) && want[same] == got[same] {
		same++
	}
	excerpt := func(line string) string {
		if line == "" {
			return "nothing"
		}
		if end := same + excerptHalfBytes; end < len(line) {
			line = line[:end] + "..."
		}
		if start := same - excerptHalfBytes; start > 0 {
			line = "..." + line[start:]
		}
		return line
	}
	return "want: " + excerpt(want) + "\n got: " + excerpt(got)
}
