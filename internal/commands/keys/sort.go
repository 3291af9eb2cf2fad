package keys

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"github.com/quoitdb/quoit/internal/acl"
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/number"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/list"
	"github.com/quoitdb/quoit/internal/store/set"
	"github.com/quoitdb/quoit/internal/store/zset"
)

// sorter is one call of SORT or SORT_RO.
type sorter struct {
	tx            *store.Tx
	desc, alpha   bool
	offset, limit int64
	unsorted      bool
	by            *pattern // nil to compare the elements themselves
	gets          []*pattern
	stores        bool
	inScript      bool
	destination   []byte
	// confined is set if the user may not read whatever keys a pattern leads to.
	confined bool
	// home, in cluster mode, is the slot that patterns must keep to.
	home *slot.Range

	// tiesByElement keeps the order of a hash table out of the result.
	tiesByElement bool
	block         []byte // where keep copies to
}

// item is an element with what it is compared by.
type item struct {
	element  []byte
	text     []byte // under ALPHA; nil if BY found nothing
	score    float64
	position int
}

// mayHavePattern errs on the safe side: the star could be in STORE's key.
func mayHavePattern(args [][]byte) bool {
	return slices.ContainsFunc(args[2:], func(arg []byte) bool { return bytes.IndexByte(arg, '*') >= 0 })
}

func sortAndStore(c *command.Call) error { return sortKey(c, true) }
func sortReadOnly(c *command.Call) error { return sortKey(c, false) }

func mayReadAnyKey(c *command.Call, mayStore bool) bool {
	if !c.Client.Restricted() {
		return true
	}
	cmd := &spec.SortRO
	if mayStore {
		cmd = &spec.Sort
	}
	return c.Client.User().Rights().MayReadAnyKey(acl.NewRequest(cmd, c.Args, nil))
}

func sortKey(c *command.Call, mayStore bool) error {
	s := &sorter{tx: c.Tx, limit: -1, inScript: c.InScript}
	s.confined = !mayReadAnyKey(c, mayStore)
	if c.Clustered && !c.Tx.Replaying() {
		id := slot.Of(c.Args[1])
		s.home = &slot.Range{First: id, Last: id}
	}
	if err := s.parse(c.Args[2:], mayStore); err != nil {
		return err
	}
	items, err := s.choose(read(c.Tx, c.Args[1]))
	if err != nil {
		return err
	}
	count := len(items) * len(s.gets)
	if s.stores {
		s.save(items)
		c.Reply.Int(count)
		return nil
	}
	c.Reply.Array(count)
	for value, found := range s.results(items) {
		if c.Reply.BulkOrNull(value, found); c.Reply.Overflowed() {
			break
		}
	}
	return nil
}

func (s *sorter) parse(args [][]byte, mayStore bool) (err error) {
	for len(args) > 0 && err == nil {
		taken := 1
		switch word := args[0]; {
		case command.Is(word, "asc"), command.Is(word, "desc"):
			s.desc = command.Is(word, "desc")
		case command.Is(word, "alpha"):
			s.alpha = true
		case command.Is(word, "limit") && len(args) > 2:
			if s.offset, err = command.Int(args[1]); err == nil {
				s.limit, err = command.Int(args[2])
			}
			taken = 3
		case command.Is(word, "store") && len(args) > 1 && mayStore:
			s.stores, s.destination, taken = true, args[1], 2
		case command.Is(word, "by") && len(args) > 1:
			s.by, taken = parsePattern(args[1]), 2
			s.unsorted = s.unsorted || !s.by.hasStar
			if s.by.hasStar {
				err = s.permit("BY", args[1])
			}
		case command.Is(word, "get") && len(args) > 1:
			s.gets, taken = append(s.gets, parsePattern(args[1])), 2
			err = s.permit("GET", args[1])
		default:
			err = command.ErrSyntax
		}
		args = args[taken:]
	}
	if s.gets == nil {
		s.gets = []*pattern{{isElement: true}}
	}
	return err
}

// permit returns why an option may not follow a pattern, or nil.
func (s *sorter) permit(option string, pattern []byte) error {
	switch {
	case s.home != nil && string(pattern) != "#" && slot.Matching(pattern) != *s.home:
		return command.Errorf("ERR %s option of SORT denied in Cluster mode when keys formed by the pattern may be in different slots.", option)
	case s.confined:
		return command.Errorf("ERR %s option of SORT denied due to insufficient ACL permissions.", option)
	}
	return nil
}

// choose returns the elements that LIMIT selects, in their final order.
func (s *sorter) choose(e *store.Entry) ([]item, error) {
	if !e.Exists() {
		return nil, nil
	}
	if e.Kind() == store.Set && (s.stores || s.inScript) {
		// A replica must store the same list, and a script see it, whatever order the set has.
		s.tiesByElement = true
		if s.unsorted {
			s.unsorted, s.alpha, s.by = false, true, nil
		}
	}
	elements, size, err := elementsOf(e, s.unsorted && s.desc)
	if err != nil {
		return nil, err
	}
	first := int(min(max(s.offset, 0), int64(size)))
	end := size
	if s.limit >= 0 {
		end = first + int(min(s.limit, int64(size-first)))
	}
	if s.unsorted {
		return s.collect(elements, first, end), nil
	}
	items := s.collect(elements, 0, size)
	for i := range items {
		if !s.weigh(&items[i]) {
			return nil, command.Error("ERR One or more scores can't be converted into double")
		}
	}
	slices.SortFunc(items, s.compare)
	return items[first:end], nil
}

// elementsOf walks a collection in its own order. A set has none to reverse.
func elementsOf(e *store.Entry, reverse bool) (elements iter.Seq[[]byte], size int, err error) {
	switch e.Kind() {
	case store.Set:
		return set.Of(e).All(), set.Of(e).Len(), nil
	case store.List:
		if reverse {
			return list.Of(e).From(list.Back), list.Of(e).Len(), nil
		}
		return list.Of(e).All(), list.Of(e).Len(), nil
	case store.ZSet:
		return membersOf(zset.Of(e), reverse), zset.Of(e).Len(), nil
	default:
		return nil, 0, store.ErrWrongType
	}
}

func membersOf(z zset.ZSet, reverse bool) iter.Seq[[]byte] {
	direction := zset.Ascending
	if reverse {
		direction = zset.Descending
	}
	return func(yield func([]byte) bool) {
		for member := range z.Range(zset.Span{Count: z.Len()}, direction) {
			if !yield(member) {
				return
			}
		}
	}
}

// collect copies the elements at the positions from first up to end.
func (s *sorter) collect(elements iter.Seq[[]byte], first, end int) []item {
	items, position := make([]item, 0, end-first), 0
	for element := range elements {
		if position == end {
			break
		}
		if position >= first {
			items = append(items, item{element: s.keep(element), position: position})
		}
		position++
		s.tx.Step()
	}
	return items
}

// keep returns a copy that is never nil. Many copies share one allocation.
func (s *sorter) keep(b []byte) []byte {
	const minBlockBytes, maxBlockBytes = 256, 64 << 10
	if len(b) >= cap(s.block)-len(s.block) {
		s.block = make([]byte, 0, len(b)+min(minBlockBytes+2*cap(s.block), maxBlockBytes))
	}
	s.block = append(s.block, b...)
	return s.block[len(s.block)-len(b):]
}

// weigh finds what an item is compared by, and fails if that is not a number but must be.
func (s *sorter) weigh(it *item) (ok bool) {
	s.tx.Step()
	weight, found := it.element, true
	if s.by != nil {
		weight, found = s.by.lookUp(s.tx, it.element)
	}
	switch {
	case !found:
	case !s.alpha:
		it.score, ok = number.ParseFloat(weight)
		return ok
	case s.by != nil:
		it.text = s.keep(weight)
	default:
		it.text = weight
	}
	return true
}

func (s *sorter) compare(a, b item) int {
	s.tx.Step()
	var order int
	switch {
	case !s.alpha:
		order = cmp.Compare(a.score, b.score)
	case a.text == nil && b.text != nil:
		order = -1
	case a.text != nil && b.text == nil:
		order = 1
	default:
		order = bytes.Compare(a.text, b.text)
	}
	if order == 0 && (!s.alpha || s.tiesByElement) {
		order = bytes.Compare(a.element, b.element)
	}
	if s.desc {
		order = -order
	}
	return cmp.Or(order, a.position-b.position)
}

// results yields what each GET finds for each item, valid until the next.
func (s *sorter) results(items []item) iter.Seq2[[]byte, bool] {
	return func(yield func([]byte, bool) bool) {
		for i := range items {
			for _, get := range s.gets {
				s.tx.Step()
				if !yield(get.lookUp(s.tx, items[i].element)) {
					return
				}
			}
		}
	}
}

// save builds the list apart from its key, which a pattern may still have to read.
func (s *sorter) save(items []item) {
	result := s.tx.Scratch(store.List)
	for value := range s.results(items) {
		list.Of(result).PushBack(value)
	}
	if destination := s.tx.Overwrite(s.destination, "sortstore"); result.Exists() {
		result.MoveTo(destination)
	} else {
		destination.Delete()
	}
}
