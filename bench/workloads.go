//go:build linux

package main

import (
	"crypto/sha1"
	"fmt"
	"strings"
)

// In a request, ######## is the number of an item in the data set, and a run of
// ? is that many leading digits of a second random number, never starting with 0.
// "; " separates commands that are sent together; each counts as an operation.
const (
	key    = "key:0000########"                 // 16 bytes
	value  = "value:000000000000000000########" // 32 bytes
	member = "member########"                   // 14 bytes

	channel = "news"

	million   = 1_000_000
	tinyCount = 200_000
)

// dataSet is loaded by sending its request once for each item.
type dataSet struct {
	name    string
	items   int
	request string
}

// workload is a request to repeat at random. It must leave the data set the same size.
type workload struct {
	name    string
	request string
	// reply is how each command's reply must start, with a space for CRLF.
	reply string
	// depth is the number of commands in flight on a connection; 64 if zero.
	depth int
	// target is the least ratio to the better peer; the table's if zero.
	target float64
	// stepwise sends each of the request's commands only when the last has been answered.
	stepwise bool
	// apart leaves the row out of the table's mean.
	apart bool
	// byWallClock counts waiting too, which CPU time would leave out.
	byWallClock bool
	via         transport
	// setup is commands to run before each round.
	setup string
	// script is loaded before each round. In the request, <sha> is its name for EVALSHA.
	script string
	// subscribers each read and count a message on the channel for every command.
	subscribers int
}

func (w workload) requestText() string {
	return strings.ReplaceAll(w.request, "<sha>", fmt.Sprintf("%x", sha1.Sum([]byte(w.script))))
}

// suite is a data set and the workloads that share it.
type suite struct {
	data      dataSet
	workloads []workload
}

func stringKeys() dataSet { return dataSet{"2M keys", 2 * million, "SET " + key + " " + value} }
func largeHash() dataSet {
	return dataSet{"large hash", million, "HSET hash " + member + " value:00########"}
}
func largeSet() dataSet  { return dataSet{"large set", million, "SADD set " + member} }
func largeZset() dataSet { return dataSet{"large zset", million, "ZADD zset ???????? " + member} }

// tiny makes many values of nine elements, with N in the element standing for 1 to 9.
func tiny(kind, command, element string) dataSet {
	request := command + " " + key
	for _, digit := range "123456789" {
		request += " " + strings.ReplaceAll(element, "N", string(digit))
	}
	return dataSet{"tiny " + kind, tinyCount, request}
}

func stringSuites() []suite {
	const get, set = "GET " + key, "SET " + key + " " + value
	return []suite{{stringKeys(), []workload{
		{name: "GET, depth 1", request: get, reply: "$32 value:", depth: 1, target: 1.1},
		{name: "SET, depth 1", request: set, reply: "+OK ", depth: 1, target: 1.1},
		{name: "GET, depth 16", request: get, reply: "$32 value:", depth: 16, target: 1.7},
		{name: "SET, depth 16", request: set, reply: "+OK ", depth: 16, target: 1.7},
		{name: "GET, depth 64", request: get, reply: "$32 value:", target: 2.5},
		{name: "SET, depth 64", request: set, reply: "+OK ", target: 2.5},
	}}}
}

func tinySuites() []suite {
	return []suite{
		{tiny("hash", "HSET", "field:N value:0N"), []workload{
			{name: "HGET", request: "HGET " + key + " field:?", reply: "$8 value:"},
			{name: "HSET", request: "HSET " + key + " field:? value:??", reply: ":0 "},
			{name: "HGETALL", request: "HGETALL " + key, reply: "*18 $7 field:"},
		}},
		{tiny("set", "SADD", "member:N"), []workload{
			{name: "SISMEMBER", request: "SISMEMBER " + key + " member:?", reply: ":1 "},
			{name: "SADD and SREM", request: "SADD " + key + " extra:??; SREM " + key + " extra:??", reply: ":; :"},
		}},
		{tiny("zset", "ZADD", "N00 member:N"), []workload{
			{name: "ZSCORE", request: "ZSCORE " + key + " member:?", reply: "$"},
			{name: "ZREVRANK", request: "ZREVRANK " + key + " member:?", reply: ":"},
			{name: "ZRANGE of 9", request: "ZRANGE " + key + " 0 -1", reply: "*9 $8 member:"},
			{name: "ZADD", request: "ZADD " + key + " ??? member:5", reply: ":0 "},
			{name: "ZINCRBY", request: "ZINCRBY " + key + " 17 member:?", reply: "$"},
		}},
		{tiny("list", "RPUSH", "item:00N"), []workload{
			{name: "LINDEX", request: "LINDEX " + key + " -?", reply: "$8 item:"},
			{name: "LRANGE of 9", request: "LRANGE " + key + " 0 -1", reply: "*9 $8 item:"},
			{name: "LPUSH and RPOP", request: "LPUSH " + key + " item:???; RPOP " + key, reply: ":; $8 item:"},
		}},
	}
}

func largeSuites() []suite {
	return []suite{
		{largeHash(), []workload{
			{name: "HGET", request: "HGET hash " + member, reply: "$16 value:"},
			{name: "HSET", request: "HSET hash " + member + " value:00????????", reply: ":0 "},
		}},
		{largeSet(), []workload{
			{name: "SISMEMBER", request: "SISMEMBER set " + member, reply: ":1 "},
			{name: "SADD and SREM", request: "SADD set extra:########; SREM set extra:########", reply: ":; :"},
		}},
		{largeZset(), []workload{
			{name: "ZSCORE", request: "ZSCORE zset " + member, reply: "$"},
			{name: "ZREVRANK", request: "ZREVRANK zset " + member, reply: ":"},
			{name: "ZRANGE of 10", request: "ZRANGE zset ?????0 ?????9", reply: "*10 $14 member"},
			{name: "ZADD", request: "ZADD zset ???????? " + member, reply: ":0 "},
			{name: "ZINCRBY", request: "ZINCRBY zset ???? " + member, reply: "$"},
		}},
		{dataSet{"large list", million, "RPUSH list " + member}, []workload{
			{name: "LINDEX", request: "LINDEX list ??????", reply: "$14 member"},
			{name: "LRANGE of 100", request: "LRANGE list 0 99", reply: "*100 $14 member"},
			{name: "LPUSH and RPOP", request: "LPUSH list " + member + "; RPOP list", reply: ":; $14 member"},
		}},
	}
}

func featureSuites() []suite {
	const (
		get, got = "GET " + key, "$32 value:"
		publish  = "PUBLISH " + channel + " " + value
		// The stream is long enough that no round of the default length reads it all.
		newGroup = "XGROUP DESTROY stream group; XGROUP CREATE stream group 0"
	)
	return []suite{
		{dataSet{"stream", 2 * million, "XADD stream 1-* field " + value}, []workload{
			{name: "XADD with MAXLEN ~", request: "XADD capped MAXLEN ~ 100000 * field " + value, reply: "$"},
			{name: "XREADGROUP of 1", setup: newGroup, request: "XREADGROUP GROUP group reader COUNT 1 STREAMS stream >", reply: "*1 *2 $6 stream *1 "},
			{name: "XRANGE of 10", request: "XRANGE stream 1-?????? + COUNT 10", reply: "*10 *2 $8 1-"},
		}},
		{dataSet{"channel", 1, "PING"}, []workload{
			{name: "PUBLISH to 1", request: publish, reply: ":1 ", subscribers: 1},
			{name: "PUBLISH to 100, depth 16", request: publish, reply: ":100 ", subscribers: 100, depth: 16},
		}},
		{dataSet{"1 MB bitmap", 1 << 20 / len(value), "APPEND a " + value + "; APPEND b " + strings.Repeat("????????", 4)}, []workload{
			{name: "BITCOUNT, depth 4", request: "BITCOUNT a", reply: ":", depth: 4},
			{name: "BITOP AND, depth 4", request: "BITOP AND both a b", reply: ":1048576 ", depth: 4},
		}},
		{dataSet{"HyperLogLog", tinyCount, "PFADD a " + member + "; PFADD b ????????"}, []workload{
			{name: "PFADD", request: "PFADD a ????????", reply: ":"},
			{name: "PFCOUNT, cached", request: "PFCOUNT a", reply: ":"},
			{name: "PFCOUNT of 2, depth 4", request: "PFCOUNT a b", reply: ":", depth: 4},
		}},
		// About 25 places lie within 300 m of each.
		{dataSet{"geo", tinyCount, "GEOADD places ########e-6 0.???????? " + member}, []workload{
			{name: "GEOSEARCH, nearest 10", request: "GEOSEARCH places FROMMEMBER " + member + " BYRADIUS 300 m ASC COUNT 10", reply: "*"},
		}},
		{stringKeys(), []workload{
			{name: "GET over TLS, depth 1", request: get, reply: got, via: overTLS, depth: 1},
			{name: "GET over TLS, depth 64", request: get, reply: got, via: overTLS},
			{name: "GET over a Unix socket, depth 64", request: get, reply: got, via: overUnix},
		}},
	}
}

// memoryShapes are named with the bytes of payload in each item.
func memoryShapes() []dataSet {
	named := func(name string, data dataSet) dataSet {
		data.name = name
		return data
	}
	return []dataSet{
		named("string (48)", stringKeys()),
		{"string with a deadline (48)", 2 * million, stringKeys().request + " EX 100000"},
		{"counter (17)", 2 * million, "INCR " + key},
		{"300-byte string (316)", million, "SET " + key + " " + strings.Repeat("v", 292) + "########"},
		{"four-field hash (78)", million, "HSET " + key + " name user######## email ########@example.com age ?? city town????????"},
		named("field of a large hash (30)", largeHash()),
		named("member of a large set (14)", largeSet()),
		named("member of a large sorted set (22)", largeZset()),
	}
}
