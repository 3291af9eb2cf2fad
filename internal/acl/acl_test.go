package acl

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/config"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func start(t testing.TB, args ...string) (*Users, *config.Config) {
	t.Helper()
	cfg := config.New()
	must(t, cfg.LoadArgs(args, nil))
	us, err := New(cfg)
	must(t, err)
	return us, cfg
}

func set(t *testing.T, us *Users, name string, rules ...string) {
	t.Helper()
	_, err := us.Set(name, rules)
	must(t, err)
}

func listing(us *Users) (text string) {
	for _, u := range us.All() {
		text += u.Line() + "\n"
	}
	return text
}

func TestFileAsPeopleSaveIt(t *testing.T) {
	const plain = "user ann on >it's\"é ~a* +get (+set ~b*)\nuser bob off\n"
	want, _ := start(t, "--aclfile", write(t, t.TempDir(), "f", plain))
	if want.Authenticate("ann", []byte(`it's"é`)) == nil {
		t.Error("the password was misread")
	}
	for name, text := range map[string]string{
		"CRLF": strings.ReplaceAll(plain, "\n", "\r\n"), "CR": strings.ReplaceAll(plain, "\n", "\r"),
		"tabs": strings.ReplaceAll(plain, " ", "\t"), "columns": strings.ReplaceAll(plain, " ", "  "),
		"BOM": "\ufeff" + plain, "unfinished": strings.TrimSpace(plain), "comments": "# Ann's\n\n  #more\n" + plain + " \n",
	} {
		if got, _ := start(t, "--aclfile", write(t, t.TempDir(), "f", text)); listing(got) != listing(want) {
			t.Errorf("%s: got %s", name, listing(got))
		}
	}
}

func TestABadFileChangesNothing(t *testing.T) {
	dir := t.TempDir()
	us, _ := start(t, "--aclfile", write(t, dir, "f", "user ann on"))
	before := listing(us)
	for line, want := range map[string]string{
		"user cy >open sesame":   "f:2: Syntax error",
		"user cy <sesame":        "f:2: The password you are trying to remove",
		"user cy #sesame":        "f:2: The password hash must",
		"user cy on # a note":    "a comment needs a line of its own",
		"user cy (+no >sesame)":  "f:2: Error in applying operation '(+no >(redacted)': Unknown command",
		"user cy (+get >sesame":  "f:2: Unmatched parenthesis",
		"user bob":               "f:2: Duplicate user 'bob'",
		">sesame":                "f:2 should start with user keyword",
		"user  on nopass +@all":  "f:2 should start with user keyword",
		"u\x00s\x00e\x00r\x00 a": "save it as UTF-8",
	} {
		write(t, dir, "f", "user bob on\n"+line)
		if err := us.Load(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
		if listing(us) != before {
			t.Fatalf("%s: the users changed", line)
		}
	}
}

func TestErrorsHoldNoPassword(t *testing.T) {
	us, _ := start(t)
	for _, rule := range []string{"<sesame", "#sesame", "!sesame", "(>sesame)", "(+get >sesame", `(">sesame")`} {
		if _, err := us.Set("ann", []string{rule}); err == nil || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: got %v", rule, err)
		}
	}
}

func TestRequirepassAppliesUnlessTheDefaultUserIsDeclared(t *testing.T) {
	for text, password := range map[string]string{"user ann": "setting", "user default on >declared": "declared"} {
		path := write(t, t.TempDir(), "f", text)
		for _, args := range [][]string{{path}, {"--aclfile", path}} {
			us, _ := start(t, append(args, "--requirepass", "setting")...)
			for _, attempt := range []string{"setting", "declared"} {
				if got := us.Authenticate(DefaultName, []byte(attempt)) != nil; got != (attempt == password) {
					t.Errorf("%s in %s: logging in with %s gave %t", text, args, attempt, got)
				}
			}
		}
	}
}

func TestBadDirectivesStopTheStart(t *testing.T) {
	for text, want := range map[string]string{
		"user a\nuser a": "f:2: Duplicate user", "user a +no": "f:1: Error in applying operation '+no'",
		"aclfile x\nuser a": "f:2: user: declare users either", "aclfile /no/such": "No such file or directory",
	} {
		cfg := config.New()
		must(t, cfg.LoadText("f", text))
		if _, err := New(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

var awkwardRules = []string{"on", ">x", `~a"b`, "%RW~*", "~\xff'", "&\\", `("~it's" "~a)" "+select|\"\\")`}

func TestSaveKeepsTheUsersAndTheMode(t *testing.T) {
	path := write(t, t.TempDir(), "f", "")
	us, _ := start(t, "--aclfile", path)
	set(t, us, "ann", awkwardRules...)
	must(t, os.Chmod(path, 0o640))
	for _, mode := range []os.FileMode{0o640, 0o600} {
		must(t, us.Save())
		info, err := os.Stat(path)
		must(t, err)
		if again, _ := start(t, "--aclfile", path); listing(again) != listing(us) || info.Mode() != mode {
			t.Errorf("got mode %v and %s", info.Mode(), listing(again))
		}
		must(t, os.Remove(path))
	}
}

func TestRewriteRecordsTheUsers(t *testing.T) {
	dir := t.TempDir()
	included := write(t, dir, "more.conf", "user far on >x\n")
	path := write(t, dir, "redis.conf", "# Ann\nuser ann on\nuser gone on\nrequirepass p\ninclude "+included)
	us, cfg := start(t, path)
	set(t, us, "ann", "+get")
	set(t, us, `n"ew`, awkwardRules...)
	_, err := us.Delete([]string{"gone"})
	must(t, err)
	for _, defaultRule := range []string{"on", "-keys"} {
		set(t, us, DefaultName, defaultRule)
		must(t, cfg.Rewrite())
		text, err := os.ReadFile(path)
		must(t, err)
		if again, _ := start(t, path); listing(again) != listing(us) {
			t.Errorf("a restart finds\n%swant\n%s", listing(again), listing(us))
		}
		if !strings.HasPrefix(string(text), "# Ann\n"+us.Find("ann").Line()) || strings.Contains(string(text), "user default") != (defaultRule != "on") {
			t.Errorf("the file is\n%s", text)
		}
	}
	set(t, us, "far", "off")
	if err := cfg.Rewrite(); err == nil || !strings.Contains(err.Error(), "more.conf:1") {
		t.Errorf("got %v, want the included line", err)
	}
}

func TestLogGroupsAndTrims(t *testing.T) {
	var l Log
	add := func(object string, nowMs, limit int64) {
		l.Add(Refusal{Reason: DeniedKey, Object: object}, "", nowMs, limit)
	}
	expect := func(want string) {
		t.Helper()
		var got []string
		for _, e := range l.Latest(3) {
			got = append(got, fmt.Sprintf("%d:%s*%d", e.ID, e.Object, e.Count))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	add("a", 0, 99)
	add("b", 0, 99)
	add("a", 60_000, 99)
	add("b", 60_001, 99)
	expect("2:b*1 0:a*2 1:b*1")
	for i := range 9 {
		add(fmt.Sprint(i), 60_001, 99)
	}
	add("a", 60_001, 2)
	expect("12:a*1 11:8*1")
	add("a", 60_001, 0)
	if expect(""); l.Total(DeniedKey) != 15 {
		t.Errorf("the total is %d", l.Total(DeniedKey))
	}
}

// FuzzRules checks that rules apply whole or not at all, and that what is saved loads.
func FuzzRules(f *testing.F) {
	f.Add(strings.Join(awkwardRules, "\n"))
	f.Add("on\n+@read\n-get\n+config|get\n+select|0\n(+set\n%W~a*)\n&c\nreset\n#00")
	f.Add("~a\n%r~*\n%w~*\n()\n+eval")
	us, _ := start(f)
	e := us.editor()
	reload := func(t *testing.T, r *Rights) *Rights {
		directives, err := splitLines("f", []string{"user u " + strings.Join(r.rules(), " ")})
		must(t, err)
		declared, err := us.declare(directives)
		must(t, err)
		return declared["u"]
	}
	f.Fuzz(func(t *testing.T, text string) {
		before, err := e.edit(e.blank(), []string{">p", "%R~a", "&c", "+get", "+set", "(+del)"})
		must(t, err)
		rules := before.rules()
		after, err := e.edit(before, strings.Split(text, "\n"))
		if !slices.Equal(before.rules(), rules) {
			t.Fatalf("published rights became %q", before.rules())
		}
		if err != nil {
			return
		}
		// Loading drops only the patterns that a final ~* makes needless.
		got, want := strings.Join(reload(t, after).rules(), " "), strings.Join(after.rules(), " ")
		if got != want && (len(got) >= len(want) || !strings.Contains(want, " ~* ")) {
			t.Fatalf("saved %q, loaded %q", want, got)
		}
	})
}
