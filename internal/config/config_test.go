package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect checks pairs of a name and its text.
func expect(t *testing.T, c *Config, pairs ...string) {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if got, found := c.Get(pair[0]); !found || got != pair[1] {
			t.Errorf("%s = %q, want %q", pair[0], got, pair[1])
		}
	}
}

func update(c *Config, args ...string) error {
	var pairs [][2]string
	for pair := range slices.Chunk(args, 2) {
		pairs = append(pairs, [2]string(pair))
	}
	return c.Update(pairs, true)
}

func TestCatalogueIsConsistent(t *testing.T) {
	c, names := New(), 0
	for _, s := range catalogue {
		names += len(strings.Fields(s.names))
		if _, err := s.kind.parse(s.kind.split(s.initial), &value{}); err != nil {
			t.Errorf("the default of %s: %v", s.names, err)
		}
	}
	if names != len(c.byName) {
		t.Errorf("%d names, but only %d distinct", names, len(c.byName))
	}
}

func TestValuesNormalise(t *testing.T) {
	for _, row := range [][3]string{
		{"MAXMEMORY", "2GB", "2147483648"},
		{"maxmemory", "3k", "3000"},
		{"maxmemory", "17179869184gb", "18446744073709551615"},
		{"maxmemory-clients", "0%", "0"},
		{"loglevel", "WARNING", "warning"},
		{"hz", "1000", "500"},
		{"oom-score-adj", "relative", "yes"},
		{"shutdown-on-sigint", "force default NOW", "now force"},
		{"latency-tracking-info-percentiles", "1.23456789 1e2", "1.234568 100"},
		{"client-output-buffer-limit", "replica 1k 2 3", "normal 0 0 0 slave 1000 2 3 pubsub 33554432 8388608 60"},
	} {
		c := New()
		must(t, update(c, row[0], row[1]))
		expect(t, c, row[0], row[2])
	}
}

func TestUpdateRefusesAsRedisDoes(t *testing.T) {
	const failed = "CONFIG SET failed (possibly related to argument "
	for pair, want := range map[[2]string]string{
		{"include", "x"}:         "Unknown option or number of arguments for CONFIG SET - 'include'",
		{"Databases", "1"}:       failed + "'Databases') - can't set immutable config",
		{"dir", "/"}:             failed + "'dir') - can't set protected config",
		{"TIMEOUT", "2"}:         failed + "'TIMEOUT') - duplicate parameter",
		{"LUA-time-limit", "x"}:  failed + "'lua-time-limit') - argument couldn't be parsed into an integer",
		{"port", "65536"}:        failed + "'port') - argument must be between 0 and 65535 inclusive",
		{"maxmemory", "-1"}:      failed + "'maxmemory') - argument must be a memory value",
		{"appendfsync", "often"}: failed + "'appendfsync') - argument(s) must be one of the following: everysec, always, no",
		{"save", "1"}:            failed + "'save') - Invalid save parameters",
	} {
		c := New()
		if err := c.Update([][2]string{{"timeout", "1"}, pair}, false); fmt.Sprint(err) != want {
			t.Errorf("%q: %v", pair, err)
		}
		expect(t, c, "timeout", "0")
	}
}

func TestHandles(t *testing.T) {
	c := New()
	perm, mode, bind := c.Int("unixsocketperm"), c.Bool("protected-mode"), c.Words("bind")
	share, limits := c.Share("maxmemory-clients"), c.OutputLimits()
	if got := fmt.Sprint(perm.Load(), mode.Load(), bind.Load(), share.Bytes(1002)); got != "0 true [* -::*] 250" {
		t.Errorf("defaults: %s", got)
	}
	dir := t.TempDir()
	must(t, c.Set([2]string{"unixsocketperm", "770"}, [2]string{"protected-mode", "no"}, [2]string{"bind", ""},
		[2]string{"maxmemory-clients", "1kb"}, [2]string{"client-output-buffer-limit", "pubsub 3 2 1"},
		[2]string{"io-threads", "1"}, [2]string{"dir", dir}, [2]string{"logfile", "log"}))
	got := fmt.Sprint(perm.Load(), mode.Load(), bind.Load(), share.Bytes(0), limits.Load(PubSubClient))
	if got != "504 false [] 1024 {3 2 1}" {
		t.Errorf("after Set: %s", got)
	}
	if !c.Stated("io-threads") || c.Stated("port") || c.Path("logfile") != dir+"/log" || c.Path("pidfile") != "" {
		t.Error("Stated or Path is wrong")
	}
}

func TestWrongHandlePanics(t *testing.T) {
	for _, name := range []string{"prot", "loglevel"} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			New().Int(name)
		})
	}
}

func TestAllListsAliasesButNothingHidden(t *testing.T) {
	c := New()
	all := maps.Collect(c.All())
	for name, want := range map[string]bool{"slaveof": true, "replicaof": true, "key-load-delay": false, "user": false} {
		if _, listed := all[name]; listed != want {
			t.Errorf("%s listed: %v", name, listed)
		}
	}
	expect(t, c, "key-load-delay", "0")
}

func TestFailedApplyRollsBack(t *testing.T) {
	c := New()
	var seen []int64
	c.OnChange(func() error {
		seen = append(seen, c.Int("timeout").Load())
		return nil
	}, "timeout", "hz")
	c.OnChange(func() error {
		if c.Int("port").Load() == 1 {
			return errors.New("in use")
		}
		return nil
	}, "port")
	must(t, update(c, "timeout", "5", "hz", "20"))
	must(t, update(c, "timeout", "5", "port", "2"))
	err := update(c, "timeout", "9", "maxclients", "3", "port", "1")
	if fmt.Sprint(err) != "CONFIG SET failed (possibly related to argument 'port') - in use" {
		t.Error(err)
	}
	expect(t, c, "timeout", "5", "port", "2", "maxclients", "10000")
	if !slices.Equal(seen, []int64{5, 9, 5}) || c.Stated("maxclients") {
		t.Errorf("applied %v, maxclients stated: %v", seen, c.Stated("maxclients"))
	}
}

func TestChangesAreSerialised(t *testing.T) {
	c := New()
	a, b := c.Int("timeout"), c.Int("tcp-keepalive")
	c.OnChange(func() error {
		if a.Load() != b.Load() {
			return errors.New("saw half a change")
		}
		return nil
	}, "timeout")
	var wg sync.WaitGroup
	for _, n := range []string{"1", "2", "3"} {
		wg.Go(func() {
			for range 200 {
				if err := update(c, "timeout", n, "tcp-keepalive", n); err != nil || a.Load() == 0 {
					t.Error(err, a.Load())
				}
			}
		})
	}
	wg.Wait()
}
