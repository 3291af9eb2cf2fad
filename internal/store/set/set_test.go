package set_test

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/dict"
	"github.com/quoitdb/quoit/internal/store/dict/dicttest"
	"github.com/quoitdb/quoit/internal/store/set"
	"github.com/quoitdb/quoit/internal/store/storetest"
)

type members = set.Set

// valueless shows a set as a hash whose values are empty.
type valueless struct{ members }

func (v valueless) Get(member []byte) ([]byte, bool) { return nil, v.Has(member) }
func (v valueless) Set(member, _ []byte) bool        { return v.Add(member) }

func (v valueless) At(p dict.Position) (_, _ []byte) { return v.members.At(p, new(set.Digits)), nil }

func (v valueless) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(_, _ []byte) bool) {
		v.members.All()(func(member []byte) bool { return yield(member, nil) })
	}
}

func (v valueless) Scan(cursor uint64, count int, visit func(_, _ []byte)) uint64 {
	return v.members.Scan(cursor, count, func(member []byte) { visit(member, nil) })
}

func subject(name func(n int) string) dicttest.Subject {
	return dicttest.Subject{
		Kind:  store.Set,
		Of:    func(e *store.Entry) dicttest.Collection { return valueless{set.Of(e)} },
		Name:  name,
		Value: func(*rand.Rand) string { return "" },
	}
}

// integer has every width and both signs.
func integer(n int) string { return strconv.Itoa(n << (n % 7 * n % 50) * (1 - n%2*2)) }

func mostlyInteger(n int) string {
	if n%60 == 9 {
		return "0" + strconv.Itoa(n)
	}
	return integer(n)
}

func word(n int) string     { return strings.TrimSuffix(fmt.Sprint(strings.Repeat("m", n%40), n), "0") }
func longWord(n int) string { return fmt.Sprint(strings.Repeat("m", n*37%300), n) }

func TestIntegers(t *testing.T)       { subject(integer).Model(t) }
func TestMostlyIntegers(t *testing.T) { subject(mostlyInteger).Model(t) }
func TestWords(t *testing.T)          { subject(word).Model(t) }
func TestLongWords(t *testing.T)      { subject(longWord).Model(t) }
func TestCompaction(t *testing.T)     { subject(longWord).Compaction(t) }
func TestAllocations(t *testing.T)    { subject(integer).Allocations(t) }

func TestOrderAndEncoding(t *testing.T) {
	ks, tx := storetest.New(t)
	ks.SetLimits(store.Limits{SetEntries: 4, SetValueBytes: 3, IntSetEntries: 6})
	for _, test := range []struct{ added, encoding, order string }{
		{"3 -200 1 70000 9223372036854775807 -9223372036854775808", "intset", "-9223372036854775808 -200 1 3 70000 9223372036854775807"},
		{"3 1 b 2", "listpack", "1 3 b 2"},
		{"b 3 1", "listpack", "b 3 1"},
		{"2 01", "listpack", "2 01"},
		{"1 2 3 4 5 6 7", "hashtable", ""},
		{"1 2 3 4 a", "hashtable", ""},
		{"a b c d e", "hashtable", ""},
		{"1000 a", "hashtable", ""},
		{"long", "hashtable", ""},
	} {
		s := set.Of(tx.Scratch(store.Set))
		for member := range strings.FieldsSeq(test.added) {
			s.Add([]byte(member))
		}
		var got []string
		for member := range s.All() {
			got = append(got, string(member))
		}
		if s.Encoding() != test.encoding || test.order != "" && strings.Join(got, " ") != test.order {
			t.Errorf("%s gives the %s %v; want the %s %s", test.added, s.Encoding(), got, test.encoding, test.order)
		}
	}
}

func TestRemovingAtRandomReachesEveryMember(t *testing.T) {
	_, tx := storetest.New(t)
	for _, name := range []func(int) string{strconv.Itoa, longWord} {
		for _, size := range []int{1, 20, 3000} {
			e := tx.Scratch(store.Set)
			s := set.Of(e)
			for n := range size {
				s.Add([]byte(name(n)))
			}
			for left := size - 1; left >= 0; left-- {
				position := s.Random()
				member := string(s.At(position, new(set.Digits)))
				if s.RemoveAt(position); s.Has([]byte(member)) || s.Len() != left || e.Exists() != (left > 0) {
					t.Fatalf("removing %q leaves %d members; want %d without it", member, s.Len(), left)
				}
			}
		}
	}
}
