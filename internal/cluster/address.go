package cluster

import (
	"cmp"
	"os"

	"github.com/quoitdb/quoit/internal/control/topology"
)

// addressSettings are those that address reads, and that can change.
var addressSettings = []string{
	"port", "tls-port", "cluster-announce-ip", "cluster-announce-hostname", "cluster-announce-human-nodename", "cluster-announce-port",
	"cluster-announce-tls-port", "cluster-announce-bus-port", "cluster-zone", "cluster-allow-replica-migration", "cluster-migration-barrier",
	"cluster-node-timeout", "cluster-replica-no-failover",
}

// address returns what the node says of itself. It keeps a known IP until a link shows another.
func (c *Cluster) address(known *topology.Node) topology.Address {
	text := func(setting string) string { return c.config.String(setting).Load() }
	number := func(setting string) int { return int(c.config.Int(setting).Load()) }
	machine, _ := os.Hostname() // without one, voters are only less well spread
	a := topology.Address{
		IP:       cmp.Or(text("cluster-announce-ip"), c.Port.LocalIP()),
		Hostname: text("cluster-announce-hostname"), Name: text("cluster-announce-human-nodename"),
		Port:    cmp.Or(number("cluster-announce-port"), number("port")),
		TLSPort: cmp.Or(number("cluster-announce-tls-port"), number("tls-port")),
		BusPort: cmp.Or(number("cluster-announce-bus-port"), int(c.busPort.Load())),
		Machine: machine, Zone: text("cluster-zone"), Promise: c.timeout(),
		Stays: !c.config.Bool("cluster-allow-replica-migration").Load(), Barrier: number("cluster-migration-barrier"),
		NoFailover: c.config.Bool("cluster-replica-no-failover").Load(),
	}
	if a.IP == "" && known != nil {
		a.IP = known.IP
	}
	return a
}
