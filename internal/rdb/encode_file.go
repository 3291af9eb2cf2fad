package rdb

import (
	"encoding/binary"
	"fmt"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/stream"
)

const (
	// oldestFileVersion is the first that has every opcode that is written.
	oldestFileVersion = 9
	versionFunctions  = 10
)

// FileVersion returns the oldest version of a dump that holds some databases.
func (c Codec) FileVersion(contents []store.DatabaseCut, hasFunctions bool) int {
	version := uint16(oldestFileVersion)
	if hasFunctions {
		version = versionFunctions
	}
	for _, db := range contents {
		if db.WithTimedFields > 0 {
			version = max(version, versionTimedHash)
		}
		for grade, streams := range db.Tally {
			if streams > 0 {
				version = max(version, c.gradeForm(stream.Grade(grade)).Version)
			}
		}
	}
	return int(version)
}

// FileType returns the type in which a dump holds an existing key's value.
func (c Codec) FileType(e *store.Entry) Type {
	switch e.Kind() {
	case store.String:
		return typeString
	case store.ZSet:
		return typeZSetBinary
	case store.Stream:
		return c.gradeForm(stream.Of(e).Grade()).Type
	default:
		return c.FormOf(e).Type
	}
}

// AppendFileHeader appends what a dump starts with.
func AppendFileHeader(dst []byte, version int, facts []Aux) []byte {
	dst = fmt.Appendf(dst, "REDIS%04d", version)
	for _, fact := range facts {
		dst = AppendString(AppendString(append(dst, OpAux), fact.Name), fact.Value)
	}
	return dst
}

// AppendDatabaseHeader appends what a database's keys follow.
func AppendDatabaseHeader(dst []byte, db store.DatabaseCut) []byte {
	dst = appendCount(append(dst, OpSelect), db.ID)
	return appendCount(appendCount(append(dst, OpResize), db.Keys), db.Timed)
}

// AppendKey appends all of an existing key that precedes its value. That includes
// how recently or how often it was used, if withUsage is set.
func (enc Encoder) AppendKey(dst []byte, e *store.Entry, t Type, withUsage bool) []byte {
	if deadlineMs := e.DeadlineMs(); deadlineMs != 0 {
		dst = binary.LittleEndian.AppendUint64(append(dst, OpDeadlineMs), uint64(deadlineMs))
	}
	switch {
	case !withUsage:
	case e.Tx().Usage() == store.Frequency:
		dst = append(dst, OpFrequency, byte(e.Frequency()))
	default:
		dst = appendCount(append(dst, OpIdle), e.IdleSeconds())
	}
	return enc.AppendBytes(append(dst, byte(t)), e.Name())
}
