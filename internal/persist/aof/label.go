package aof

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
)

// A label says, in the caller's words, what stream the commands after it belong to, so that
// a log which a crash has cut off anywhere still tells how much of that stream it holds.
//
//	#QP:1f40 17 repl-id=...\r\n
//	    |    |  '- the text
//	    |    '---- the size of a SELECT that comes next, and is not the journal's
//	    '--------- the journal's offset here
//
// It takes effect with the journal's first command after it, and lasts to the file's end.
//
// An oath, "#QO:" and a name, says that nothing has been released that is not synced in the
// log. The same with no name withdraws it, and is synced before that stops being true.
const (
	labelPrefix = "#QP:"
	oathPrefix  = "#QO:"

	maxLabelBytes = maxAnnotationBytes - 64
	// staleLabel stands for one of an earlier run, and equals no other.
	staleLabel = "\x00"
)

// label is a text that is to apply from an offset of the journal.
type label struct {
	offset uint64
	text   string
}

// Label describes all that the journal gets from now on. A text that is too long for one
// line counts as none. It does not wait.
func (w *Writer) Label(text string) {
	if len(text) > maxLabelBytes || strings.ContainsAny(text, "\r\n\x00") {
		text = ""
	}
	w.order(func(o *orders) {
		next := label{text: text}
		if o.journal != nil {
			next.offset = o.journal.Offset()
		}
		if last := len(o.labels) - 1; last >= 0 && o.labels[last].offset == next.offset {
			o.labels = o.labels[:last]
		}
		o.labels = append(o.labels, next)
	})
}

// takeLabels takes up those that have been reached, and returns how much of the journal
// comes before the next, if there is one.
func (p *pump) takeLabels() (untilBytes uint64, more bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for o := &p.orders; len(o.labels) > 0; o.labels = o.labels[1:] {
		if next := o.labels[0]; next.offset > p.offset {
			return next.offset - p.offset, true
		}
		p.label = o.labels[0].text
	}
	return 0, false
}

// appendPrelude appends what the file owes before a group's commands.
func (f *incr) appendPrelude(parts [][]byte, text string) [][]byte {
	if text != f.label {
		parts = append(parts, fmt.Appendf(nil, "%s%x %x %s\r\n", labelPrefix, f.written.offset, len(f.selection), text))
	}
	if f.selection != nil {
		parts = append(parts, f.selection)
	}
	return parts
}

// swear makes the live file's oath agree with the policy.
func (p *pump) swear() error {
	var oath string
	if p.policy() == Always {
		oath = p.given.settings.Oath
	}
	if oath == p.live.oath {
		return nil
	}
	if err := p.live.append(group{parts: [][]byte{[]byte(oathPrefix + oath + "\r\n")}}, true); err != nil {
		return err
	}
	if p.live.oath = oath; oath == "" {
		return nil
	}
	return p.prepareSpace() // an oath counts only before zeroed space
}

// Place is how far a log goes in the stream that it was written from.
type Place struct {
	// AtBase says that it has none of the stream after its base.
	AtBase bool
	// Label is that of its last command, or empty if the place is not known. Offset is the
	// journal's after that command, and DB the database that is selected there.
	Label  string
	Offset uint64
	DB     int
}

// locator follows the labels of one file.
type locator struct {
	Place
	// inForce says that the Place's label is this file's. Otherwise next, unless it is nil,
	// takes effect after skipBytes.
	inForce, hasLabels bool
	next               *label
	skipBytes          int64
}

func (l *locator) readLabel(line []byte) {
	words := strings.SplitN(string(bytes.TrimSuffix(line, []byte("\r"))), " ", 3)
	l.inForce, l.hasLabels, l.next = false, true, nil
	if len(words) < 3 {
		return
	}
	offset, offsetErr := strconv.ParseUint(words[0], 16, 62)
	skipBytes, skipErr := strconv.ParseUint(words[1], 16, 62)
	if offsetErr == nil && skipErr == nil {
		l.next, l.skipBytes = &label{offset, words[2]}, int64(skipBytes)
	}
}

// count is told of whole transactions, whether Quoit logged them, and what they leave selected.
func (l *locator) count(sizeBytes int64, ours bool, db int) {
	switch {
	case sizeBytes == 0:
	case ours && l.inForce:
		l.Offset, l.DB = l.Offset+uint64(sizeBytes), db
	case !ours || l.next == nil:
		l.Place, l.inForce, l.next = Place{}, false, nil
	case sizeBytes <= l.skipBytes:
		l.skipBytes -= sizeBytes
	default:
		l.Place, l.inForce = Place{Label: l.next.text, Offset: l.next.offset + uint64(sizeBytes-l.skipBytes), DB: db}, true
	}
}
