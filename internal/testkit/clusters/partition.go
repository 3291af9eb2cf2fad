package clusters

import (
	"errors"
	"net"
	"slices"
)

// relay has other nodes reach this one's ports through the network, if there is one.
func (n *Node) relay() error {
	network := n.options.Network
	if network == nil {
		return nil
	}
	busPort := busOf(n.Port)
	return errors.Join(network.Forward(n.IP, n.Port, n.Addr), network.Forward(n.IP, busPort, net.JoinHostPort(Host, busPort)))
}

// Split cuts both ways between some nodes and all the others, until Options.Network is healed.
// Clients still reach every node at its Addr.
func (c *Cluster) Split(side ...*Node) {
	c.eachCrossing(side, func(inside, outside *Node) {
		c.options.Network.Cut(inside.IP, outside.IP)
		c.options.Network.Cut(outside.IP, inside.IP)
	})
}

// Mute cuts what a node sends to the others.
func (c *Cluster) Mute(n *Node) {
	c.eachCrossing([]*Node{n}, func(inside, outside *Node) { c.options.Network.Cut(inside.IP, outside.IP) })
}

// Deafen cuts what the others send to a node.
func (c *Cluster) Deafen(n *Node) {
	c.eachCrossing([]*Node{n}, func(inside, outside *Node) { c.options.Network.Cut(outside.IP, inside.IP) })
}

func (c *Cluster) eachCrossing(side []*Node, visit func(inside, outside *Node)) {
	for _, outside := range c.Nodes {
		if !slices.Contains(side, outside) {
			for _, inside := range side {
				visit(inside, outside)
			}
		}
	}
}
