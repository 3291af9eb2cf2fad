package arena

import (
	"cmp"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"
)

// pageSet has a bit for each page of a region.
type pageSet [regionPages / 64]uint64

func (s *pageSet) add(first, count int) {
	for page := first; page < first+count; page++ {
		s[page/64] |= 1 << (page % 64)
	}
}

func (s *pageSet) remove(first, count int) {
	for page := first; page < first+count; page++ {
		s[page/64] &^= 1 << (page % 64)
	}
}

func (s *pageSet) len() (count int) {
	for _, word := range s {
		count += bits.OnesCount64(word)
	}
	return count
}

// nextRun returns the first run of members at or after page from. Its count is
// 0 if there is none.
func (s *pageSet) nextRun(from int) (first, count int) {
	first = s.seek(from, 0)
	return first, s.seek(first, ^uint64(0)) - first
}

// seek returns the first page from the given one whose bit, xor flip, is set.
func (s *pageSet) seek(page int, flip uint64) int {
	for ; page < regionPages; page = (page/64 + 1) * 64 {
		if rest := (s[page/64] ^ flip) >> (page % 64); rest != 0 {
			return page + bits.TrailingZeros64(rest)
		}
	}
	return regionPages
}

// region tracks the free pages of one mapping. stale ⊆ resident ⊆ free.
type region struct {
	mapping
	free      pageSet
	freePages int
	resident  pageSet // used since they were last released
	stale     pageSet // resident ever since the last trim
}

// pool hands out runs of pages, always the first that fits, which keeps the
// later regions empty when the data shrinks.
type pool struct {
	mu        sync.Mutex
	regions   []*region // by address
	firstOpen int       // no region before this one has a free page
	lone      map[Ref]mapping
	doomed    []mapping // freed lone blocks, for trim to unmap

	activeBytes atomic.Int64
	idleBytes   atomic.Int64 // resident free pages, and doomed blocks
	mappedBytes atomic.Int64
}

func (p *pool) take(pages int) Ref {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.activeBytes.Add(int64(pages * pageBytes))
	for p.firstOpen < len(p.regions) && p.regions[p.firstOpen].freePages == 0 {
		p.firstOpen++
	}
	for _, r := range p.regions[p.firstOpen:] {
		if start := p.takeFrom(r, pages); start != 0 {
			return start
		}
	}
	return p.takeFrom(p.addRegion(), pages)
}

func (p *pool) takeFrom(r *region, pages int) Ref {
	if r.freePages < pages {
		return 0
	}
	for first, count := r.free.nextRun(0); count > 0; first, count = r.free.nextRun(first + count) {
		if count >= pages {
			p.withdraw(r, first, pages)
			return r.start + Ref(first*pageBytes)
		}
	}
	return 0
}

func (p *pool) withdraw(r *region, first, pages int) {
	resident := r.resident.len()
	r.free.remove(first, pages)
	r.resident.remove(first, pages)
	r.stale.remove(first, pages)
	r.freePages -= pages
	p.idleBytes.Add(int64((r.resident.len() - resident) * pageBytes))
}

func (p *pool) addRegion() *region {
	r := &region{mapping: mapAligned(regionBytes), freePages: regionPages - 1}
	r.free.add(1, r.freePages)
	refuseHugePages(r.start, regionBytes)
	at := p.find(r.start)
	p.regions = slices.Insert(p.regions, at, r)
	p.firstOpen = min(p.firstOpen, at)
	p.mappedBytes.Add(regionBytes)
	return r
}

// find returns the position of the region holding an address.
func (p *pool) find(address Ref) int {
	at, _ := slices.BinarySearchFunc(p.regions, address&^(regionBytes-1), func(r *region, start Ref) int {
		return cmp.Compare(r.start, start)
	})
	return at
}

func (p *pool) give(start Ref, pages int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.activeBytes.Add(int64(-pages * pageBytes))
	p.idleBytes.Add(int64(pages * pageBytes))
	p.restore(start, pages).resident.add(pageOf(start), pages)
}

func (p *pool) restore(start Ref, pages int) *region {
	at := p.find(start)
	r := p.regions[at]
	r.free.add(pageOf(start), pages)
	r.freePages += pages
	p.firstOpen = min(p.firstOpen, at)
	return r
}

func (p *pool) takeLone(size int) Ref {
	m := mapAligned(pageBytes + size)
	headerOf(m.start).loneBytes = size
	block := m.start + pageBytes
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lone == nil {
		p.lone = map[Ref]mapping{}
	}
	p.lone[block] = m
	p.activeBytes.Add(int64(size))
	p.mappedBytes.Add(int64(m.size))
	return block
}

// giveLone leaves the unmapping to trim, since it takes milliseconds.
func (p *pool) giveLone(block Ref) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.activeBytes.Add(int64(-headerOf(block).loneBytes))
	p.idleBytes.Add(int64(p.lone[block].size))
	p.doomed = append(p.doomed, p.lone[block])
	delete(p.lone, block)
}

func (p *pool) trim() {
	for _, r := range p.unmapDoomed() {
		p.trimRegion(r)
	}
}

// releaseIdle does not wait for pages to go stale. It stops at the region that
// makes up releaseBytes, since its caller is a writer.
func (p *pool) releaseIdle() {
	const releaseBytes = 4 << 20
	goalBytes := p.idleBytes.Load() - releaseBytes
	// The last regions are the least likely to be used again.
	for _, r := range slices.Backward(p.unmapDoomed()) {
		if p.idleBytes.Load() <= goalBytes {
			return
		}
		p.mu.Lock()
		r.stale = r.resident
		p.mu.Unlock()
		p.trimRegion(r)
	}
}

// unmapDoomed unmaps the freed lone blocks, and returns the regions.
func (p *pool) unmapDoomed() []*region {
	p.mu.Lock()
	regions, doomed := slices.Clone(p.regions), p.doomed
	p.doomed = nil
	p.mu.Unlock()
	for _, m := range doomed {
		p.idleBytes.Add(int64(-m.size))
		p.unmap(m)
	}
	return regions
}

// trimRegion releases the stale pages. Each run is withdrawn meanwhile, so that
// the system call needs no lock.
func (p *pool) trimRegion(r *region) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for first, count := r.stale.nextRun(0); count > 0; first, count = r.stale.nextRun(first + count) {
		p.withdraw(r, first, count)
		start := r.start + Ref(first*pageBytes)
		p.mu.Unlock()
		release(start, count*pageBytes)
		p.mu.Lock()
		p.restore(start, count)
	}
	r.stale = r.resident
}

func (p *pool) unmap(m mapping) {
	m.unmap()
	p.mappedBytes.Add(int64(-m.size))
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.regions {
		p.unmap(r.mapping)
	}
	for _, m := range p.lone {
		p.unmap(m)
	}
	for _, m := range p.doomed {
		p.unmap(m)
	}
	p.regions, p.lone, p.doomed, p.firstOpen = nil, nil, nil, 0
}
