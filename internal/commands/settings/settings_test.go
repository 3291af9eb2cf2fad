package settings_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/commands/settings"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/resp"
)

// server calls the handlers directly, to pose as a remote client and to see RESETSTAT's effect.
type server struct {
	table  *command.Table
	resets int
}

func start(t *testing.T, args ...string) *server {
	t.Helper()
	cfg := config.New()
	if err := cfg.LoadArgs(args, nil); err != nil {
		t.Fatal(err)
	}
	s := &server{table: command.NewTable()}
	settings.Register(s.table, cfg, func() { s.resets++ })
	return s
}

func (s *server) do(line string, local bool) string {
	c := command.Call{Args: bytes.Fields([]byte(line)), Reply: new(resp.Writer), Client: &command.Client{Local: local}}
	cmd, err := s.table.Resolve(c.Args)
	if err == nil {
		err = cmd.Handler(&c)
	}
	if err != nil {
		return err.Error()
	}
	return strings.TrimSpace(string(c.Reply.Bytes()))
}

func TestProtectedSettings(t *testing.T) {
	const refused = "ERR CONFIG SET failed (possibly related to argument 'dbfilename') - can't set protected config"
	for mode, want := range map[string][2]string{"no": {refused, refused}, "local": {"+OK", refused}, "yes": {"+OK", "+OK"}} {
		s := start(t, "--enable-protected-configs", mode)
		const line = "CONFIG SET dbfilename x"
		if got := [2]string{s.do(line, true), s.do(line, false)}; got != want {
			t.Errorf("%s: local and remote clients get %q", mode, got)
		}
	}
}

func TestResetStat(t *testing.T) {
	s := start(t)
	if got := s.do("CONFIG RESETSTAT", true); got != "+OK" || s.resets != 1 {
		t.Errorf("reply %q, %d resets", got, s.resets)
	}
}

func TestRewriteSurvivesARestart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "redis.conf")
	if err := os.WriteFile(path, []byte("timeout 1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := start(t, path)
	if got := s.do("CONFIG SET timeout 7", true) + s.do("CONFIG REWRITE", true); got != "+OK+OK" {
		t.Fatal(got)
	}
	if got := start(t, path).do("CONFIG GET timeou? TIMEOUT", true); got != "*2\r\n$7\r\ntimeout\r\n$1\r\n7" {
		t.Errorf("after a restart: %q", got)
	}
}
