package script

import (
	"strings"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/lua"
	"github.com/quoitdb/quoit/internal/resp"
)

// A table may hold itself, or one large value many times over, so a result can be
// far larger than the memory that it takes.
const (
	// MaxResultDepth is where an error takes the place of a nested value.
	MaxResultDepth = 8000
	// MaxResultBytes bounds a result, of which each value counts as valueBytes and its text.
	MaxResultBytes = 1 << 30
	valueBytes     = 64

	// lookBytes is how much of a result is written between two looks at the clock.
	lookBytes = 1 << 18
)

// resultWriter turns a program's result into a reply. It runs no Lua.
type resultWriter struct {
	*sandbox
	w *resp.Writer
	// The next look is due when sizeBytes reaches dueBytes.
	sizeBytes, dueBytes int
	err                 error
}

func (s *sandbox) writeResult(result lua.Value) error {
	if t := result.AsTable(); t != nil {
		if text, ok := t.Get(s.names.err).AsString(); ok {
			return s.errorReply(untilZero(text), t)
		}
	}
	r := resultWriter{sandbox: s, w: s.run.call.Reply, dueBytes: lookBytes}
	r.write(result, 0)
	return r.err
}

// spend reports whether the writing should go on to size more bytes.
func (r *resultWriter) spend(sizeBytes int) bool {
	if r.sizeBytes += sizeBytes; r.sizeBytes >= r.dueBytes && r.err == nil {
		r.dueBytes = min(r.sizeBytes+lookBytes, MaxResultBytes)
		if r.sizeBytes >= MaxResultBytes {
			r.err = command.Error("ERR the script's result is too large")
		} else if r.mustStop() {
			r.err = errKilled
		}
	}
	return r.err == nil
}

// text returns the string that v is, unless it is none or does not fit.
func (r *resultWriter) text(v lua.Value) (string, bool) {
	text, ok := v.AsString()
	return text, ok && r.spend(len(text))
}

func (r *resultWriter) write(v lua.Value, depth int) {
	if !r.spend(valueBytes) {
		return
	}
	switch kind := v.Type(); {
	case depth == MaxResultDepth:
		r.w.Error("ERR reached lua stack limit")
	case kind == lua.TypeString:
		if text, ok := r.text(v); ok {
			r.w.BulkString(text)
		}
	case kind == lua.TypeNumber:
		n, _ := v.AsNumber()
		r.w.Int64(lua.ToInteger(n))
	case kind == lua.TypeBoolean && r.reply.RESP3:
		r.w.Bool(v.Truthy())
	case kind == lua.TypeBoolean && v.Truthy():
		r.w.Int(1)
	case kind != lua.TypeTable:
		r.w.Null()
	case !r.writeScalar(v.AsTable()):
		r.writeAggregate(v.AsTable(), depth+1)
	}
}

// writeScalar writes a table whose fields make it stand for a single value, or reports false.
func (r *resultWriter) writeScalar(t *lua.Table) bool {
	if text, ok := r.text(t.Get(r.names.err)); ok {
		r.w.Error(strings.TrimRight(untilZero(text), "\r\n"))
	} else if text, ok := r.text(t.Get(r.names.ok)); ok {
		r.w.Status(untilZero(text))
	} else if n, ok := t.Get(r.names.double).AsNumber(); ok {
		r.w.Double(n)
	} else if digits, ok := r.text(t.Get(r.names.bigNumber)); ok {
		r.w.BigNumber(strings.ReplaceAll(strings.ReplaceAll(digits, "\r", " "), "\n", " "))
	} else {
		return r.writeVerbatim(t.Get(r.names.verbatim).AsTable())
	}
	return true
}

func (r *resultWriter) writeVerbatim(t *lua.Table) bool {
	if t == nil {
		return false
	}
	format, hasFormat := t.Get(r.names.format).AsString()
	text, hasText := r.text(t.Get(r.names.text))
	if hasFormat && hasText {
		r.w.VerbatimAs((untilZero(format[:min(len(format), 3)]) + "   ")[:3], text)
	}
	return hasFormat && hasText
}

func (r *resultWriter) writeAggregate(t *lua.Table, depth int) {
	if pairs := t.Get(r.names.pairs).AsTable(); pairs != nil {
		r.w.Map(r.count(pairs))
		r.writeEntries(pairs, true, depth)
		return
	}
	if set := t.Get(r.names.set).AsTable(); set != nil {
		r.w.Set(r.count(set))
		r.writeEntries(set, false, depth)
		return
	}
	length := 0
	for r.spend(1) && !t.GetInt(length+1).IsNil() {
		length++
	}
	r.w.Array(length)
	for i := 1; i <= length && r.err == nil; i++ {
		r.write(t.GetInt(i), depth)
	}
}

// count spends for every position of the table, since walking its empty ones takes time too.
func (r *resultWriter) count(t *lua.Table) (entries int) {
	for position := 0; ; entries++ {
		key, _, next := t.Entry(position)
		if !r.spend(max(next-position, 0)) || key.IsNil() {
			return entries
		}
		position = next
	}
}

func (r *resultWriter) writeEntries(t *lua.Table, withValues bool, depth int) {
	for key, value, next := t.Entry(0); !key.IsNil() && r.err == nil; key, value, next = t.Entry(next) {
		if r.write(key, depth); withValues {
			r.write(value, depth)
		}
	}
}
