package engine

import (
	"cmp"
	"math"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/store"
	wire "github.com/quoitdb/quoit/internal/testkit/client"
)

// conversationPath is a conversation with a Redis Cluster, whose head explains it.
const conversationPath = "testdata/cluster.txt"

// The conversation's slots.
const (
	firstOfB       = 13000
	slotOfB        = 3300
	unassignedSlot = 11298 // of {d}
)

// stage is three nodes for the conversation, and the means to change their slots.
type stage struct {
	addrs map[string]string
	// change carries out a line that starts with "!".
	change func(what string)
}

// converse returns the file with the stage's replies in place of the recorded ones.
func converse(t *testing.T, s stage) (recorded, played []string) {
	text, err := os.ReadFile(conversationPath)
	if err != nil {
		t.Fatal(err)
	}
	var toName []string
	for name, addr := range s.addrs {
		toName = append(toName, addr, "<"+name+">")
	}
	_, portOfB, _ := net.SplitHostPort(s.addrs["b"]) // it is a listener's
	recorded = strings.Split(string(text), "\n")
	conns := map[string]*wire.Client{}
	for _, line := range recorded {
		if strings.HasPrefix(line, "\t") {
			continue
		}
		played = append(played, line)
		line, pattern, _ := strings.Cut(line, " | ")
		name, request, _ := strings.Cut(line, " ")
		if line == "" || name == "#" {
			continue
		} else if name == "!" {
			s.change(request)
			continue
		}
		name, action := name[:len(name)-1], name[len(name)-1]
		if conns[name] == nil {
			conns[name] = wire.Connect(t, s.addrs[name[:1]])
		}
		if args, _ := resp.SplitArgs([]byte(strings.ReplaceAll(request, "<port of b>", portOfB))); action != '<' {
			if err := conns[name].Conn.Write(resp.AppendCommand(nil, args...)); err != nil {
				t.Fatal(err)
			}
		}
		if action == '~' {
			wire.Eventually(t, line+" to block", func() bool {
				return strings.Contains(conns[name[:1]].Do("CLIENT", "LIST").Text, "flags=b")
			})
		} else {
			reply := strings.NewReplacer(toName...).Replace(conns[name].Read().String())
			played = append(played, "\t"+strings.Join(regexp.MustCompile(cmp.Or(pattern, ".+")).FindAllString(reply, -1), " "))
		}
	}
	return recorded, played
}

func compareConversations(t *testing.T, recorded, played []string) {
	if len(recorded) != len(played) {
		t.Fatalf("%s has %d lines, and should have %d", conversationPath, len(recorded), len(played))
	}
	for i := range recorded {
		if recorded[i] != played[i] {
			t.Errorf("%s:%d: %s\n got:%s\nwant:%s", conversationPath, i, played[i-1], played[i], recorded[i])
		}
	}
}

func TestRoutingIsRedisClusters(t *testing.T) {
	nodes := map[string]*harness{"a": newNode(t, 2), "b": newNode(t, 1), "r": newNode(t, 1)}
	nodes["r"].Exclusively(func(*store.Tx) { nodes["r"].SetRole(Role{Replica: true, ReadOnly: true}) })
	nodes["a"].SetLease(math.MaxInt64) // so that lone commands take the quick path too
	var changes []string
	s := stage{addrs: map[string]string{}, change: func(what string) {
		changes = append(changes, what)
		for name, h := range nodes {
			h.SetRoutes(routesAfter(changes, name, nodes))
		}
	}}
	for name, h := range nodes {
		s.addrs[name] = h.addr
	}
	s.change("start")
	recorded, played := converse(t, s)
	compareConversations(t, recorded, played)
}

func routesAfter(changes []string, self string, nodes map[string]*harness) *command.Routes {
	ownedBy := func(owner string) *command.Route {
		route := &command.Route{Mode: command.Elsewhere, Owner: command.Endpoint{Plain: nodes[owner].addr}}
		if owner == self {
			route.Mode = command.Mine
		} else if owner == "a" && self == "r" {
			route.Mode = command.Copied
		}
		return route
	}
	routes := &command.Routes{Down: self == "a" && slices.Contains(changes, "down")}
	routes.Assign(slot.Every(), ownedBy("b"))
	routes.Assign(slot.NewSet(slot.Range{Last: firstOfB - 1}), ownedBy("a"))
	routes.Slots[unassignedSlot] = nil
	if slices.Contains(changes, "finish") {
		routes.Slots[slotOfB] = ownedBy("b")
	} else if slices.Contains(changes, "migrate") {
		route := ownedBy("a")
		route.AskAt, route.Importing = ownedBy("b").Owner, self == "b"
		routes.Slots[slotOfB] = route
	}
	return routes
}
