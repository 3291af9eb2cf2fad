package cluster

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/clusters"
)

const (
	conversationPath = "testdata/commands.txt"
	resp3Prefix      = "resp3: "
)

// step is a line of the conversation, with its reply in RESP2 and in RESP3 if it is a command.
type step struct {
	line    string
	replies [2]string
}

var commandLine = regexp.MustCompile(`^([ABC])(>>?) (.*)`)

func readConversation(t *testing.T) (steps []step) {
	text, err := os.ReadFile(conversationPath)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		line = strings.TrimRight(line, "\r\n")
		if line == "" || line[0] == '#' || line == "agree" || commandLine.MatchString(line) {
			steps = append(steps, step{line: line})
		} else if reply, only3 := strings.CutPrefix(line, resp3Prefix); only3 {
			steps[len(steps)-1].replies[1] = reply
		} else {
			steps[len(steps)-1].replies = [2]string{line, line}
		}
	}
	return steps
}

// talk is three nodes with a client each, and the names that stand for their ids and ports.
type talk struct {
	t            *testing.T
	cluster      *clusters.Cluster
	clients      map[string]*client.Client
	spell, alias *strings.Replacer
	ports        map[int64]string
}

func newTalk(t *testing.T, options clusters.Options, protocol int) *talk {
	k := &talk{t: t, cluster: clusters.Start(t, 3, options), clients: map[string]*client.Client{}, ports: map[int64]string{}}
	var spellings, aliases []string
	for i, n := range k.cluster.Nodes {
		name := string(rune('A' + i))
		k.clients[name] = n.Connect()
		k.clients[name].Do("HELLO", strconv.Itoa(protocol))
		port, _ := strconv.ParseInt(n.Port, 10, 64)
		id, portName, busName, bus := "<"+name+">", "<"+name+".port>", "<"+name+".bus>", strconv.FormatInt(port+10000, 10)
		spellings = append(spellings, id, n.ID, portName, n.Port, busName, bus)
		aliases = append(aliases, n.ID, id, ":"+n.Port+"@"+bus, ":"+portName+"@"+busName, ":"+n.Port, ":"+portName)
		aliases = append(aliases, n.Do("CLUSTER", "MYSHARDID").Text, "<"+name+".shard>")
		k.ports[port] = portName
	}
	k.spell, k.alias = strings.NewReplacer(spellings...), strings.NewReplacer(aliases...)
	return k
}

// play has answered judge or record each command, which ask sends.
func (k *talk) play(steps []step, answered func(s *step, repeats bool, ask func() string)) {
	for i, s := range steps {
		if s.line == "agree" {
			k.cluster.Agree()
		}
		if parts := commandLine.FindStringSubmatch(s.line); parts != nil {
			answered(&steps[i], parts[2] == ">>", func() string { return k.ask(parts[1], parts[3]) })
		}
	}
}

func (k *talk) ask(name, line string) string {
	words, _ := resp.SplitArgs([]byte(k.spell.Replace(line)))
	var args []string
	for _, word := range words {
		args = append(args, string(word))
	}
	reply := k.steady(k.clients[name].Do(args...))
	if line == "CLUSTER SHARDS" {
		slices.SortFunc(reply.Elems, func(a, b resp.Value) int { return strings.Compare(a.String(), b.String()) })
	}
	return reply.String()
}

var (
	pingAndPong   = regexp.MustCompile(` \d+ \d+( \d+ connected)`)
	messageCounts = regexp.MustCompile(`cluster_stats_messages_[a-z-]+_(sent|received):\d+\r\n|(cluster_stats_messages_(?:sent|received)):\d+`)
)

// steady names or removes what differs between runs: ids, ports, times, offsets, counts
// of messages and the order of nodes.
func (k *talk) steady(v resp.Value) resp.Value {
	v.Text = messageCounts.ReplaceAllString(pingAndPong.ReplaceAllString(k.alias.Replace(v.Text), " _ _$1"), "$2")
	if strings.Contains(v.Text, "myself") {
		body := strings.TrimPrefix(v.Text, "txt:")
		v.Text = strings.TrimSuffix(v.Text, body) + strings.Join(slices.Sorted(strings.Lines(body)), "")
	}
	for i, elem := range v.Elems {
		v.Elems[i] = k.steady(elem)
		if i == 0 || elem.Kind != resp.KindInteger {
			continue
		}
		// A port follows its field's name or precedes an id. Any other number is a slot or a count.
		switch after := v.Elems[i-1].Text; {
		case after == "replication-offset":
			v.Elems[i] = resp.Value{Kind: resp.KindStatus, Text: "<offset>"}
		case after == "port" || i == 1 && len(v.Elems) == 4 && v.Elems[2].Kind == resp.KindBulk:
			v.Elems[i] = resp.Value{Kind: resp.KindStatus, Text: k.ports[elem.Int]}
		}
	}
	return v
}

// together runs subtests at once, however few the processors, since they mostly wait.
func together(t *testing.T, tests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

func inBothProtocols(t *testing.T, options clusters.Options, test func(k *talk, version int)) {
	together(t, map[string]func(*testing.T){
		"resp2": func(t *testing.T) { test(newTalk(t, options, 2), 0) },
		"resp3": func(t *testing.T) { test(newTalk(t, options, 3), 1) },
	})
}

func checkConversation(t *testing.T, options clusters.Options) {
	steps := readConversation(t)
	inBothProtocols(t, options, func(k *talk, version int) {
		k.play(steps, func(s *step, repeats bool, ask func() string) {
			got, want := "", s.replies[version]
			_ = client.Poll(s.line, func() (bool, error) { got = ask(); return got == want || !repeats, nil }) // judged below
			if got != want {
				k.t.Errorf("%s\n got %s\nwant %s", s.line, got, want)
			}
			if got != want && repeats {
				k.t.FailNow()
			}
		})
	})
}

func TestCommandsAnswerAsRedisDoes(t *testing.T) {
	t.Parallel()
	checkConversation(t, clusters.Options{})
}
