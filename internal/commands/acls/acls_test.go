package acls_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/acl"
	"github.com/quoitdb/quoit/internal/clock"
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/commands/acls"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
	"github.com/quoitdb/quoit/internal/testkit/transcript"
)

func TestTranscripts(t *testing.T) { transcript.Run(t, "testdata", embedded.Start) }

func TestRefusalsAreLoggedAndCounted(t *testing.T) {
	server := embedded.Start(t)
	admin, c := client.Connect(t, server.Addr), client.Connect(t, server.Addr)
	admin.Expect("OK", "ACL", "SETUSER", "ann", "on", ">sesame", "+get", "+multi")
	for _, line := range []string{"AUTH ann sesamx", "AUTH ann sesame", "GET k", "GET k", "MULTI", "DEL k"} {
		c.Do(strings.Fields(line)...)
	}
	log := admin.Do("ACL", "LOG").String()
	for _, want := range []string{
		`"count", (integer) 1, "reason", "auth", "context", "toplevel", "object", "AUTH", "username", "ann"`,
		`"count", (integer) 2, "reason", "key", "context", "toplevel", "object", "k", "username", "ann"`,
		`"count", (integer) 1, "reason", "command", "context", "multi", "object", "del", "username", "ann"`,
		"cmd=get user=ann",
	} {
		if !strings.Contains(log, want) || strings.Contains(log, "sesam") {
			t.Errorf("want %s and no password in %s", want, log)
		}
	}
	expectTotals := func(want ...int64) {
		t.Helper()
		for i, reason := range []string{"auth", "cmd", "key", "channel"} {
			if got, err := admin.Conn.InfoInt("stats", "acl_access_denied_"+reason); err != nil || got != want[i] {
				t.Errorf("%s: got %d, %v; want %d", reason, got, err, want[i])
			}
		}
	}
	expectTotals(1, 1, 2, 0)
	admin.Expect("OK", "CONFIG", "RESETSTAT")
	expectTotals(0, 0, 0, 0)
}

func TestLoadKeepsOnlyTheClientsOfUsersThatRemain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "users.acl")
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("user ann on nopass +ping\nuser bob on nopass +ping\n")
	server := embedded.With("--aclfile", path)(t)
	admin, ann, bob := client.Connect(t, server.Addr), client.Connect(t, server.Addr), client.Connect(t, server.Addr)
	ann.Expect("OK", "AUTH", "ann", "x")
	bob.Expect("OK", "AUTH", "bob", "x")
	write("user ann on nopass +echo\n")
	admin.Expect("OK", "ACL", "LOAD")
	ann.Expect(`"hello"`, "ECHO", "hello")
	if reply, err := bob.Conn.Read(); err == nil {
		t.Errorf("got %s, want the connection's end", reply)
	}
	admin.Expect("OK", "ACL", "SETUSER", "cy")
	admin.Expect("OK", "ACL", "SAVE")
	admin.Expect("(integer) 2", "ACL", "DELUSER", "ann", "cy")
	admin.Expect("OK", "ACL", "LOAD")
	admin.Expect(`["ann", "cy", "default"]`, "ACL", "USERS")
}

func newGuard(t *testing.T, settings string) *acls.Guard {
	t.Helper()
	cfg := config.New()
	if err := cfg.LoadText("f", settings); err != nil {
		t.Fatal(err)
	}
	users, err := acl.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return acls.NewGuard(users, cfg, nil, clock.System(), nil)
}

func TestACertificateLogsInAnEnabledUserOnce(t *testing.T) {
	g := newGuard(t, "requirepass x\nuser ann on >x\nuser bob off nopass")
	for name, want := range map[string]string{"ann": "ann", "bob": "default", "nobody": "default"} {
		c := &command.Client{CertifiedUser: name}
		if g.Welcome(c); c.UserName() != want || c.Authenticated != (want == name) {
			t.Errorf("%s became %s, authenticated %t", name, c.UserName(), c.Authenticated)
		}
		if g.Welcome(c); c.UserName() != "default" || c.Authenticated {
			t.Errorf("%s is still logged in after a reset", name)
		}
	}
}

func TestAllowingAllocatesNothing(t *testing.T) {
	long := strings.Repeat("k", 100)
	g := newGuard(t, "user default on nopass +ping (+@read +publish +select|1 ~other ~"+long+"* &"+long+")")
	c := &command.Client{}
	g.Welcome(c)
	for s, count := range map[*spec.Command]int{&spec.Get: 2, &spec.MGet: 500, &spec.Publish: 3} {
		cmd, args := &command.Command{Spec: s}, slices.Repeat([][]byte{[]byte(long)}, count)
		var err error
		if n := testing.AllocsPerRun(200, func() { err = g.Check(c, cmd, args, "toplevel") }); n != 0 || err != nil {
			t.Errorf("%s: %v allocations, %v", s.Name, n, err)
		}
	}
}

func TestARefusalInsideExecHasItsOwnWords(t *testing.T) {
	g, c := newGuard(t, "user default on nopass +get"), &command.Client{}
	g.Welcome(c)
	err := g.Check(c, &command.Command{Spec: &spec.Get}, [][]byte{[]byte("get"), []byte("k")}, "exec")
	if want := "NOPERM no permission to touch the specified keys"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
