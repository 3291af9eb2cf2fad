package process

import (
	"strings"
	"syscall"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
)

func TestImportCutsOverOnASignal(t *testing.T) {
	from, to := newSite(t), newSite(t)
	from.start(from.serve("--requirepass", "hunter2", "--repl-diskless-sync-delay", "0"))
	to.start(to.serve())
	source, target := from.connect(), to.connect()
	source.Expect("OK", "AUTH", "hunter2")
	source.Expect("OK", "SET", "early", "1", "PXAT", "4000000000000")
	from.expectExit(from.command(binary, "import", from.addr, to.addr), 1, "QUOIT_SOURCE_PASSWORD")

	var out strings.Builder
	cmd := from.command(binary, "import", "--follow", "--verify", from.addr, to.addr)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Environ(), "QUOIT_SOURCE_PASSWORD=hunter2"), &out, &out
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	client.Eventually(t, "the copy", func() bool { return target.Do("EXISTS", "early").Int == 1 })
	source.Expect("OK", "SET", "late", "1")
	if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v:\n%s", err, &out)
	}
	from.expectMentions(out.String(), "copied 1 keys", "Verified 2 keys")
	target.Expect("(integer) 4000000000000", "PEXPIRETIME", "early")

	url := "redis://:hunter2@" + from.addr
	target.Expect("(integer) 2", "INCR", "late")
	out.WriteString(from.expectExit(from.command(binary, "import", "--verify-only", url, to.addr), 1, `"late"`))
	out.WriteString(from.expectExit(from.command(binary, "import", url, to.addr), 1, "--replace"))
	out.WriteString(from.expectExit(from.command(binary, "import", url, to.addr, url), 1, "unexpected"))
	if strings.Contains(out.String(), "hunter2") {
		t.Errorf("the password is in the output:\n%s", &out)
	}
}
