package dataset

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

// Commands decodes a journal.
func Commands(journal []byte) ([][]string, error) {
	var commands [][]string
	for r := bufio.NewReader(bytes.NewReader(journal)); ; {
		v, err := resp.ReadValue(r)
		if errors.Is(err, io.EOF) {
			return commands, nil
		}
		if err != nil {
			return nil, fmt.Errorf("journal: %w", err)
		}
		if v.Kind != resp.KindArray || len(v.Elems) == 0 {
			return nil, fmt.Errorf("journal: %s is not a command", v)
		}
		commands = append(commands, client.Strings(v))
	}
}

// Subject is a server whose data must outlive it.
type Subject struct {
	*testkit.Server
	// Control is a RESP2 connection to the server, older than any password that a test sets.
	Control *client.Conn

	t testing.TB
}

// StartSubject starts the server.
func StartSubject(t testing.TB, start testkit.Starter) *Subject {
	t.Helper()
	server := start(t)
	return &Subject{Server: server, Control: client.Connect(t, server.Addr).Conn, t: t}
}

// CheckReplay demands identical data, deadlines included, from a replay of the
// journal and then from a dump. It ends the server.
func (s *Subject) CheckReplay() error {
	want, err := Read(s.Control)
	if err != nil {
		return err
	}
	addr, err := s.Replay(s.Journal())
	if err != nil {
		return fmt.Errorf("replaying the journal: %w", err)
	}
	if err := s.expect(want, addr); err != nil {
		return fmt.Errorf("the journal's replay (got) is not the original (want): %w", err)
	}
	if err := client.Poll("the end of any background save", s.save); err != nil {
		return fmt.Errorf("saving: %w", err)
	}
	if err := s.expect(want, s.Reopen()); err != nil {
		return fmt.Errorf("the loaded dump (got) is not the original (want): %w", err)
	}
	return nil
}

func (s *Subject) save() (saved bool, err error) {
	_, err = s.Control.Call(resp.KindStatus, "SAVE")
	if err != nil && strings.Contains(err.Error(), "already in progress") {
		return false, nil
	}
	return err == nil, err
}

func (s *Subject) expect(want Set, addr string) error {
	got, err := Read(client.Connect(s.t, addr).Conn)
	if err != nil {
		return err
	}
	return want.Diff(got, 0)
}
