package rdb

import (
	"bytes"
	"encoding/binary"
	"math"
)

// A listpack's numbers are little-endian, but for those that start in a tag:
//
//	| size 4 | count 2 | element, back link | ... | 0xff |
//
//	0xxxxxxx                  an integer of 7 bits
//	10nnnnnn bytes...         a string
//	110xxxxx xxxxxxxx         a signed integer of 13 bits
//	1110nnnn nnnnnnnn bytes...
//	0xf0 length 4 bytes...
//	0xf1 to 0xf4              a signed integer of 2, 3, 4 or 8 bytes follows
const (
	listpackHeaderBytes = 6
	listpackString6     = 0x80
	listpackInt13       = 0xc0
	listpackString12    = 0xe0
	listpackString32    = 0xf0
	listpackInt16       = 0xf1
	listpackInt32       = 0xf3
	listpackInt64       = 0xf4
)

func openListpack(r *row) {
	r.cut = cutListpack
	sizeBytes := uint64(len(r.data))
	r.require(r.unsigned(4) == sizeBytes)
	r.promise(r.unsigned(2))
	r.dropEndMark()
}

func cutListpack(r *row) (e element) {
	before := len(r.data)
	// Most elements are short strings, whose back link is one byte.
	if data := r.data; before > 0 && data[0]&listpackInt13 == listpackString6 {
		if end := 1 + int(data[0]-listpackString6); end < before && int(data[end]) == end {
			r.data = data[end+1:]
			return element{text: data[1:end]}
		}
	}
	switch tag := r.unsigned(1); {
	case tag < listpackString6:
		e = integerElement(int64(tag))
	case tag < listpackInt13:
		e.text = r.take(tag - listpackString6)
	case tag < listpackString12:
		e = integerElement(int64(int16((tag<<8|r.unsigned(1))<<3) >> 3))
	case tag < listpackString32:
		e.text = r.take((tag-listpackString12)<<8 | r.unsigned(1))
	case tag == listpackString32:
		e.text = r.take(r.unsigned(4))
	case tag <= listpackInt32:
		e = integerElement(r.signed(tag - listpackInt16 + 2))
	default:
		r.require(tag == listpackInt64)
		e = integerElement(r.signed(8))
	}
	if sizeBytes := before - len(r.data); sizeBytes < 0x7f {
		r.require(r.unsigned(1) == uint64(sizeBytes))
		return e
	}
	var room [binary.MaxVarintLen64]byte
	link := appendBackLink(room[:0], before-len(r.data))
	// Older servers put a zero before a link that is all ones.
	if len(link) > 1 && link[0] == 0x7f && len(r.data) > 0 && r.data[0] == 0 {
		r.take(1)
		link[0] |= 0x80
	}
	r.require(bytes.Equal(r.take(uint64(len(link))), link))
	return e
}

// appendBackLink appends an element's size, 7 bits a byte and big-endian, with the
// top bit set in all bytes but the first.
func appendBackLink(dst []byte, sizeBytes int) []byte {
	shift := 0
	for sizeBytes>>(shift+7) > 0 {
		shift += 7
	}
	dst = append(dst, byte(sizeBytes>>shift))
	for shift -= 7; shift >= 0; shift -= 7 {
		dst = append(dst, byte(sizeBytes>>shift)|0x80)
	}
	return dst
}

// listpackWriter collects elements for a listpack.
type listpackWriter struct {
	elements []byte
	count    int
}

func (w *listpackWriter) reset() { w.elements, w.count = w.elements[:0], 0 }

func (w *listpackWriter) integer(n int64) {
	out := w.elements
	switch {
	case uint64(n) < 1<<7:
		out = append(out, byte(n))
	case -1<<12 <= n && n < 1<<12:
		out = append(out, listpackInt13|byte(n>>8)&0x1f, byte(n))
	case n == int64(int32(n)):
		out = binary.LittleEndian.AppendUint32(append(out, listpackInt32), uint32(n))
	default:
		out = binary.LittleEndian.AppendUint64(append(out, listpackInt64), uint64(n))
	}
	w.link(out)
}

func (w *listpackWriter) text(s []byte) {
	out := w.elements
	switch n := len(s); {
	case n < 1<<6:
		out = append(out, listpackString6|byte(n))
	case n < 1<<12:
		out = append(out, listpackString12|byte(n>>8), byte(n))
	default:
		out = binary.LittleEndian.AppendUint32(append(out, listpackString32), uint32(n))
	}
	w.link(append(out, s...))
}

// link ends the one element by which out is longer than what was collected.
func (w *listpackWriter) link(out []byte) {
	w.elements = appendBackLink(out, len(out)-len(w.elements))
	w.count++
}

// appendListpack appends a listpack of one writer's elements and then another's.
func appendListpack(dst []byte, head, tail *listpackWriter) []byte {
	sizeBytes := listpackHeaderBytes + len(head.elements) + len(tail.elements) + 1
	dst = binary.LittleEndian.AppendUint32(dst, uint32(sizeBytes))
	dst = binary.LittleEndian.AppendUint16(dst, uint16(min(head.count+tail.count, math.MaxUint16)))
	return append(append(append(dst, head.elements...), tail.elements...), endMark)
}
