package geo

import (
	"math"
	"sync"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/commands/geo/earth"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/zset"
)

const (
	// splitAbove is the number of members at which searching the set for the
	// two halves of a block costs less than walking the gap between them.
	splitAbove = 48
	// keptMatches is the most that a finder keeps room for between searches.
	keptMatches = 1 << 14
)

// match is a member inside the area. Its name is borrowed from the set.
type match struct {
	member        []byte
	score, meters float64
}

// finder runs one query. It is pooled for the sake of its slices.
type finder struct {
	query
	area  earth.Area
	limit int
	// matches are in the order found, and ranking points to those to return.
	matches []match
	ranking []ranked
}

func search(finders *sync.Pool, syntax form) command.Handler {
	return func(c *command.Call) error {
		f := finders.Get().(*finder)
		f.form = syntax
		err := f.run(c)
		if cap(f.matches) <= keptMatches {
			clear(f.matches)
			*f = finder{matches: f.matches[:0], ranking: f.ranking[:0]}
			finders.Put(f)
		}
		return err
	}
}

func (f *finder) run(c *command.Call) error {
	if err := f.parse(c); err != nil {
		return err
	}
	if f.source.Len() > 0 {
		f.find()
		f.rank(c.Tx)
	}
	if f.hasDestination {
		f.store(c)
	} else {
		f.reply(c.Tx, c.Reply)
	}
	return nil
}

func (f *finder) find() {
	f.area, f.limit = earth.NewArea(f.center, f.shape), math.MaxInt
	if f.takeAny {
		f.limit = f.count
	}
	for _, block := range f.area.Blocks(make([]earth.Block, 0, 9)) {
		first, end := block.Scores()
		f.findIn(block, f.source.CountBelowScore(first, false), f.source.CountBelowScore(end, false))
	}
}

// findIn collects the matches in a block, whose scores have the ranks from first up to but without end.
func (f *finder) findIn(block earth.Block, first, end int) {
	if first == end || len(f.matches) == f.limit {
		return
	}
	if lower, upper, ok := block.Split(); ok && end-first > splitAbove && !f.source.Packed() && block.HasGaps() {
		_, gapStart := lower.Scores()
		gapEnd, _ := upper.Scores()
		f.findIn(lower, first, f.source.CountBelowScore(gapStart, false))
		f.findIn(upper, f.source.CountBelowScore(gapEnd, false), end)
		return
	}
	for member, score := range f.source.Range(zset.Between(first, end), zset.Ascending) {
		if meters, inside := f.area.Measure(score); inside {
			if f.matches = append(f.matches, match{member, score, meters}); len(f.matches) == f.limit {
				return
			}
		}
	}
}

func (f *finder) rank(tx *store.Tx) {
	for i := range f.matches {
		f.ranking = append(f.ranking, ranked{f.matches[i].meters * float64(f.order), i})
	}
	switch {
	case f.order == unsorted:
	case f.count > 0 && f.count < len(f.ranking):
		sortFirst(f.ranking, f.count, tx.Step)
		f.ranking = f.ranking[:f.count]
	default:
		sortStable(f.ranking, tx.Step)
	}
}

func (f *finder) reply(tx *store.Tx, w *resp.Writer) {
	details := f.details()
	w.Array(len(f.ranking))
	for _, r := range f.ranking {
		m := &f.matches[r.index]
		if details > 0 {
			w.Array(1 + details)
		}
		w.Bulk(m.member)
		if f.withDist {
			writeDistance(w, m.meters/f.shape.UnitMeters)
		}
		if f.withHash {
			w.Int64(int64(m.score))
		}
		if f.withCoord {
			writePoint(w, earth.PointOf(m.score))
		}
		tx.Step()
	}
}

// store builds the result apart, since the destination may be the source.
func (f *finder) store(c *command.Call) {
	result := c.Tx.Scratch(store.ZSet)
	for _, r := range f.ranking {
		m := f.matches[r.index]
		if f.storeDist {
			m.score = earth.ExactMeters(f.center, earth.PointOf(m.score)) / f.shape.UnitMeters
		}
		zset.Of(result).Add(m.member, m.score, 0)
		c.Tx.Step()
	}
	event := store.Event("geosearchstore")
	if f.isRadius() {
		event = "georadiusstore"
	}
	if dst := c.Tx.Overwrite(f.destination, event); result.Exists() {
		result.MoveTo(dst)
	} else {
		dst.Delete()
	}
	c.Reply.Int(len(f.ranking))
}
