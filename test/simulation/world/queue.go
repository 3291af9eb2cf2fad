package world

import "time"

type event struct {
	at    time.Duration
	order uint64
	on    *Thread // nil for the world's own
	do    func()
}

func (e *event) before(other *event) bool {
	return e.at < other.at || e.at == other.at && e.order < other.order
}

// queue is a binary heap. container/heap would allocate for each event.
type queue []event

func (q *queue) push(e event) {
	*q = append(*q, e)
	heap, at := *q, len(*q)-1
	for ; at > 0 && e.before(&heap[(at-1)/2]); at = (at - 1) / 2 {
		heap[at] = heap[(at-1)/2]
	}
	heap[at] = e
}

func (q *queue) pop() event {
	heap, size := *q, len(*q)-1
	first, last, at := heap[0], heap[size], 0
	for child := 1; child < size; at, child = child, 2*child+1 {
		if child+1 < size && heap[child+1].before(&heap[child]) {
			child++
		}
		if last.before(&heap[child]) {
			break
		}
		heap[at] = heap[child]
	}
	heap[at], *q = last, heap[:size]
	return first
}
