package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/quoitdb/quoit/internal/admin/plan"
	"github.com/quoitdb/quoit/internal/commands/cluster"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/remote"
	"github.com/quoitdb/quoit/internal/resp"
)

const (
	// askTimeout is how long a node may take to describe the cluster, and orderTimeout to change it.
	askTimeout, orderTimeout = 3 * time.Second, 30 * time.Second
	maxReplyBytes            = 64 << 20
)

// errSilent is for a node that may be dead, unlike one that turns this client away.
var errSilent = errors.New("does not answer")

// ErrNoEntry is for a node that the user has named, and that is silent.
var ErrNoEntry = errors.New("cannot connect")

// report is what a node says of itself and its cluster.
type report struct {
	cluster.Topology
	remote.Endpoint
}

// call sends one CLUSTER subcommand, on a connection of its own.
func call(ctx context.Context, to remote.Endpoint, timeout time.Duration, args ...string) (resp.Value, error) {
	conn, err := to.Open(ctx, remote.Options{Timeout: timeout, MaxReplyBytes: maxReplyBytes})
	if err != nil {
		return resp.Value{}, explain(to, err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, conn.Close)()
	reply, err := conn.Do(append([]string{"CLUSTER"}, args...)...)
	if err == nil && reply.IsError() {
		err = remote.Refusal(reply.Text)
	}
	return reply, explain(to, err)
}

func explain(to remote.Endpoint, err error) error {
	refusal, refused := errors.AsType[remote.Refusal](err)
	failure, isNetwork := errors.AsType[*net.OpError](err)
	switch text := string(refusal); {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ECONNREFUSED):
		return fmt.Errorf("%s %w (connection refused)", to, errSilent)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET):
		return fmt.Errorf("%s %w (it hung up; a TLS port needs rediss:// or --cacert)", to, errSilent)
	case isNetwork && failure.Op != "remote error": // which is TLS's refusal
		return fmt.Errorf("%s %w (%w)", to, errSilent, failure.Err)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%s %w (timed out)", to, errSilent)
	case !refused && strings.Contains(err.Error(), to.Addr):
		return err
	case !refused:
		return fmt.Errorf("%s: %w", to, err)
	case strings.HasPrefix(text, "NOAUTH"):
		return fmt.Errorf("%s wants a password: put it in QUOIT_PASSWORD", to)
	case strings.Contains(text, "cluster support disabled"):
		return fmt.Errorf("%s is not a cluster node: start it with --cluster-enabled yes", to)
	case strings.Contains(text, "unknown subcommand"):
		return fmt.Errorf("%s is not a Quoit server: manage a Redis cluster with redis-cli --cluster, or copy it with quoit import", to)
	}
	return fmt.Errorf("%s says: %w", to, remote.Refusal(printable(strings.TrimSuffix(strings.TrimPrefix(string(refusal), "ERR "), "."))))
}

// order has a node make a change.
func order(ctx context.Context, to remote.Endpoint, args ...string) error {
	_, err := call(ctx, to, orderTimeout, args...)
	return err
}

func ask(ctx context.Context, at remote.Endpoint) (*report, error) {
	reply, err := call(ctx, at, askTimeout, "TOPOLOGY")
	if err != nil {
		return nil, err
	}
	r := &report{Endpoint: at}
	if err := json.Unmarshal([]byte(reply.Text), &r.Topology); err != nil || !isWhole(r.Map) {
		return nil, fmt.Errorf("%s describes its cluster in a way that this version cannot read", at)
	}
	return r, nil
}

// isWhole reports whether every node and shard that a map refers to is in it.
func isWhole(m *topology.Map) bool {
	if m == nil || len(m.Nodes) == 0 || hasNil(m.Nodes) || hasNil(m.Shards) || hasNil(m.Moves) {
		return false
	}
	for _, s := range m.Shards {
		for _, id := range append([]topology.NodeID{s.Primary}, s.Nodes...) {
			if m.ShardOf(id) != s {
				return false
			}
		}
	}
	return !slices.ContainsFunc(m.Nodes, func(n *topology.Node) bool { return m.Shard(n.Shard) == nil })
}

func hasNil[T any](list []*T) bool { return slices.Contains(list, nil) }

// greet asks a node that the user has named, and remembers the way to it.
func (o *Operator) greet(ctx context.Context, at remote.Endpoint) (r *report, err error) {
	err = o.await(ctx, patience, func() (string, error) {
		if r, err = ask(ctx, at); err != nil || r.isForgotten() || r.node().BusPort != 0 {
			return "", err
		}
		return at.Addr + " is still starting", nil
	})
	if errors.Is(err, errSilent) {
		return nil, fmt.Errorf("%w: %w", ErrNoEntry, err)
	} else if err != nil {
		return nil, err
	}
	if o.named == nil {
		o.named = map[topology.NodeID]remote.Endpoint{}
	}
	o.named[r.Self] = at
	return r, nil
}

// endpoint returns the way to a node.
func (o *Operator) endpoint(n *topology.Node) remote.Endpoint {
	if e, found := o.named[n.ID]; found {
		return e
	}
	host, port := cmp.Or(n.IP, n.Hostname), n.Port
	if o.entry.TLS != nil { // A certificate is likelier to have the name.
		host, port = cmp.Or(n.Hostname, n.IP), n.TLSPort
	}
	return o.entry.At(net.JoinHostPort(printable(host), strconv.Itoa(port)))
}

func (r *report) node() *topology.Node { return r.Map.Node(r.Self) }
func (r *report) isForgotten() bool    { return r.node() == nil }
func (r *report) keys() int64          { return r.Health[r.Self].Keys }

func siteOf(n *topology.Node) plan.Site { return plan.Site{Machine: n.Machine, Zone: n.Zone} }

// introduce has a node meet another, and waits until they are one cluster.
func (o *Operator) introduce(ctx context.Context, guest, host *report) error {
	n := host.node()
	name, _, _ := net.SplitHostPort(host.Addr)
	name, bus := cmp.Or(n.IP, name), strconv.Itoa(n.BusPort)
	if err := order(ctx, guest.Endpoint, "MEET", name, strconv.Itoa(cmp.Or(n.Port, n.TLSPort)), bus); err != nil {
		return err
	}
	return o.await(ctx, patience, func() (string, error) {
		for _, end := range []*report{guest, host} {
			r, err := ask(ctx, end.Endpoint)
			if err != nil {
				return "", err
			}
			if r.Map.Node(guest.Self) == nil || r.Map.Node(host.Self) == nil {
				return fmt.Sprintf("%s has not got through to the bus at %s, which must be open between the nodes", guest, net.JoinHostPort(name, bus)), nil
			}
		}
		return "", nil
	})
}
