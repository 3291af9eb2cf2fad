package workload

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

// A cell is three keys in one slot: two texts and a counter.
const (
	first = iota
	second
	counter
	keysPerCell
)

// state is a cell's values. No value is empty, so "" is a missing key.
type state [keysPerCell]string

type kind uint8

const (
	get kind = iota
	getAll
	set
	setNX
	extend
	del
	incr
	// transaction reads the first text, sets both and counts, in MULTI.
	transaction
	// script does the same in Lua.
	script
)

const scriptText = `local old = redis.call('GET', KEYS[1])
redis.call('MSET', KEYS[1], ARGV[1], KEYS[2], ARGV[1])
return {old, 'OK', redis.call('INCR', KEYS[3])}`

type outcome uint8

const (
	// unknown has had no reply, and may take effect at any later time or never.
	unknown outcome = iota
	done
	// refused has been told that it did not run.
	refused
)

// op is one command, sent once.
type op struct {
	kind kind
	key  int
	// value is no other op's.
	value  string
	server string

	outcome outcome
	// reply is its parts, joined by spaces.
	reply            string
	called, returned time.Time
}

func drawRead(random *rand.Rand) op {
	if random.IntN(4) == 0 {
		return op{kind: getAll}
	}
	return op{kind: get, key: random.IntN(keysPerCell)}
}

// drawWrite favours the writes whose replies show what came before them.
func drawWrite(random *rand.Rand, value string) op {
	kinds := []kind{set, setNX, extend, extend, del, incr, incr, incr, transaction, script}
	o := op{kind: kinds[random.IntN(len(kinds))], key: random.IntN(counter), value: value}
	if o.kind == incr {
		o.key = counter
	}
	return o
}

func (o *op) writes() bool { return o.kind > getAll }

// commands returns what to send. The last one's reply is the op's.
func (o *op) commands(keys [keysPerCell]string) [][]string {
	key := keys[o.key]
	switch o.kind {
	case get:
		return [][]string{{"GET", key}}
	case getAll:
		return [][]string{append([]string{"MGET"}, keys[:]...)}
	case set:
		return [][]string{{"SET", key, o.value}}
	case setNX:
		return [][]string{{"SET", key, o.value, "NX"}}
	case extend:
		return [][]string{{"APPEND", key, o.value}}
	case del:
		return [][]string{{"DEL", key}}
	case incr:
		return [][]string{{"INCR", key}}
	case transaction:
		return [][]string{{"MULTI"}, {"GET", keys[first]}, {"MSET", keys[first], o.value, keys[second], o.value}, {"INCR", keys[counter]}, {"EXEC"}}
	}
	return [][]string{{"EVAL", scriptText, "3", keys[first], keys[second], keys[counter], o.value}}
}

// apply is the model: what the op would answer in a state, and leave of it.
func (o *op) apply(s state) (reply string, next state) {
	switch old := s[o.key]; o.kind {
	case get:
		reply = old
	case getAll:
		reply = strings.Join(s[:], " ")
	case set, setNX:
		if o.kind == set || old == "" {
			reply, s[o.key] = "OK", o.value
		}
	case extend:
		s[o.key] += o.value
		reply = strconv.Itoa(len(s[o.key]))
	case del:
		reply, s[o.key] = strconv.Itoa(min(len(old), 1)), ""
	case incr:
		s[counter] = successor(old)
		reply = s[counter]
	case transaction, script:
		count := successor(s[counter])
		reply, s = s[first]+" OK "+count, state{o.value, o.value, count}
	}
	return reply, s
}

func successor(count string) string {
	n, _ := strconv.Atoi(count) // a missing key counts as 0
	return strconv.Itoa(n + 1)
}

// flatten spells a reply as apply does.
func flatten(reply resp.Value) string {
	switch reply.Kind {
	case resp.KindInteger:
		return strconv.FormatInt(reply.Int, 10)
	case resp.KindArray:
		parts := make([]string, len(reply.Elems))
		for i, elem := range reply.Elems {
			parts[i] = flatten(elem)
		}
		return strings.Join(parts, " ")
	}
	return reply.Text
}

func (o *op) String() string {
	const clock = "15:04:05.0000"
	var sent []string
	for _, args := range o.commands([keysPerCell]string{"a", "b", "n"}) {
		sent = append(sent, strings.Replace(client.Format(args), client.Format([]string{scriptText}), "script", 1))
	}
	end := [...]string{unknown: "no reply", done: strconv.Quote(o.reply), refused: o.reply}[o.outcome]
	return fmt.Sprintf("%s - %s at %s: %s: %s", o.called.Format(clock), o.returned.Format(clock), o.server, strings.Join(sent, "; "), end)
}
