package pattern

import (
	"math/bits"
	"strings"
)

// failed is the subject offset returned by a step that does not match.
const failed = -1

// A choice is a quantified item that can still match another number of times.
//
// A pattern has no alternatives, so its captures open and close in the same order on every path. Going
// back to a choice therefore only has to restore which of them were open.
type choice struct {
	item, next int    // the item is text[item:next-1], and its quantifier text[next-1]
	at         int    // where in the subject the item's present run ends
	shortest   int    // the least that at may become, for a greedy item
	opened     int    // Matcher.opened at the item
	open       uint32 // a bit for each capture then unfinished
}

// A cursor is how far an attempt has come.
type cursor struct {
	text, subject string
	item          int    // offset in text
	open          uint32 // a bit for each unfinished capture
}

// attempt matches text at subject[at:], and returns where the match ends, or failed.
func (m *Matcher) attempt(text, subject string, at int) int {
	m.opened, m.choices = 0, m.choices[:0]
	c := cursor{text: text, subject: subject}
	for c.item < len(text) {
		m.count(1)
		at = m.step(&c, at)
		for at == failed && len(m.choices) > 0 {
			at = m.retry(&c)
		}
		if at == failed || m.err != nil {
			return failed
		}
	}
	return at
}

func (m *Matcher) fail(err error) int {
	if m.err == nil {
		m.err = err
	}
	m.choices = m.choices[:0]
	return failed
}

// step matches the next element of the pattern at subject[at:], and returns the offset after it.
func (m *Matcher) step(c *cursor, at int) int {
	rest := c.text[c.item:]
	switch {
	case rest[0] == '(':
		return m.openCapture(c, at)
	case rest[0] == ')':
		return m.closeCapture(c, at)
	case rest == "$":
		c.item++
		if at < len(c.subject) {
			return failed
		}
		return at
	case rest[0] != '%' || len(rest) == 1:
	case rest[1] == 'b':
		return m.balanced(c, at)
	case rest[1] == 'f':
		return m.frontier(c, at)
	case isDigit(rest[1]):
		return m.backReference(c, at)
	}
	return m.repeat(c, at)
}

// repeat matches a single-byte item and its quantifier, if it has one.
func (m *Matcher) repeat(c *cursor, at int) int {
	start := c.item
	end, err := itemEnd(c.text, start)
	if err != nil {
		return m.fail(err)
	}
	item := c.text[start:end]
	if end == len(c.text) || !isQuantifier(c.text[end]) {
		c.item = end
		return m.one(item, c.subject, at)
	}
	c.item = end + 1
	shortest, quantifier := at, c.text[end]
	switch quantifier {
	case '?':
		at = max(at, m.one(item, c.subject, at))
	case '*':
		at = m.longest(item, c.subject, at)
	case '+':
		shortest++
		at = m.longest(item, c.subject, at)
	}
	switch {
	case at < shortest:
		return failed
	case at == shortest && quantifier != '-':
		return at
	case len(m.choices) == MaxChoices:
		return m.fail(ErrTooComplex)
	}
	m.choices = append(m.choices, choice{start, c.item, at, shortest, m.opened, c.open})
	return at
}

func (m *Matcher) one(item, subject string, at int) int {
	m.unreported += len(item) / 4 // A long set is slow to search.
	if at < len(subject) && accepts(item, subject[at]) {
		return at + 1
	}
	return failed
}

// longest returns the end of the run of item at subject[at:].
func (m *Matcher) longest(item, subject string, at int) int {
	if item == "." {
		return len(subject)
	}
	for m.err == nil && m.one(item, subject, at) != failed {
		m.count(1)
		at++
	}
	return at
}

// retry moves the latest choice on by one byte and returns to it, or drops it if it has run out.
func (m *Matcher) retry(c *cursor) int {
	last := &m.choices[len(m.choices)-1]
	if c.text[last.next-1] == '-' {
		last.at = m.one(c.text[last.item:last.next-1], c.subject, last.at)
	} else {
		last.at--
	}
	if last.at < last.shortest {
		m.choices = m.choices[:len(m.choices)-1]
		return failed
	}
	for i, reopened := 0, last.open&^c.open; reopened != 0; i, reopened = i+1, reopened>>1 {
		if reopened&1 != 0 {
			m.captures[i].end = unfinished
		}
	}
	c.item, c.open, m.opened = last.next, last.open, last.opened
	return last.at
}

func (m *Matcher) openCapture(c *cursor, at int) int {
	if m.opened == MaxCaptures {
		return m.fail(ErrTooManyCaptures)
	}
	if strings.HasPrefix(c.text[c.item:], "()") {
		m.captures[m.opened] = span{at, position}
		c.item += 2
	} else {
		m.captures[m.opened] = span{at, unfinished}
		c.open |= 1 << m.opened
		c.item++
	}
	m.opened++
	return at
}

func (m *Matcher) closeCapture(c *cursor, at int) int {
	if c.open == 0 {
		return m.fail(ErrUnopenedCapture)
	}
	innermost := bits.Len32(c.open) - 1
	m.captures[innermost].end = at
	c.open &^= 1 << innermost
	c.item++
	return at
}

// balanced matches %bxy.
func (m *Matcher) balanced(c *cursor, at int) int {
	if c.item += len("%bxy"); c.item > len(c.text) {
		return m.fail(ErrUnbalanced)
	}
	left, right := c.text[c.item-2], c.text[c.item-1]
	if at == len(c.subject) || c.subject[at] != left {
		return failed
	}
	depth := 1
	for at++; at < len(c.subject) && m.err == nil; at++ {
		m.count(1)
		switch c.subject[at] {
		case right:
			if depth--; depth == 0 {
				return at + 1
			}
		case left:
			depth++
		}
	}
	return failed
}

// frontier matches %f[set]. The subject is taken to have a zero byte at each end.
func (m *Matcher) frontier(c *cursor, at int) int {
	start := c.item + len("%f")
	if start == len(c.text) || c.text[start] != '[' {
		return m.fail(ErrFrontier)
	}
	end, err := itemEnd(c.text, start)
	if err != nil {
		return m.fail(err)
	}
	c.item = end
	m.count((end - start) / 2)
	var before, after byte
	if at > 0 {
		before = c.subject[at-1]
	}
	if at < len(c.subject) {
		after = c.subject[at]
	}
	if set := c.text[start:end]; inSet(set, before) || !inSet(set, after) {
		return failed
	}
	return at
}

// backReference matches %1 to %9.
func (m *Matcher) backReference(c *cursor, at int) int {
	i := int(c.text[c.item+1]) - '1'
	if i < 0 || i >= m.opened || m.captures[i].end == unfinished {
		return m.fail(ErrCaptureIndex)
	}
	c.item += 2
	if m.captures[i].end == position {
		return failed
	}
	text := c.subject[m.captures[i].start:m.captures[i].end]
	m.count(len(text) / bytesPerStep)
	if !strings.HasPrefix(c.subject[at:], text) {
		return failed
	}
	return at + len(text)
}
