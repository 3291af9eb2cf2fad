package plan

import (
	"cmp"
	"slices"
)

// Site is where a node runs. An empty field is unknown.
type Site struct{ Machine, Zone string }

// crowding measures how likely a node is to fail together with some others.
func (s Site) crowding(others []Site) (cost int) {
	const sameMachine, sameZone = 100, 1
	for _, other := range others {
		if s.Machine != "" && s.Machine == other.Machine {
			cost += sameMachine
		}
		if s.Zone != "" && s.Zone == other.Zone {
			cost += sameZone
		}
	}
	return cost
}

// Primaries chooses some nodes that are far apart, and otherwise the first. It returns them in order.
func Primaries(nodes []Site, count int) (chosen []int) {
	costs, left := make([]int, len(nodes)), indexes(len(nodes))
	for range count {
		best := slices.MinFunc(left, func(a, b int) int { return cmp.Compare(costs[a], costs[b]) })
		chosen, left = append(chosen, best), slices.DeleteFunc(left, func(i int) bool { return i == best })
		for _, i := range left {
			costs[i] += nodes[i].crowding(nodes[best : best+1])
		}
	}
	slices.Sort(chosen)
	return chosen
}

// Replicas returns the shard that each spare node is to join, given the nodes that the shards
// have. The smallest grow first, and no exchange of two spares would keep copies further apart.
func Replicas(shards [][]Site, spares []Site) []int {
	members, joins, seats := make([][]Site, len(shards)), make([]int, len(spares)), make([]int, len(spares))
	for i := range shards {
		members[i] = slices.Clone(shards[i])
	}
	for i, spare := range spares {
		joins[i] = slices.MinFunc(indexes(len(shards)), func(a, b int) int {
			return cmp.Or(cmp.Compare(len(members[a]), len(members[b])), cmp.Compare(spare.crowding(members[a]), spare.crowding(members[b])))
		})
		seats[i], members[joins[i]] = len(members[joins[i]]), append(members[joins[i]], spare)
	}
	// cost is that of putting a node in the place of a spare.
	cost := func(node Site, spare int) int {
		shard := members[joins[spare]]
		return node.crowding(shard[:seats[spare]]) + node.crowding(shard[seats[spare]+1:])
	}
	for improved := true; improved; {
		improved = false
		for a := range spares {
			for b := range a {
				if joins[a] != joins[b] && cost(spares[a], b)+cost(spares[b], a) < cost(spares[a], a)+cost(spares[b], b) {
					members[joins[a]][seats[a]], members[joins[b]][seats[b]] = spares[b], spares[a]
					joins[a], joins[b], seats[a], seats[b], improved = joins[b], joins[a], seats[b], seats[a], true
				}
			}
		}
	}
	return joins
}

func indexes(count int) []int {
	list := make([]int, count)
	for i := range list {
		list[i] = i
	}
	return list
}
