//go:build interop

package process

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/peer"
)

func (s *site) tool(program, args string) *exec.Cmd {
	return s.command(peer.Tool(s.t, program), strings.Fields("-h 127.0.0.1 -p "+s.port+" "+args)...)
}

func TestRedisCLI(t *testing.T) {
	s := newSite(t)
	s.start(s.serve())
	var commands strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&commands, "SET key:%d v\r\n", i)
	}
	pipe := s.tool("redis-cli", "--pipe")
	pipe.Stdin = strings.NewReader(commands.String())
	s.expectExit(pipe, 0, "errors: 0, replies: 5000")
	if keys := strings.Fields(s.expectExit(s.tool("redis-cli", "--scan --pattern key:1*"), 0)); len(keys) != 1111 {
		t.Errorf("--scan found %d keys", len(keys))
	}
	for _, step := range [][2]string{
		{"HSET hash f v", "1"},
		{"RPUSH list a b c", "3"},
		{"--no-raw HGETALL hash", `2) "v"`},
		{"--no-raw -3 HGETALL hash", `1# "f" => "v"`},
		{"--bigkeys", "1 lists with 3 items"},
		{"INFO server", "redis_version:8.8.0"},
		{"CONFIG SET requirepass secret", "OK"},
		{"PING", "NOAUTH"},
		{"-3 -a secret -n 1 CLIENT INFO", "db=1"},
		{"-a secret SHUTDOWN", ""},
	} {
		s.expectExit(s.tool("redis-cli", step[0]), 0, step[1])
	}
}

func TestRedisBenchmark(t *testing.T) {
	s := newSite(t)
	s.start(s.serve())
	const tests = "ping_inline,ping_mbulk,set,get,incr,lpush,rpush,lpop,rpop,sadd,hset,spop,zadd,zpopmin,lrange_100,mset"
	for _, options := range []string{"-P 1", "-P 16 -3"} {
		out := s.expectExit(s.tool("redis-benchmark", "--csv -c 5 -n 800 -r 100 -t "+tests+" "+options), 0)
		s.expectMentions(out, strings.Split(strings.ToUpper(tests), ",")...)
		if strings.Contains(out, "WARNING") {
			t.Error(out)
		}
	}
	s.expectMentions(s.connect().Do("INFO", "stats").Text, "total_error_replies:0\r\n")
}
