//go:build interop

package cluster

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/clusters"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

// tool is redis-cli or valkey-cli, with the cluster that it manages and the keys that
// must be in it.
type tool struct {
	*clusters.Cluster
	t       *testing.T
	program string
	options clusters.Options
	keys    []string
}

func TestClusterTools(t *testing.T) {
	t.Parallel()
	quoit, err := peer.BuildQuoit(t.TempDir(), "-pgo=off")
	if err != nil {
		t.Fatal(err)
	}
	tests := map[string]func(*testing.T){}
	for _, program := range []string{"redis-cli", "valkey-cli"} {
		for name, test := range map[string]func(*tool){"create": create, "grow and shrink": growAndShrink, "fix": fix} {
			tests[program+" "+name] = func(t *testing.T) {
				options := clusters.Options{Command: quoit, Password: "a secret", Flags: []string{"--io-threads", "1"}}
				test(&tool{t: t, program: peer.Tool(t, program), options: options})
			}
		}
	}
	together(t, tests)
}

// try runs a subcommand of --cluster, and agrees to whatever it asks.
func (k *tool) try(args ...string) (output string, err error) {
	ctx, cancel := context.WithTimeout(k.t.Context(), 2*client.Timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, k.program, slices.Concat([]string{"--no-auth-warning", "-a", k.options.Password, "--cluster"}, args)...)
	cmd.Stdin = strings.NewReader(strings.Repeat("yes\n", 10))
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// run is try that must succeed, and print the wanted text.
func (k *tool) run(want string, args ...string) string {
	k.t.Helper()
	output, err := k.try(args...)
	if err != nil || !strings.Contains(output, want) {
		k.t.Fatalf("%v: %v, want %q in:\n%s", args, err, want, output)
	}
	return output
}

// keysIn returns two names for each of some slots.
func keysIn(slots slot.Set) (keys []string) {
	named := map[slot.ID]bool{}
	for i := 0; len(named) < slots.Len(); i++ {
		tag := strconv.Itoa(i)
		if id := slot.Of([]byte(tag)); slots.Has(id) && !named[id] {
			named[id] = true
			keys = append(keys, "{"+tag+"}a", "{"+tag+"}b")
		}
	}
	return keys
}

// eachKey visits the keys with a client of their owner.
func (k *tool) eachKey(keys []string, visit func(owner *client.Client, key string)) {
	m, clients := k.Nodes[0].Map(), map[topology.NodeID]*client.Client{}
	for _, s := range m.Shards {
		clients[s.Primary] = k.Node(s.Primary).Connect()
	}
	for _, key := range keys {
		visit(clients[m.Owner(slot.Of([]byte(key))).Primary], key)
	}
}

// fill writes keys, each with its name as its value, and returns them.
func (k *tool) fill(slots ...slot.Range) []string {
	keys := keysIn(slot.NewSet(slots...))
	k.eachKey(keys, func(owner *client.Client, key string) { owner.Expect("OK", "SET", key, key) })
	k.keys = append(k.keys, keys...)
	return keys
}

// check demands a sound cluster in which each key is once, where it belongs, and in each replica there.
func (k *tool) check() {
	k.t.Helper()
	k.Settle()
	output := k.run("[OK] All 16384 slots covered.", "check", k.Nodes[0].Addr)
	if want := fmt.Sprintf("[OK] %d keys in ", len(k.keys)); !strings.Contains(output, want) {
		k.t.Fatalf("want %q in:\n%s", want, output)
	}
	k.eachKey(k.keys, func(owner *client.Client, key string) { owner.Expect(strconv.Quote(key), "GET", key) })
	for _, s := range k.Nodes[0].Map().Shards {
		for _, id := range s.Nodes {
			k.Node(id).Expect(k.Node(s.Primary).Do("DBSIZE").String(), "DBSIZE")
		}
	}
}

func (k *tool) expectSlots(n *clusters.Node, want string) {
	k.t.Helper()
	if got := n.Map().ShardOf(topology.NodeID(n.ID)).Slots.String(); got != want {
		k.t.Fatalf("the shard of %s has slots %q, want %q", n.Addr, got, want)
	}
}

func create(k *tool) {
	k.Cluster = clusters.Start(k.t, 6, k.options)
	args := []string{"create"}
	for _, n := range k.Nodes {
		args = append(args, n.Addr)
	}
	k.run("[OK] All 16384 slots covered.", append(args, "--cluster-replicas", "1", "--cluster-yes")...)
	k.Settle()
	for i, slots := range []string{"0-5460", "5461-10922", "10923-16383"} {
		primary := k.Nodes[i]
		k.expectSlots(primary, slots)
		if replicas := primary.Do("CLUSTER", "REPLICAS", primary.ID); len(replicas.Elems) != 1 {
			k.t.Fatalf("%s has the replicas %s", primary.Addr, replicas)
		}
	}
	k.fill(slot.Range{First: 5450, Last: 5469}, slot.Range{First: 16380, Last: 16383})
	k.check()
	k.run("18 keys | 5462 slots | 1 ", "info", k.Nodes[5].Addr)
	output := k.run("", "call", k.Nodes[0].Addr, "CLUSTER", "MYID")
	for _, n := range k.Nodes {
		if !strings.Contains(output, n.Addr+": "+n.ID) {
			k.t.Fatalf("call has not reached %s:\n%s", n.Addr, output)
		}
	}
	if output, err := k.try(args...); err == nil || !strings.Contains(output, "is not empty") {
		k.t.Fatalf("a second create: %v\n%s", err, output)
	}

	// Of six nodes five vote, so one of these has a seat to hand over.
	k.remove(k.Nodes[5])
	k.remove(k.Nodes[4])
	k.check()
}

// remove runs del-node, which must leave the node alone and empty.
func (k *tool) remove(n *clusters.Node) {
	k.t.Helper()
	k.run("", "del-node", k.Nodes[0].Addr, n.ID)
	k.Nodes = slices.DeleteFunc(k.Nodes, func(other *clusters.Node) bool { return other == n })
	k.Agree()
	n.Expect("(integer) 0", "DBSIZE")
	if alone, rest := n.Layout(), k.Nodes[0].Layout(); strings.Contains(alone, "\n") || strings.Contains(rest, n.ID) {
		k.t.Fatalf("after del-node, the node shows\n%s\nand the cluster\n%s", alone, rest)
	}
}

func growAndShrink(k *tool) {
	k.options.Flags = append(k.options.Flags, "--appendonly", "yes")
	k.Cluster = clusters.Form(k.t, 3, 0, k.options)
	k.fill(slot.Range{First: 0, Last: 29}, slot.Range{First: 5461, Last: 5470})
	first, primary := k.Nodes[0], k.Add()
	k.run("[OK] New node added correctly.", "add-node", primary.Addr, first.Addr)
	k.Agree()
	replica := k.Add()
	k.run("[OK] New node added correctly.", "add-node", replica.Addr, first.Addr, "--cluster-slave", "--cluster-master-id", primary.ID)
	k.check()

	k.run("", "reshard", first.Addr, "--cluster-from", first.ID, "--cluster-to", primary.ID, "--cluster-slots", "20", "--cluster-yes")
	k.check()
	k.expectSlots(replica, "0-19")
	replica.Expect("(integer) 40", "DBSIZE")
	if output, err := k.try("del-node", first.Addr, primary.ID); err == nil || !strings.Contains(output, "is not empty") {
		k.t.Fatalf("del-node of a primary with slots: %v\n%s", err, output)
	}

	k.run("Rebalancing across 4 nodes", "rebalance", first.Addr, "--cluster-weight", primary.ID+"=0")
	k.check()
	k.expectSlots(primary, "")
	k.remove(primary) // its replica is given another
	k.check()
	k.remove(replica)
	k.check()
}

func fix(k *tool) {
	k.Cluster = clusters.Form(k.t, 2, 1, k.options)
	a, b := k.Nodes[0], k.Nodes[1]
	open := func(id slot.ID, importing, migrating bool) (keys []string) {
		keys = k.fill(slot.Range{First: id, Last: id})
		if importing {
			b.Expect("OK", "CLUSTER", "SETSLOT", fmt.Sprint(id), "IMPORTING", a.ID)
		}
		if migrating {
			a.Expect("OK", "CLUSTER", "SETSLOT", fmt.Sprint(id), "MIGRATING", b.ID)
		}
		return keys
	}
	move := func(keys ...string) {
		a.Expect("OK", append([]string{"MIGRATE", clusters.Host, b.Port, "", "0", "30000", "AUTH", k.options.Password, "KEYS"}, keys...)...)
	}
	// Moves that were left at each of their stages.
	open(1, true, false)
	open(2, false, true)
	open(3, true, true)
	move(open(4, true, true)[0])
	move(open(5, true, true)...)
	k.mend("slots are open", "Fixing open slot 4")

	// Slots with no owner: one has keys on two nodes, one on one, and one has none.
	move(open(6, true, true)[0])
	b.Expect("OK", "CLUSTER", "SETSLOT", "6", "STABLE")
	open(7, false, false)
	a.Expect("OK", "CLUSTER", "DELSLOTS", "6", "7", "8")
	k.mend("Not all 16384", "Covering slot 6 moving keys to")
}

// mend has check complain of the cluster, and fix leave it sound.
func (k *tool) mend(complaint, remedy string) {
	k.t.Helper()
	k.Agree()
	if output, err := k.try("check", k.Nodes[0].Addr); err == nil || !strings.Contains(output, complaint) {
		k.t.Fatalf("check: %v, want %q in:\n%s", err, complaint, output)
	}
	k.t.Log(k.run(remedy, "fix", k.Nodes[0].Addr)) // it succeeds even if it has left a slot open
	k.check()
}
