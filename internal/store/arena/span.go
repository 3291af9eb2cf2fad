package arena

import (
	"sync/atomic"
	"unsafe"
)

// header is the start of every mapping.
type header struct {
	// loneBytes is the size of the mapping's one block, or 0 in a region.
	loneBytes int
	spans     [regionPages]span
}

// span describes a run of pages. Only the record of its first page is filled
// in; the others just point back to it. Its heap's mutex guards it, except that
// back, class and heap never change while it has a live block.
type span struct {
	prev, next Ref // neighbours in a spanList
	freed      Ref // the last block freed, which holds the one before
	// draining is set while a compaction wants the span emptied.
	draining atomic.Bool
	cut      uint16 // blocks handed out at least once
	used     uint16
	back     uint16
	class    uint16
	heap     uint16
}

func headerOf(r Ref) *header { return As[header](r &^ (regionBytes - 1)) }

func pageOf(r Ref) int { return int(r % regionBytes / pageBytes) }

func spanOf(r Ref) *span {
	spans, page := &headerOf(r).spans, pageOf(r)
	return &spans[page-int(spans[page].back)]
}

// start returns the address of the span's first block.
func (s *span) start() Ref {
	self := AddressOf(s)
	page := (self - AddressOf(&headerOf(self).spans[0])) / Ref(unsafe.Sizeof(*s))
	return self&^(regionBytes-1) + page*pageBytes
}

// Size returns the size of a live block.
func Size(r Ref) int {
	if size := headerOf(r).loneBytes; size != 0 {
		return size
	}
	return classes[spanOf(r).class].blockBytes
}

// spanList is a doubly linked list of spans, known by its first.
type spanList struct{ head Ref }

func (l *spanList) first() *span { return As[span](l.head) }

func (l *spanList) push(s *span) {
	s.prev, s.next = 0, l.head
	if l.head != 0 {
		l.first().prev = AddressOf(s)
	}
	l.head = AddressOf(s)
}

func (l *spanList) remove(s *span) {
	if s.prev != 0 {
		As[span](s.prev).next = s.next
	} else {
		l.head = s.next
	}
	if s.next != 0 {
		As[span](s.next).prev = s.prev
	}
}
