package nodesconf

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/control/votes/boltstore"
	"github.com/quoitdb/quoit/internal/disk"
	"github.com/quoitdb/quoit/internal/slot"
)

// recorded returns files that Redis 7.0, Redis 8.8 and Valkey 9.1 wrote for the same cluster.
func recorded(t testing.TB) (texts []string) {
	for _, name := range []string{"redis7", "redis", "valkey"} {
		texts = append(texts, read(t, "testdata/"+name+".conf"))
	}
	return texts
}

func read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func mustParse(t *testing.T, text string) *File {
	t.Helper()
	f, err := Parse(text)
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return f
}

func TestReadsWhatTheServersWrite(t *testing.T) {
	for _, text := range recorded(t) {
		f := mustParse(t, text)
		at := slices.IndexFunc(f.Lines, func(h topology.Heir) bool { return h.Node == f.Node })
		own, address := f.Lines[at], f.Nodes[at].Address
		replicas := slices.DeleteFunc(slices.Clone(f.Lines), func(h topology.Heir) bool { return h.Primary != f.Node })
		got := fmt.Sprintln(len(f.Lines), f.Epoch, own.ConfigEpoch, own.Slots.Len(), own.Marks[0].Slot, own.Marks[0].Importing,
			len(replicas), address.IP, address.BusPort-address.Port)
		if want := "3 2 1 8999 5 false 1 127.0.0.1 10000\n"; got != want {
			t.Errorf("got %swant %sfrom\n%s", got, want, text)
		}
		edited := "\ufeff\r\n" + strings.NewReplacer("\n", " \r\n\r\n", " ", "\t ").Replace(strings.ToUpper(text))
		if other := mustParse(t, edited); !reflect.DeepEqual(other, f) {
			t.Errorf("%q reads as %+v, not %+v", edited, other, f)
		}
	}
}

func TestAddresses(t *testing.T) {
	for word, want := range map[string]topology.Address{
		"::1:7000@7001":                   {IP: "::1", Port: 7000, BusPort: 7001},
		"10.0.0.1:7000":                   {IP: "10.0.0.1", Port: 7000, BusPort: 17000},
		":0@0,,tls-port=0":                {},
		"db-0.svc:1@2,,tcp-port=3,later=": {IP: "db-0.svc", TLSPort: 1, BusPort: 2, Port: 3},
	} {
		if got, err := parseAddress(word); got != want || err != nil {
			t.Errorf("%s: got %+v, %v", word, got, err)
		}
	}
}

func TestBadLinesAreNamed(t *testing.T) {
	a, b := string(id("a")), string(id("b"))
	own := a + " :1@2 myself,master - 0 0 1 connected"
	for text, want := range map[string]string{
		"\nport 7000":                                   "line 2: a node needs 8 fields, and this has 2",
		own[1:]:                                         "is not a node id",
		own + " 16384":                                  `"16384" is not a range of slots`,
		own + " 9-8":                                    `"9-8" is not a range of slots`,
		own + " [5->-" + b:                              "is not an open slot",
		own + "\n" + own:                                "is listed twice",
		own + "\n" + b + own[len(a):]:                   "a second node has the flag myself",
		own + "\nvars currentEpoch":                     "a variable has no value",
		own + "\nvars currentEpoch -1":                  `"-1" is not an epoch`,
		a + " :1@2 master - 0 0 1 connected":            "no line has the flag myself",
		a + " :70000@2 myself - 0 0 1 connected":        `"70000" is not a port`,
		a + " a/b:1@2 myself - 0 0 1 connected":         `"a/b" is not a host`,
		a + " :1@2 myself " + b + " 0 0 1 connected 12": "a replica has slots",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestTakeOver(t *testing.T) {
	path, text := filepath.Join(t.TempDir(), "nodes.conf"), recorded(t)[1]
	write := func(path, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(wantFound bool, wantErr error) {
		t.Helper()
		if found, err := TakeOver(path); found != wantFound || !errors.Is(err, wantErr) {
			t.Fatalf("got %v, %v; want %v, %v", found, err, wantFound, wantErr)
		}
	}
	expect(false, nil)
	write(path, "\r\n \n")
	if expect(false, nil); read(t, path) != "" {
		t.Error("a blank file is left for boltstore to refuse")
	}
	write(path, text[:50])
	if expect(false, boltstore.ErrDamaged); read(t, path) != text[:50] {
		t.Error("a refused file has changed")
	}

	write(path, text)
	running, err := os.Open(path)
	if err != nil || unix.Flock(int(running.Fd()), unix.LOCK_EX) != nil {
		t.Fatal("cannot lock the file as Redis does:", err)
	}
	expect(false, boltstore.ErrInUse)
	running.Close()

	write(path+Suffix, "from an attempt that was cut short")
	write(filepath.Join(filepath.Dir(path), disk.TempPrefix+"nodes.conf"), "likewise")
	expect(true, nil)
	expect(false, nil)
	store, err := boltstore.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	state, err := store.Load()
	if err != nil || state.Self != mustParse(t, text).Node || len(state.Map.Nodes) != 3 || read(t, path+Suffix) != text {
		t.Errorf("the state is %+v, %v, and the copy %q", state, err, read(t, path+Suffix))
	}
	if _, err := Original(path, id("a")); err == nil {
		t.Error("another node's file passes for the original")
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range recorded(f) {
		f.Add(text)
	}
	f.Add(conf("a", "a b 1; b a 2; c - 2 0-9 [3->-a] [77-<-d]; d! - 2 5"))
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse(text)
		if file == nil || err != nil {
			return
		}
		m := topology.Inherit(file.Nodes)
		var claimed slot.Set
		for i, line := range file.Lines {
			file.Node, claimed = line.Node, claimed.Union(line.Slots)
			m = try(t, m, file.Testimony(topology.Copy{Keys: i % 3}))
		}
		slots, nodes := 0, 0
		for _, s := range m.Shards {
			slots, nodes = slots+s.Slots.Len(), nodes+len(s.Nodes)
		}
		if !m.Estate.Settled || len(m.Estate.Heirs) > 0 || slots != claimed.Len() || nodes != len(file.Nodes) {
			t.Fatalf("%s, from %v", describe(m), claimed)
		}
	})
}
