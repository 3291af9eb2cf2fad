package rdb

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/hash"
	"github.com/quoitdb/quoit/internal/store/list"
	"github.com/quoitdb/quoit/internal/store/set"
	"github.com/quoitdb/quoit/internal/store/stream"
	"github.com/quoitdb/quoit/internal/store/zset"
)

// FormOf returns the oldest and simplest form that holds an existing key's value.
func (c Codec) FormOf(e *store.Entry) Form {
	switch e.Kind() {
	case store.List:
		return Form{typeList, versionDump}
	case store.Set:
		return Form{typeSet, versionDump}
	case store.ZSet:
		return Form{typeZSetText, versionDump}
	case store.Hash:
		if e.HasTimedFields() {
			return Form{typeTimedHash, versionTimedHash}
		}
		return Form{typeHash, versionDump}
	case store.Stream:
		return c.streamForm(stream.Of(e))
	default:
		return Form{typeString, versionDump}
	}
}

// AppendValue appends a key's value, without the type byte, in the type that FormOf
// gave. It changes nothing, and includes fields that have expired but are still stored.
func AppendValue(dst []byte, e *store.Entry, t Type) []byte {
	switch e.Kind() {
	case store.List:
		l := list.Of(e)
		dst = appendCount(dst, l.Len())
		for element := range l.All() {
			dst = appendBytes(dst, element)
			e.Tx().Step()
		}
	case store.Set:
		s := set.Of(e)
		dst = appendCount(dst, s.Len())
		for member := range s.All() {
			dst = appendBytes(dst, member)
		}
	case store.ZSet:
		z := zset.Of(e)
		dst = appendCount(dst, z.Len())
		for member, score := range z.All() {
			dst = appendScore(appendBytes(dst, member), score)
		}
	case store.Hash:
		dst = appendHash(dst, hash.Of(e), t == typeTimedHash)
	case store.Stream:
		dst = appendStream(dst, e.Tx(), stream.Of(e), t)
	default:
		dst = appendBytes(dst, e.Bytes())
	}
	return dst
}

func appendCount(dst []byte, n int) []byte { return AppendLength(dst, uint64(n)) }

func appendBytes(dst, s []byte) []byte { return append(appendCount(dst, len(s)), s...) }

func appendTime(dst []byte, unixMs int64) []byte {
	return binary.LittleEndian.AppendUint64(dst, uint64(unixMs))
}

func appendScore(dst []byte, score float64) []byte {
	switch {
	case math.IsInf(score, 1):
		return append(dst, scoreInfinity)
	case math.IsInf(score, -1):
		return append(dst, scoreMinusInfinity)
	}
	at := len(dst)
	dst = strconv.AppendFloat(append(dst, 0), score, 'g', -1, 64)
	dst[at] = byte(len(dst) - at - 1)
	return dst
}

func appendHash(dst []byte, h hash.Hash, timed bool) []byte {
	var count int
	var earliestMs int64
	if timed {
		for field := range h.Stored() {
			if count++; field.DeadlineMs != 0 && (earliestMs == 0 || field.DeadlineMs < earliestMs) {
				earliestMs = field.DeadlineMs
			}
		}
		dst = appendTime(dst, earliestMs)
	} else {
		count = h.Len()
	}
	dst = appendCount(dst, count)
	for field := range h.Stored() {
		if timed {
			dst = AppendLength(dst, uint64(max(0, 1+field.DeadlineMs-earliestMs)))
		}
		dst = appendBytes(appendBytes(dst, field.Name), field.Value)
	}
	return dst
}
