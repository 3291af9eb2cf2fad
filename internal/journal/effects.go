package journal

import (
	"strconv"

	"github.com/quoitdb/quoit/internal/resp"
)

// keptEffectBytes is the size past which a buffer that one transaction swelled is dropped.
const keptEffectBytes = 1 << 20

// Effects gathers the commands that repeat one transaction's changes.
type Effects struct {
	commands        []byte
	count, messages int
	firstDB, lastDB int
}

// Empty reports whether there is nothing to append.
func (e *Effects) Empty() bool { return e.count == 0 }

// Add copies a command that is to run in the given database.
func (e *Effects) Add(db int, args ...[]byte) {
	if e.count == 0 {
		e.firstDB = db
	} else if db != e.lastDB {
		e.commands = appendSelect(e.commands, db)
	}
	e.commands = resp.AppendCommand(e.commands, args...)
	e.count++
	e.lastDB = db
}

// AddMessage is Add for a command that changes no data.
func (e *Effects) AddMessage(db int, args ...[]byte) {
	e.Add(db, args...)
	e.messages++
}

// HasChanges reports whether there is more than messages.
func (e *Effects) HasChanges() bool { return e.count > e.messages }

func (e *Effects) reset() {
	if e.commands, e.count, e.messages = e.commands[:0], 0, 0; cap(e.commands) > keptEffectBytes {
		e.commands = nil
	}
}

func appendSelect(dst []byte, db int) []byte {
	var digits [20]byte
	return resp.AppendCommand(dst, []byte("SELECT"), strconv.AppendInt(digits[:0], int64(db), 10))
}
