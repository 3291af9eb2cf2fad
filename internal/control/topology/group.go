package topology

// Group is the part of a Map that concerns the vote itself.
type Group struct{}

// GroupChange is the part of a Change that concerns the vote itself.
type GroupChange struct{}

func (GroupChange) apply(*draft) error { return errUnknownChange }

// refusal returns why the group takes no such change at present, or nil.
func (*Group) refusal(Change) error { return nil }

// releases returns why a node may not leave the group yet, or nil.
func (*Group) releases(NodeID) error { return nil }
