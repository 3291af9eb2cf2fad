package node

import (
	"fmt"

	"github.com/quoitdb/quoit/internal/cluster"
	"github.com/quoitdb/quoit/internal/cluster/fanout"
	"github.com/quoitdb/quoit/internal/cluster/nodesconf"
	"github.com/quoitdb/quoit/internal/command"
	clustercmd "github.com/quoitdb/quoit/internal/commands/cluster"
	"github.com/quoitdb/quoit/internal/commands/dumps"
	"github.com/quoitdb/quoit/internal/control/peer"
	"github.com/quoitdb/quoit/internal/control/votes"
	"github.com/quoitdb/quoit/internal/control/votes/boltstore"
	"github.com/quoitdb/quoit/internal/persist"
	"github.com/quoitdb/quoit/internal/pubsub"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/stats"
)

const (
	// busOffset is how far the port for other nodes is above the one for clients.
	busOffset = 10000
	maxPort   = 65535
)

// member is what a node of a cluster has besides.
type member struct {
	*cluster.Cluster
	broker *pubsub.Broker
	// These are nil until it is open, and file if the node has none.
	fanout *fanout.Fanout
	file   *boltstore.Store
}

func (n *Node) addCluster() {
	cfg, credentials := n.engine.Config, &n.listeners.credentials
	if !cfg.Bool("cluster-enabled").Load() {
		return
	}
	m := &member{}
	m.Cluster = cluster.New(cluster.Options{
		Engine: n.engine, Snapshots: n.snapshots, Replication: n.replication, Fail: n.stop,
		Port: peer.New(peer.Options{Config: cfg, ServerTLS: credentials.current.Load, ClientTLS: credentials.cluster.Load, Log: n.engine.Log}),
	})
	n.member = m
	loaded := n.keeper.Loaded
	n.keeper.Loaded = func(files persist.Loaded) {
		loaded(files)
		if files.FromLog {
			files.Aux = nil // they describe only its start
		}
		m.Declare(files.Aux)
		m.Serve()
	}
}

func (n *Node) registerCluster(t *command.Table, broker *pubsub.Broker, costs clustercmd.Costs) {
	var part clustercmd.Cluster
	if n.member != nil {
		part, n.member.broker = n.member.Cluster, broker
	}
	clustercmd.Register(t, n.engine.Config, part, costs)
}

func (n *Node) openCluster(memoryOnly bool) (err error) {
	m, cfg := n.member, n.engine.Config
	var storage votes.Storage = &votes.MemoryStorage{}
	if !memoryOnly {
		if m.file, err = n.openClusterFile(cfg.Path("cluster-config-file")); err != nil {
			return fmt.Errorf("cluster-config-file: %w", err)
		}
		storage = m.file
	}
	if err := m.Open(storage); err != nil {
		return err
	}
	m.fanout = fanout.Start(fanout.Options{
		Port: m.Port, Broker: m.broker, Office: n.engine.Office(), Journal: n.engine.Journal,
		LimitBytes: cfg.Int("cluster-link-sendbuf-limit"), Self: m.Self, Map: m.Map, BusAddr: m.BusAddr,
	})
	return nil
}

func (n *Node) openClusterFile(path string) (*boltstore.Store, error) {
	if found, err := nodesconf.TakeOver(path); err != nil {
		return nil, err
	} else if found {
		n.engine.Log.Info("Taking over a node of a Redis Cluster", "original", path+nodesconf.Suffix)
	}
	return boltstore.Open(path)
}

func (n *Node) listenForNodes(freePort bool) (port int, err error) {
	cfg := n.engine.Config
	clientSetting := "port"
	if cfg.Bool("tls-cluster").Load() || cfg.Int("port").Load() == 0 {
		clientSetting = "tls-port"
	}
	port, clientPort := int(cfg.Int("cluster-port").Load()), int(cfg.Int(clientSetting).Load())
	switch {
	case clientPort == 0:
		return 0, fmt.Errorf("a node of a cluster needs %s", clientSetting)
	case port != 0 || freePort:
	case clientPort+busOffset > maxPort:
		return 0, fmt.Errorf("%s %d is too high, since other nodes connect %d above it: lower it, or set cluster-port", clientSetting, clientPort, busOffset)
	default:
		port = clientPort + busOffset
	}
	n.listeners.bus = tcpPort{setting: "cluster-port", serve: n.member.Port.Accept}
	return n.listeners.openTCP(&n.listeners.bus, port)
}

// keepsSlot reports whether the node serves a slot, or is receiving it.
func (n *Node) keepsSlot(id slot.ID) bool {
	if n.member != nil {
		if move := n.member.Map().Moving(id); move != nil && move.TargetNode == n.member.Self() {
			return true
		}
	}
	return n.engine.Serves(id)
}

func (m *member) fence() dumps.Fence {
	if m == nil {
		return nil
	}
	return m.Mover()
}

// close and wait do nothing to nil.
func (m *member) close() {
	if m == nil {
		return
	}
	if m.fanout != nil {
		m.fanout.Close()
	}
	m.Close()
}

func (m *member) wait() error {
	if m == nil {
		return nil
	}
	if m.Wait(); m.file == nil {
		return nil
	}
	return m.file.Close()
}

func (n *Node) mode() string {
	if n.member != nil {
		return "cluster"
	}
	return "standalone"
}

func (n *Node) addClusterInfo(info *stats.Registry) {
	links := func() []peer.Link {
		if n.member == nil {
			return nil
		}
		return n.member.Links()
	}
	info.Add(stats.Clients, func(r *stats.Report) { r.Int("cluster_connections", int64(len(links()))) })
	info.Add(stats.Memory, func(r *stats.Report) {
		var queuedBytes int64
		for _, link := range links() {
			queuedBytes += link.QueuedBytes
		}
		r.Int("mem_cluster_links", queuedBytes)
	})
	info.Add(stats.Cluster, func(r *stats.Report) { r.Flag("cluster_enabled", n.member != nil) })
}
