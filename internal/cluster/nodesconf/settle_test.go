package nodesconf

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/slot"
)

func id(letter string) topology.NodeID { return topology.NodeID(strings.Repeat(letter, idDigits)) }

// conf spells out lines of a letter (with ! if it has failed), a primary, an epoch and slots.
func conf(self, short string) (text string) {
	for line := range strings.SplitSeq(short, ";") {
		w := strings.Fields(line)
		flags := "master"
		if w[0] == self {
			flags += ",myself"
		} else if strings.HasSuffix(w[0], "!") {
			flags += ",fail"
		}
		text += fmt.Sprintln(w[0][:1], ":1@2", flags, w[1], 0, 0, w[2], "connected", strings.Join(w[3:], " "))
	}
	return regexp.MustCompile(`\b[a-f]\b`).ReplaceAllStringFunc(text, func(letter string) string { return string(id(letter)) })
}

func try(t *testing.T, m *topology.Map, change topology.Change) *topology.Map {
	t.Helper()
	next, err := m.Try(change)
	if err != nil {
		t.Fatal(err)
	}
	return next
}

// describe gives each shard's nodes, the primary first, and then its epoch, slots and marks.
func describe(m *topology.Map) string {
	if !m.Estate.Settled {
		return fmt.Sprintf("awaits %.1s", m.Awaited())
	}
	var shards []string
	for _, s := range m.Shards {
		text := string(s.Primary[:1])
		for _, n := range s.Nodes {
			if n != s.Primary {
				text += string(n[:1])
			}
		}
		text = strings.TrimSpace(fmt.Sprint(text, " ", s.ConfigEpoch, " ", s.Slots))
		for _, mark := range s.Marks {
			text += fmt.Sprintf(" %d%s%.1s", mark.Slot, map[bool]string{true: "<", false: ">"}[mark.Importing], mark.Other)
		}
		shards = append(shards, text)
	}
	return strings.Join(shards, "; ")
}

func TestFilesSettleInAnyOrder(t *testing.T) {
	const (
		healthy    = "a - 1 0-9; b a 1; c - 2 10-19; d c 2"
		unchanged  = "ab 1 0-9; cd 2 10-19"
		failedOver = "a! - 1; b - 3 0-9; c - 2 10-19; d c 2"
	)
	type files = map[string]string
	type copies = map[string]topology.Copy
	for name, c := range map[string]struct {
		usual        string
		odd          files
		data         copies
		dead, forget string
		want         string
	}{
		"agreed": {usual: healthy, want: unchanged},
		"a missed failover": {usual: failedOver, odd: files{"a": healthy}, want: "ba 3 0-9; cd 2 10-19",
			data: copies{"a": {Keys: 9, History: "old", Offset: 99, SavedAtSeconds: 9}, "b": {Keys: 1, History: "new", Offset: 5, SavedAtSeconds: 1}}},
		"a failover that only the winner knows": {usual: healthy, odd: files{"b": failedOver}, want: "ba 3 0-9; cd 2 10-19"},
		"a reshard that only the target knows": {usual: healthy, want: "ab 3 0-10; cd 2 11-19",
			odd: files{"a": "a - 3 0-10; b a 3; c - 2 11-19; d c 2", "c": "a - 1 0-9; b a 1; c - 2 10-19 [10->-a]; d c 2"}},
		"a reshard that only the source knows": {usual: healthy, want: "ab 1 0-10; cd 2 11-19",
			odd:  files{"a": "a - 1 0-9 [10-<-c]; b a 1; c - 2 10-19; d c 2", "c": "a - 1 0-10; b a 1; c - 2 11-19; d c 2"},
			data: copies{"a": {Keys: 1, Strays: slot.NewSet(slot.Range{First: 9, Last: 11})}}},
		"an open slot": {usual: healthy, want: "ab 1 0-9 10<c; cd 2 10-19 10>a",
			odd: files{"a": "a - 1 0-9 [10-<-c]; b a 1; c - 2 10-19; d c 2", "c": "a - 1 0-9; b a 1; c - 2 10-19 [10->-a]; d c 2"}},
		"an emptied primary": {usual: healthy, data: copies{"a": {}}, want: "ba 3 0-9; cd 2 10-19"},
		"a shorter primary": {usual: healthy, want: "ba 3 0-9; cd 2 10-19",
			data: copies{"a": {Keys: 9, History: "h", Offset: 5}, "b": {Keys: 1, History: "h", Offset: 6}}},
		"a shorter replica": {usual: healthy, want: unchanged,
			data: copies{"a": {Keys: 1, History: "h", Offset: 6}, "b": {Keys: 9, History: "h", Offset: 5, SavedAtSeconds: 9}}},
		"a dump from before the replica": {usual: healthy, want: "ba 3 0-9; cd 2 10-19",
			data: copies{"a": {Keys: 1, SavedAtSeconds: 1}, "b": {Keys: 9, History: "h", Offset: 5, SavedAtSeconds: 9}}},
		"a dead node that was failed over": {usual: failedOver, dead: "a", want: "a 1; b 3 0-9; cd 2 10-19"},
		"a dead replica":                   {usual: "a - 1 0-9; b! a 1; c - 2 10-19; d c 2", dead: "b", want: unchanged},
		"one that only some have given up": {usual: healthy, odd: files{"a": "a - 1 0-9; b! a 1; c - 2 10-19; d c 2"}, dead: "b", want: "awaits [b]"},
		"a dead primary":                   {usual: "a! - 1 0-9; b a 1; c - 2 10-19; d c 2", dead: "a", want: "awaits [a]"},
		"a forgotten primary":              {usual: healthy, dead: "a", forget: "a", want: "b 3 0-9; cd 2 10-19"},
	} {
		t.Run(name, func(t *testing.T) {
			changes := map[string]topology.Change{}
			first := topology.Inherit(mustParse(t, conf("b", healthy)).Nodes)
			first.Voters = nil // whose seats the vote takes away before it forgets them
			for _, self := range strings.Split(strings.Replace("abcd", c.dead, "", 1), "") {
				data, stated := c.data[self]
				if !stated {
					data.Keys = 1
				}
				changes[self] = mustParse(t, conf(self, cmp.Or(c.odd[self], c.usual))).Testimony(data)
			}
			if c.forget != "" {
				changes["forget"] = topology.Change{Forget: &topology.Forget{Node: id(c.forget)}}
			}
			order, random := slices.Sorted(maps.Keys(changes)), rand.New(rand.NewPCG(1, 1))
			for range 100 {
				random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
				m := first
				for _, who := range order {
					m = try(t, m, changes[who])
				}
				if got := describe(m); got != c.want {
					t.Fatalf("in the order %v: got %s, want %s", order, got, c.want)
				}
			}
		})
	}
}
