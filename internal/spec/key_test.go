package spec

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

type keyCase struct {
	command *Command
	line    string
	want    string // each key as name:modes
}

var keyCases = []keyCase{
	{&Ping, "ping a", ""},
	{&SPublish, "spublish channel message", ""},
	{&Get, "get a", "a:RO+access"},
	{&ObjectEncoding, "object encoding a", "a:RO"},
	{&LCS, "lcs a b len", "a:RO+access b:RO+access"},
	{&MSet, "mset a 1 b 2", "a:OW+update b:OW+update"},
	{&MSetEx, "msetex 2 a 1 b 2 ex 5", "a:OW+update b:OW+update"},
	{&BLPop, "blpop a b 0", "a:RW+access+delete b:RW+access+delete"},
	{&PFMerge, "pfmerge a", "a:RW+access+insert"},
	{&ZUnionStore, "zunionstore d 2 a b weights 1 2", "d:OW+update a:RO+access b:RO+access"},
	{&Set, "set a get", "a:OW+update"},
	{&Set, "set a 1 nx GeT", "a:RW+access+update"},
	{&Set, "set a 1 ifeq 2", "a:RW+update"},
	{&DelEx, "delex a", "a:RM+delete"},
	{&DelEx, "delex a ifdne 1", "a:RW+delete"},
	{&BitField, "bitfield a overflow sat get u8 0", "a:RO+access"},
	{&BitField, "bitfield a get u8 0 set u8 0 1", "a:RW+access+update"},
	{&BitField, "bitfield a get u8", "a:RW+access+update"},
	{&Sort, "sort a by store get store limit 0 1", "a:RO+access"},
	{&Sort, "sort a store b store c", "a:RO+access c:OW+update"},
	{&GeoRadius, "georadius a 0 0 1 m store b storedist c", "a:RO+access b:OW+update c:OW+update"},
	{&GeoRadiusByMember, "georadiusbymember a store 1 m", "a:RO+access"},
	{&XRead, "xread count 1 streams a streams 0 0", "a:RO+access streams:RO+access"},
	{&XReadGroup, "xreadgroup group streams streams claim 1 streams a >", "a:RO+access"},
	{&Migrate, "migrate host 1 a 0 5 auth keys", "a:RW+access+delete"},
	{&Migrate, "migrate host 1  0 5 keys a b", "a:RW+access+delete b:RW+access+delete"},
}

// Redis's COMMAND GETKEYS misses a key that each of these uses. Locks must not.
var misleadingCases = []keyCase{
	{&Sort, "sort a store get store c", "a:RO+access c:OW+update"},
	{&GeoRadius, "georadius a 0 0 1 m store b store c", "a:RO+access c:OW+update"},
	{&XReadGroup, "xreadgroup count 1 group streams c streams a >", "a:RO+access"},
}

func split(line string) [][]byte { return bytes.Split([]byte(line), []byte(" ")) }

func TestKeyUses(t *testing.T) {
	for _, tc := range slices.Concat(keyCases, misleadingCases) {
		if got := describeKeys(tc.command, split(tc.line)); got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.line, got, tc.want)
		}
	}
}

// describeKeys spells each key as name:modes. A bad count gives none.
func describeKeys(c *Command, args [][]byte) string {
	uses, _ := c.AppendKeyUses(nil, args)
	var keys []string
	for _, use := range uses {
		keys = append(keys, string(args[use.Index])+":"+strings.Join(use.Mode.Names(), "+"))
	}
	return strings.Join(keys, " ")
}

func TestBadCountKeepsOnlyTheKnownKeys(t *testing.T) {
	for _, count := range []string{"", "0", "-1", "+1", "01", "1x", "3", "9223372036854775807", "18446744073709551617"} {
		args := split("zunionstore d " + count + " a b")
		if got := ZUnionStore.AppendKeyIndexes(nil, args); !slices.Equal(got, []int{1}) {
			t.Errorf("count %q: got keys at %v, want only the destination", count, got)
		}
		if uses, err := ZUnionStore.AppendKeyUses(nil, args); len(uses) != 0 || !errors.Is(err, ErrKeyCount) {
			t.Errorf("count %q: got %v, %v; want ErrKeyCount", count, uses, err)
		}
	}
}

func TestFindingKeysAllocatesNothing(t *testing.T) {
	indexes, uses := make([]int, 0, 8), make([]KeyUse, 0, 8)
	for _, tc := range slices.Concat(keyCases, misleadingCases) {
		args := split(tc.line)
		if n := testing.AllocsPerRun(10, func() {
			tc.command.AppendKeyIndexes(indexes, args)
			_, _ = tc.command.AppendKeyUses(uses, args) // TestKeyUses checks the results.
		}); n != 0 {
			t.Errorf("%s: %v allocations", tc.line, n)
		}
	}
}

func TestKeysOfAnyArgumentsAreInRangeAndConsistent(t *testing.T) {
	words := split(" 0 1 2 3 -1 99999999999 k store storedist streams keys get by limit group count auth2 overflow")
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range everyCommand() {
		for range 300 {
			argc := c.Arity
			if argc < 0 {
				argc = -argc + random.IntN(6)
			}
			args := make([][]byte, argc)
			for i := range args {
				args[i] = words[random.IntN(len(words))]
			}
			checkKeys(t, c, args)
		}
	}
}

func checkKeys(t *testing.T, c *Command, args [][]byte) {
	t.Helper()
	indexes := c.AppendKeyIndexes(nil, args)
	if slices.ContainsFunc(indexes, func(i int) bool { return i < 1 || i >= len(args) }) {
		t.Fatalf("%s %q: keys at %v", c.Name, args, indexes)
	}
	if single := c.SingleKeyIndex(); single != 0 && !slices.Equal(indexes, []int{single}) {
		t.Fatalf("%s %q: keys at %v, but the single key is at %d", c.Name, args, indexes, single)
	}
	uses, err := c.AppendKeyUses(nil, args)
	if err == nil && !slices.EqualFunc(uses, indexes, func(use KeyUse, i int) bool { return use.Index == i }) {
		t.Fatalf("%s %q: uses %v, but keys at %v", c.Name, args, uses, indexes)
	}
}

func TestSingleKeyIndex(t *testing.T) {
	for c, want := range map[*Command]int{
		&Get: 1, &Set: 1, &MemoryUsage: 2,
		&Ping: 0, &Del: 0, &LCS: 0, &Rename: 0, &ZUnion: 0, &XRead: 0, &SortRO: 0, &SPublish: 0,
	} {
		if got := c.SingleKeyIndex(); got != want {
			t.Errorf("%s: got %d, want %d", c.Name, got, want)
		}
	}
}
