//go:build interop

package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

func peerSettings(server *client.Client, pattern string) map[string]string {
	all := make(map[string]string)
	for pair := range slices.Chunk(client.Strings(server.Do("CONFIG", "GET", pattern)), 2) {
		all[pair[0]] = pair[1]
	}
	return all
}

func TestNamesAndDefaultsAreThePeers(t *testing.T) {
	redis := client.Connect(t, peer.StartRedis(t).Addr)
	valkey := client.Connect(t, peer.StartValkey(t).Addr)
	c := New()
	listed := maps.Collect(c.All())
	for name := range peerSettings(redis, "*") {
		if _, ok := listed[name]; !ok {
			t.Errorf("%s is not listed", name)
		}
	}
	// Tools set back all that is listed but Redis's fixed settings, so Valkey's are not listed.
	for name := range peerSettings(valkey, "*") {
		if _, found := c.Get(name); !found {
			t.Errorf("%s is not known", name)
		}
	}
	// The test's own flags set the first five, and the rest have our own defaults.
	differing := []string{
		"port", "bind", "dir", "save", "appendonly",
		"appendfsync", "maxmemory-clients", "cluster-node-timeout", "cluster-link-sendbuf-limit",
	}
	own := []string{"cluster-secret", "cluster-zone", "replica-acks"}
	for name, s := range c.byName {
		want := peerSettings(valkey, name)
		maps.Copy(want, peerSettings(redis, name))
		got, found := c.Get(name)
		if slices.Contains(own, name) {
			if !found || len(want) != 0 {
				t.Errorf("%s is not Quoit's own", name)
			}
		} else if found != (len(want) == 1) || got != want[name] && !slices.Contains(differing, name) {
			t.Errorf("%s = %q, want %q", s.name, got, want)
		}
	}
}

var probes = []string{
	"", "x", "a/b", "a b", "YES", "no", "0", "1", "-1", "+1", "01", "7", "512", "70000", "4294967296",
	"9223372036854775807", "-9223372036854775808", "3MB", "2k", "1.5", "50%", "101%", "1 2", "1 2 3", "::1",
	"now FORCE", "save nosave", "net", "relative", "KEA", "Elgn", "g$lshzxetdaS", "pubsub 1k 2 3", "master 1 2 3",
}

// unexercised are the settings whose checks in Redis concern what we only store.
var unexercised = []string{
	"array-sparse-kmax", "array-sparse-kmin", "cluster-slot-stats-enabled", "key-memory-histograms",
	"locale-collate", "proc-title-template", "watchdog-period",
}

// disruptive reports whether applying a value could cut the peer off or have it listen elsewhere.
func disruptive(name string) bool {
	return strings.HasPrefix(name, "tls-") || slices.Contains([]string{
		"port", "bind", "requirepass", "maxclients", "maxmemory", "maxmemory-clients", "timeout", "appendonly",
		"oom-score-adj", "client-output-buffer-limit", "lookahead",
	}, name)
}

func TestValuesAreJudgedAsInRedis(t *testing.T) {
	redis := client.Connect(t, peer.StartRedis(t).Addr)
	for name, s := range New().byName {
		initial, known := peerSettings(redis, name)[name]
		if !known || slices.Contains(unexercised, name) {
			continue
		}
		for _, text := range probes {
			// A bad second pair has the first one checked but never applied.
			guard := "lfu-decay-time"
			if name == guard {
				guard = "hz"
			}
			want := redis.Do("CONFIG", "SET", name, text, guard, "x").Text
			if got := fmt.Sprint("ERR ", New().Update([][2]string{{name, text}, {guard, "x"}}, false)); got != want {
				t.Errorf("%s %q:\n got %s\nwant %s", name, text, got, want)
			}
			v, err := s.kind.parse(s.kind.split(text), s.value.Load())
			if err != nil || disruptive(name) || s.marks&(immutable|protected) != 0 {
				continue
			}
			redis.Expect("OK", "CONFIG", "SET", name, text)
			if want := peerSettings(redis, name)[name]; v.text != want {
				t.Errorf("%s %q reads back as %q, want %q", name, text, v.text, want)
			}
			redis.Expect("OK", "CONFIG", "SET", name, initial)
		}
	}
}
