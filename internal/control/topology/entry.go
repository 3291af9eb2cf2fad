package topology

// Entry is a place in the vote's log. One with no proposal changes only Index and Term.
type Entry struct {
	Index, Term uint64
	Proposal    *Proposal `json:",omitempty"`
}

// Receipt tells a node what became of a proposal, however it has come by the map.
type Receipt struct {
	// Seq counts the node's proposals. Nonce tells apart two that were given one number.
	Seq, Nonce uint64
	Refusal    Refusal `json:",omitempty"`
}

// Proposal is a node's request for a change. It counts only if its Seq follows that of its
// node's Receipt, so it may be sent any number of times.
type Proposal struct {
	// From is empty in the leader's own upkeep, which always counts and gets no receipt.
	From       NodeID
	Seq, Nonce uint64
	Change     Change
}

// Counts reports whether a proposal would be tried, were it next. It may be nil.
func (m *Map) Counts(p *Proposal) bool {
	if p == nil || m.Frozen != nil && p.Change.Thaw == nil {
		return false
	}
	n := m.Node(p.From)
	return p.From == "" || n != nil && n.Receipt.Seq+1 == p.Seq
}

// Apply returns the map after the entry of some index. The proposal may be nil.
func (m *Map) Apply(index uint64, p *Proposal) *Map {
	return m.ApplyAll([]Entry{{Index: index, Term: m.Term, Proposal: p}})
}

// ApplyAll returns the map after some entries. It usually copies the map's lists only once.
func (m *Map) ApplyAll(entries []Entry) *Map {
	for len(entries) > 0 {
		next, applied, refusal := m.applyWhileWhole(entries)
		if refusal != nil {
			// A refused change has left its first steps in the draft.
			d := newDraft(m.ApplyAll(entries[:applied]))
			d.record(entries[applied].Proposal, refusal)
			d.Index, d.Term = entries[applied].Index, entries[applied].Term
			next, applied = &d.Map, applied+1
		}
		m, entries = next, entries[applied:]
	}
	return m
}

// applyWhileWhole applies entries to one draft, until one is refused half done.
func (m *Map) applyWhileWhole(entries []Entry) (next *Map, applied int, refusal error) {
	d, copied := &draft{Map: *m}, false
	for i, entry := range entries {
		if p := entry.Proposal; d.Counts(p) {
			if !copied {
				d, copied = newDraft(m), true
			}
			d.changed = false
			err := p.Change.apply(d)
			if err != nil && d.changed {
				return nil, i, err
			}
			d.record(p, err)
		}
	}
	last := entries[len(entries)-1]
	d.Index, d.Term = last.Index, last.Term
	return &d.Map, len(entries), nil
}

func (d *draft) record(p *Proposal, refusal error) {
	if d.Node(p.From) == nil {
		return
	}
	receipt := Receipt{Seq: p.Seq, Nonce: p.Nonce}
	if refusal != nil {
		receipt.Refusal = Refusal(refusal.Error())
	}
	d.editNode(p.From).Receipt = receipt
}
