package quoit_test

import (
	"os"
	"strings"
	"testing"

	"github.com/quoitdb/quoit"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

func TestFilesAreUsedOnlyOnRequest(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	run := func(settings map[string]string, use func(*client.Client)) {
		t.Helper()
		server, err := quoit.Start(quoit.Options{Settings: settings})
		if err != nil {
			t.Fatal(err)
		}
		use(client.Connect(t, server.Addr()))
		if err := server.Close(); err != nil {
			t.Error(err)
		}
	}
	inMemory := func(c *client.Client) {
		c.Expect("(integer) 1", "INCR", "n")
		for _, line := range []string{"SAVE", "BGSAVE", "BGREWRITEAOF", "CONFIG SET appendonly yes"} {
			if reply := c.Do(strings.Fields(line)...); !strings.Contains(reply.Text, "in memory only") {
				t.Errorf("%s: %s", line, reply)
			}
		}
	}
	run(nil, inMemory)
	if files, err := os.ReadDir(dir); len(files) > 0 || err != nil {
		t.Errorf("the folder has %v, %v", files, err)
	}
	for _, want := range []string{"(integer) 1", "(integer) 2"} {
		run(map[string]string{"dir": dir}, func(c *client.Client) { c.Expect(want, "INCR", "n") })
	}
	run(nil, inMemory)
}
