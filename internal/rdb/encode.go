package rdb

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/dict"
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

// Encoder writes values.
type Encoder struct {
	// Compress has strings written in LZF where that is shorter.
	Compress bool
}

// AppendValue is an Encoder's, with nothing compressed.
func AppendValue(dst []byte, e *store.Entry, t Type) []byte { return Encoder{}.AppendValue(dst, e, t) }

// AppendValue appends a key's value, without the type byte, in the type that FormOf or
// FileType gave. It changes nothing, and includes fields that have expired but are still stored.
func (enc Encoder) AppendValue(dst []byte, e *store.Entry, t Type) []byte {
	if t == typeString {
		return enc.AppendBytes(dst, e.Bytes())
	}
	return enc.appendCollection(dst, e, t)
}

func (enc Encoder) appendCollection(dst []byte, e *store.Entry, t Type) []byte {
	switch e.Kind() {
	case store.List:
		l := list.Of(e)
		dst = appendCount(dst, l.Len())
		for element := range l.All() {
			dst = enc.AppendBytes(dst, element)
		}
	case store.Set:
		s := set.Of(e)
		dst = appendCount(dst, s.Len())
		for member := range s.All() {
			dst = enc.AppendBytes(dst, member)
		}
	case store.ZSet:
		z := zset.Of(e)
		dst = appendCount(dst, z.Len())
		for member, score := range z.All() {
			dst = enc.appendMember(dst, member, score, t)
		}
	case store.Hash:
		dst = enc.appendHash(dst, hash.Of(e), t)
	default:
		dst = enc.appendStream(dst, e.Tx(), stream.Of(e), t)
	}
	return dst
}

// AppendBytes appends a string.
func (enc Encoder) AppendBytes(dst, s []byte) []byte {
	if enc.Compress && len(s) >= minPackedBytes && len(s) <= maxUnpackedBytes {
		return appendPacked(dst, s)
	}
	return appendBytes(dst, s)
}

func appendCount(dst []byte, n int) []byte { return AppendLength(dst, uint64(n)) }

func appendBytes(dst, s []byte) []byte { return append(appendCount(dst, len(s)), s...) }

func appendTime(dst []byte, unixMs int64) []byte {
	return binary.LittleEndian.AppendUint64(dst, uint64(unixMs))
}

func (enc Encoder) appendMember(dst, member []byte, score float64, t Type) []byte {
	switch dst = enc.AppendBytes(dst, member); {
	case t == typeZSetBinary:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(score))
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

func (enc Encoder) appendHash(dst []byte, h hash.Hash, t Type) []byte {
	var earliestMs int64
	if t == typeTimedHash {
		for field := range h.Stored() {
			if field.DeadlineMs != 0 && (earliestMs == 0 || field.DeadlineMs < earliestMs) {
				earliestMs = field.DeadlineMs
			}
		}
	}
	dst = appendHashHead(dst, h, earliestMs, t)
	for field := range h.Stored() {
		dst = enc.appendField(dst, field, earliestMs, t)
	}
	return dst
}

// appendHashHead takes a time that is after 0, and after no field's deadline.
func appendHashHead(dst []byte, h hash.Hash, baseMs int64, t Type) []byte {
	if t == typeTimedHash {
		dst = appendTime(dst, baseMs)
	}
	return appendCount(dst, h.StoredLen())
}

func (enc Encoder) appendField(dst []byte, field dict.Element, baseMs int64, t Type) []byte {
	if t == typeTimedHash {
		dst = AppendLength(dst, uint64(max(0, 1+field.DeadlineMs-baseMs)))
	}
	return enc.AppendBytes(enc.AppendBytes(dst, field.Name), field.Value)
}
