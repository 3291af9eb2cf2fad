package config

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// writeFiles makes a folder of the given names and texts, and enters it.
func writeFiles(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		must(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func TestFileInEverySpelling(t *testing.T) {
	data, err := os.ReadFile("testdata/typical.conf")
	must(t, err)
	text := string(data)
	for name, variant := range map[string]string{
		"plain":    text,
		"windows":  "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"cr":       strings.ReplaceAll(text, "\n", "\r"),
		"indented": "\t " + strings.ReplaceAll(text, "\n", " \t\n\t "),
		"case":     strings.Replace(text, "maxmemory 2gb", "MaxMemory\t'2GB'", 1),
	} {
		c := New()
		must(t, c.LoadText(name, variant))
		expect(t, c, "bind", "127.0.0.1 -::1", "requirepass", "open sesame", "maxmemory", "2147483648",
			"replica-read-only", "no", "client-output-buffer-limit",
			"normal 0 0 0 slave 134217728 67108864 60 pubsub 16777216 8388608 30")
		if got := c.Renames(); !slices.Equal(got, []Rename{{"FLUSHALL", "", name + ":20"}}) {
			t.Errorf("renames: %v", got)
		}
	}
}

func TestFlags(t *testing.T) {
	for _, row := range []struct{ args, want []string }{
		{[]string{"a.conf", "--save"}, []string{"port", "1", "save", ""}},
		{[]string{"a.conf", "--save", "--port", "2"}, []string{"port", "2"}},
		{[]string{"a.conf", "--save", "", "-"}, []string{"port", "3"}},
		{[]string{"-", "--port 4", "--hz", "5"}, []string{"port", "4", "hz", "5"}},
		{[]string{"--requirepass", "--port", "--bind", "::1", "-::2"}, []string{"requirepass", "--port", "bind", "::1 -::2"}},
		{[]string{"--bind", "a b", "--requirepass", `x "y`}, []string{"bind", "a b", "requirepass", `x "y`}},
		{[]string{"--replicaof", "a", "1", "--slaveof", "NO ONE"}, []string{"replicaof", ""}},
	} {
		writeFiles(t, map[string]string{"a.conf": "port 1\nsave 60 1"})
		c := New()
		must(t, c.LoadArgs(row.args, strings.NewReader("port 3")))
		expect(t, c, row.want...)
		if filepath.IsAbs(c.File()) != (row.args[0] == "a.conf") {
			t.Errorf("%q: File() = %q", row.args, c.File())
		}
	}
}

func TestErrorsSayWhereAndWhy(t *testing.T) {
	for text, want := range map[string]string{
		"\nmaxmemroy 1":                            `f:2: maxmemroy: unknown setting; the nearest known one is "maxmemory"`,
		"port 1 # main":                            "f:1: port: wrong number of arguments (a comment needs a line of its own)",
		"dir /no/such/folder":                      "f:1: dir: No such file or directory",
		"[server]":                                 "f:1: expected the name of a setting",
		"\xff\xfep\x00o\x00":                       "f: the file is UTF-16 or binary; save it as UTF-8",
		"hz 5\nloadmodule a.so":                    "f:2: loadmodule: modules are not supported",
		"loadmodule a\nhz 5":                       "f:1: loadmodule: modules are not supported",
		"cluster-databases 2\ncluster-enabled yes": "f:1: cluster-databases: a cluster has only database 0",
		"cluster-enabled yes\nreplicaof a 1":       "f:2: replicaof: not allowed in cluster mode; use CLUSTER REPLICATE",
		"rename-command a":                         "f:1: rename-command: wrong number of arguments",
		"requirepass my secret":                    "f:1: requirepass: wrong number of arguments",
		`requirepass "secret`:                      "f:1: unbalanced quotes",
		"requirepass=secret":                       "f:1: requirepass...: put a space between the name and its value",
		"requirepasssecret":                        "f:1: requirepass...: put a space between the name and its value",
		"user \"\"":                                "f:1: user: wrong number of arguments",
	} {
		c := New()
		if err := c.LoadText("f", text); fmt.Sprint(err) != want {
			t.Errorf("%q: %v", text, err)
		}
		expect(t, c, "hz", "10")
	}
	if err := New().LoadArgs([]string{"--rdma-port", "1"}, nil); fmt.Sprint(err) != "--rdma-port: RDMA is not supported" {
		t.Error(err)
	}
}

func TestIncludes(t *testing.T) {
	writeFiles(t, map[string]string{
		"main.conf":      "port 1\ndir d[1]\ninclude *.conf\ninclude none*\nhz 4",
		"d[1]/a.conf":    "port 2\nhz 2\ntimeout 2",
		"d[1]/b.conf":    "port 3",
		"d[1]/.old.conf": "junk",
	})
	c := New()
	must(t, c.LoadArgs([]string{"main.conf"}, nil))
	expect(t, c, "port", "3", "hz", "4", "timeout", "2", "dir", filepath.Join(filepath.Dir(c.File()), "d[1]"))
}

func TestIncludesAreBounded(t *testing.T) {
	files := map[string]string{"a": "include b", "b": "include ./a", "lost": "include gone", "wide9": ""}
	for i := range maxIncludeDepth {
		files[fmt.Sprint("deep", i)] = fmt.Sprint("include deep", i+1)
		files[fmt.Sprint("wide", i%9)] = strings.Repeat(fmt.Sprintln("include", fmt.Sprint("wide", i%9+1)), 20)
	}
	writeFiles(t, files)
	for name, want := range map[string]string{
		"a": "includes itself", "deep0": "nested more than", "wide0": "larger than 16 MB", "lost": "lost:1: include: open",
	} {
		if err := New().LoadArgs([]string{name}, nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestSaveLinesAddUp(t *testing.T) {
	d, err := rehearse("f", []string{"save 1 1", `save ""`, "save 900 1", `save "60 5"`})
	must(t, err)
	if got := d.value(d.config.cell("save")).text; got != "900 1 60 5" {
		t.Errorf("save = %q", got)
	}
}

func TestBareSaveLineDropsOnlyTheDefaultRules(t *testing.T) {
	c := New()
	must(t, c.LoadText("f", "SAVE \n"))
	expect(t, c, "save", "", "appendonly", "no")
	c = New()
	must(t, c.LoadText("f", "save 60 1\nsave\n"))
	expect(t, c, "save", "60 1", "appendonly", "yes")
}

// FuzzFile checks that whatever loads is written back as text that loads the same.
func FuzzFile(f *testing.F) {
	f.Add("bind a 'b c'\nrequirepass \"\\x00\\n\\\"\"\r\nsave 1 2\nsave 3 4\nslaveof no one\nmaxmemory-clients 5%")
	f.Add("notify-keyspace-events Kg$\nclient-output-buffer-limit 'pubsub 1k 1 1'\nunixsocketperm 0700")
	f.Add(`bind '"a\"b"'`)
	f.Fuzz(func(t *testing.T, text string) {
		// Starting at the nesting limit keeps the input from including real files.
		l := loader{draft: draft{config: New()}, open: make([]fs.FileInfo, maxIncludeDepth)}
		if l.stream("f", strings.NewReader(text)) != nil {
			return
		}
		for _, c := range l.changes {
			if c.cell.marks&fileOnly != 0 {
				continue
			}
			c.cell.value.Store(c.after)
			line := c.cell.line(c.name)
			d, err := rehearse("f", []string{line})
			if err != nil || d.value(d.config.cell(c.name)).text != c.after.text {
				t.Errorf("%q became %s: %v", c.after.text, line, err)
			}
		}
	})
}

func TestRewrite(t *testing.T) {
	writeFiles(t, map[string]string{
		"real.conf": "# Mine.\nport 1\n\nSLAVE-priority 5\nport 2\nhz 3\ninclude more.conf\nrename-command KEYS K\n",
		"more.conf": "hz 4\ntimeout 7\n",
	})
	must(t, os.Chmod("real.conf", 0o640))
	must(t, os.Symlink("real.conf", "link.conf"))
	c := New()
	must(t, c.LoadArgs([]string{"link.conf", "--io-threads", "1"}, nil))
	must(t, update(c, "hz", "6", "replica-priority", "8", "requirepass", "a\"\nport 9"))
	want := `# Mine.
port "2"

SLAVE-priority "8"
hz "6"
include more.conf
rename-command KEYS K
# Generated by CONFIG REWRITE
` + c.cell("dir").line("dir") + `
hz "6"
io-threads "1"
requirepass "a\"\x0aport 9"
`
	must(t, c.Rewrite())
	got, err := os.ReadFile("real.conf")
	must(t, err)
	if string(got) != want {
		t.Errorf("rewritten as:\n%s", got)
	}
	must(t, c.Rewrite())
	info, err := os.Stat("real.conf")
	must(t, err)
	if info.Mode() != 0o640 || info.Size() != int64(len(want)) {
		t.Errorf("after a second rewrite: mode %v, %d bytes", info.Mode(), info.Size())
	}
	restarted := New()
	must(t, restarted.LoadArgs([]string{"link.conf"}, nil))
	if !maps.Equal(maps.Collect(c.All()), maps.Collect(restarted.All())) {
		t.Error("a restart finds other settings")
	}
}

func TestRewriteKeepsTheFileIfARestartWouldFail(t *testing.T) {
	const text = "include b\n"
	writeFiles(t, map[string]string{"a": text, "b": ""})
	c := New()
	must(t, c.LoadArgs([]string{"a"}, nil))
	must(t, os.Remove("b"))
	err := c.Rewrite()
	if got, _ := os.ReadFile("a"); err == nil || string(got) != text {
		t.Errorf("error %v, file %q", err, got)
	}
}
