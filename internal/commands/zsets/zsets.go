// Package zsets holds the commands on sorted sets.
//
// Every range, whether of ranks, scores or names, is read as an interval and
// turned into a zset.Span, so each thing done to a range is written once.
package zsets

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/zset"
)

// Register adds the commands to a table.
func Register(t *command.Table) {
	t.Add(&spec.ZAdd, add(0)).Member(3)
	t.Add(&spec.ZIncrBy, add(zset.Increment)).Member(3)
	t.Add(&spec.ZRem, remove).Member(2)
	t.Add(&spec.ZCard, card)
	t.Add(&spec.ZScore, score).Member(2)
	t.Add(&spec.ZMScore, scores).Member(2)
	t.Add(&spec.ZRank, rank(zset.Ascending)).Member(2)
	t.Add(&spec.ZRevRank, rank(zset.Descending)).Member(2)
	t.Add(&spec.ZRandMember, randomMembers)
	t.Add(&spec.ZScan, scan)

	t.Add(&spec.ZRange, list(query{free: true}))
	t.Add(&spec.ZRevRange, list(query{direction: zset.Descending}))
	t.Add(&spec.ZRangeByScore, list(query{by: byScore}))
	t.Add(&spec.ZRevRangeByScore, list(query{by: byScore, direction: zset.Descending}))
	t.Add(&spec.ZRangeByLex, list(query{by: byName}))
	t.Add(&spec.ZRevRangeByLex, list(query{by: byName, direction: zset.Descending}))
	t.Add(&spec.ZRangeStore, storeRange)
	t.Add(&spec.ZCount, countRange(byScore))
	t.Add(&spec.ZLexCount, countRange(byName))
	t.Add(&spec.ZRemRangeByRank, removeRange(byRank, "zremrangebyrank"))
	t.Add(&spec.ZRemRangeByScore, removeRange(byScore, "zremrangebyscore"))
	t.Add(&spec.ZRemRangeByLex, removeRange(byName, "zremrangebylex"))

	lowest := end{zset.Ascending, "zpopmin", []byte("ZPOPMIN")}
	highest := end{zset.Descending, "zpopmax", []byte("ZPOPMAX")}
	t.Add(&spec.ZPopMin, lowest.pop)
	t.Add(&spec.ZPopMax, highest.pop)
	t.Add(&spec.BZPopMin, lowest.blockingPop)
	t.Add(&spec.BZPopMax, highest.blockingPop)
	t.Add(&spec.ZMPop, ends{lowest, highest}.multiPop)
	t.Add(&spec.BZMPop, ends{lowest, highest}.blockingMultiPop)

	t.Add(&spec.ZUnion, operation{name: "zunion", combine: union, weighs: true}.list)
	t.Add(&spec.ZInter, operation{name: "zinter", combine: intersection, weighs: true}.list)
	t.Add(&spec.ZDiff, operation{name: "zdiff", combine: difference}.list)
	t.Add(&spec.ZUnionStore, operation{name: "zunionstore", combine: union, weighs: true}.store)
	t.Add(&spec.ZInterStore, operation{name: "zinterstore", combine: intersection, weighs: true}.store)
	t.Add(&spec.ZDiffStore, operation{name: "zdiffstore", combine: difference}.store)
	t.Add(&spec.ZInterCard, countIntersection)
}

func read(c *command.Call, key []byte) (zset.ZSet, error) {
	e, err := c.Tx.Read(key, store.ZSet)
	return zset.Of(e), err
}

func write(c *command.Call, key []byte, event store.Event) (zset.ZSet, error) {
	e, err := c.Tx.Write(key, store.ZSet, event)
	return zset.Of(e), err
}

// beginMembers starts a reply of count members, each written by writeMember.
func beginMembers(w *resp.Writer, count int, withScores bool) {
	if withScores {
		w.Pairs(count)
	} else {
		w.Array(count)
	}
}

func writeMember(w *resp.Writer, member []byte, score float64, withScore bool) {
	if !withScore {
		w.Bulk(member)
		return
	}
	w.Pair()
	w.Bulk(member)
	w.Double(score)
}

// storeResult replaces the key in the first argument with the set that build
// makes, which may read that key. It replies with the number of members.
func storeResult(c *command.Call, event store.Event, build func(zset.ZSet)) {
	result := c.Tx.Scratch(store.ZSet)
	build(zset.Of(result))
	c.Reply.Int(zset.Of(result).Len())
	if destination := c.Tx.Overwrite(c.Args[1], event); result.Exists() {
		result.MoveTo(destination)
	} else {
		destination.Delete()
	}
}
