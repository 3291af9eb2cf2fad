package topology

import (
	"slices"
	"testing"
)

// lone returns the map of a new node, whose cluster and shard have its name.
func lone(id NodeID) *Map {
	m := Found(ClusterID(id), id, ShardID(id), Address{})
	m.Group = LoneGroup(id)
	return m
}

// wasReset returns the map of a node after a soft reset.
func wasReset(id NodeID) *Map {
	m := Found("new", id, "new", Address{Port: 1})
	m.Group, m.Nodes[0].Resets = LoneGroup(id), 1
	return m
}

func offer(m, into *Map, holdsKeys bool) Offer {
	frozen := *m
	frozen.Frozen = &Dissolve{Rank: m.Rank(), Into: into.Rank()}
	return Offer{&frozen, holdsKeys}
}

func absorb(holdsKeys bool, offers ...Offer) Change {
	return Change{GroupChange: GroupChange{Absorb: &Absorb{offers, holdsKeys}}}
}

func merged(t *testing.T, m *Map, others ...*Map) *Map {
	t.Helper()
	for _, other := range others {
		m = after(t, m, absorb(false, offer(other, m, false)))
	}
	return m
}

func TestDissolveFreezesUntilThaw(t *testing.T) {
	m := merged(t, lone("b"), lone("z"))
	dissolve := func(own, into Rank) Change {
		return Change{GroupChange: GroupChange{Dissolve: &Dissolve{own, into, []string{"contact"}}}}
	}
	for name, change := range map[string]Change{
		"by an old rank":     dissolve(Rank{1, "b"}, Rank{9, "c"}),
		"into a lighter one": dissolve(m.Rank(), Rank{1, "c"}),
		"into a lower id":    dissolve(m.Rank(), Rank{2, "a"}),
		"into its own part":  dissolve(m.Rank(), Rank{9, "z"}),
	} {
		if _, err := m.Try(change); err == nil {
			t.Errorf("it dissolves %s", name)
		}
	}
	frozen, claim := after(t, m, dissolve(m.Rank(), Rank{2, "c"})), &Proposal{"b", 1, 1, Change{Claim: &Claim{"b", slots(0, 0)}}}
	if next := frozen.Apply(1, claim); next.Assigned() != nil || next.Node("b").Receipt.Seq != 0 {
		t.Error("a frozen map has taken a proposal")
	}
	thawed := frozen.Apply(1, &Proposal{Change: Change{GroupChange: GroupChange{Thaw: &Thaw{m.Rank()}}}})
	if !m.Rank().Below(thawed.Rank()) || !thawed.Apply(2, claim).Assigned().Has(0) {
		t.Error("it has not thawed")
	}
}

func TestOnlyAnAwaitedOfferIsAbsorbed(t *testing.T) {
	m := merged(t, lone("a"), lone("b"))
	declined := after(t, m, absorb(true, offer(lone("x"), m, true)))
	for name, c := range map[string]struct {
		m     *Map
		offer Offer
		taken bool
	}{
		"to this cluster":    {m, offer(lone("x"), m, false), true},
		"to an absorbed one": {m, offer(lone("x"), lone("b"), false), true},
		"to another":         {m, offer(lone("x"), lone("c"), false), false},
		"not frozen":         {m, Offer{Map: lone("x")}, false},
		"again":              {m, offer(lone("b"), m, false), false},
		"while frozen":       {offer(m, lone("c"), false).Map, offer(lone("x"), m, false), false},
		"once declined":      {declined, offer(lone("x"), m, false), false},
		"declined by a part": {merged(t, lone("c"), declined), offer(lone("x"), m, false), false},
	} {
		if next := after(t, c.m, absorb(false, c.offer)); (next != c.m) != c.taken || (next.Node("x") != nil) != c.taken {
			t.Errorf("%s: %s", name, describe(next))
		}
	}
}

func TestAbsorb(t *testing.T) {
	m := sample(t)
	claimant := after(t, lone("x"), Change{Claim: &Claim{"x", slots(15, 25)}})
	for name, c := range map[string]struct {
		m      *Map
		change Change
		want   string
	}{
		"the higher keeps its claims": {m, absorb(false, offer(claimant, m, false)), "a[a b]2:0-9, c[c]0:10-19, d[d]0:, x[x]0:20-25"},
		"unless the lower has keys":   {m, absorb(false, offer(claimant, m, true)), "a[a b]2:0-9, c[c]0:10-14, d[d]0:, x[x]0:15-25"},
		"both have keys":              {m, absorb(true, offer(claimant, m, true)), "a[a b]2:0-9, c[c]0:10-19, d[d]0:"},
		"two offers have keys":        {m, absorb(false, offer(lone("x"), m, true), offer(lone("y"), m, true)), "a[a b]2:0-9, c[c]0:10-19, d[d]0:, x[x]0:"},
		"a reset replica":             {m, absorb(true, offer(wasReset("b"), m, false)), "a[a]1:0-9, c[c]0:10-19, d[d]0:, b[b]0:"},
		"a reset primary":             {m, absorb(true, offer(wasReset("a"), m, false)), "a[a b]1:0-9, c[c]0:10-19, d[d]0:"},
		"a reset lone primary":        {m, absorb(true, offer(wasReset("c"), m, false)), "a[a b]2:0-9, d[d]0:, c[c]0:"},
		"the offer's record is older": {wasReset("a"), absorb(false, offer(m, wasReset("a"), true)), "b[b]1:0-9, c[c]0:10-19, d[d]0:, a[a]0:"},
		"a recovered twin":            {m.Recovered("one", "a"), absorb(false, offer(m.Recovered("two", "c"), m, false)), "a[a b]2:0-9, c[c]0:10-19, d[d]0:"},
	} {
		if got := describe(after(t, c.m, c.change)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
	next := after(t, m, absorb(true, offer(wasReset("a"), m, false)))
	if !slices.Equal(next.Voters, []Voter{{Seat: 1}}) || next.Node("a").Port != 1 || next.Shard("a").Version <= m.Shard("a").Version {
		t.Errorf("a reset primary has left %s", encode(t, next))
	}
}

func TestAbsorbKeepsConfigEpochsThatDiffer(t *testing.T) {
	with := func(id NodeID, epoch uint64) *Map { return after(t, lone(id), Change{SetEpoch: &SetEpoch{epoch}}) }
	var got []uint64
	for _, s := range merged(t, with("a", 2), with("b", 7), with("c", 1), with("d", 2)).Shards {
		got = append(got, s.ConfigEpoch)
	}
	if !slices.Equal(got, []uint64{2, 7, 1, 8}) {
		t.Errorf("got %v", got)
	}
}

func TestRecoveryAbortsMovesWithoutDeletingKeys(t *testing.T) {
	m := after(t, sample(t), Change{BeginMove: &BeginMove{ID: "m", Slots: slots(0, 4), Target: "c"}})
	next := m.Recovered("new", "d")
	checkInvariants(t, next)
	if describe(next) != describe(m) || next.Move("m").State != Aborted || !next.HasAbsorbed("a") || !next.HasAbsorbed("b") ||
		!slices.Equal(next.Voters, []Voter{{Seat: 1, Node: "d"}}) {
		t.Errorf("got %s", encode(t, next))
	}
}
