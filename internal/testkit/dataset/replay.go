package dataset

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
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

// Subject is a server whose journal is to be checked, with the empty server
// that will replay it.
type Subject struct {
	*testkit.Server
	// Control is a RESP2 connection to the server, older than any password that a test sets.
	Control *client.Conn

	replica     *testkit.Server
	replicaConn *client.Conn
}

// StartSubject starts both servers.
func StartSubject(t testing.TB, start testkit.Starter) *Subject {
	t.Helper()
	// The journal is replayed as a client's commands, which obey deadlines.
	// Starting the replica first keeps its clock from expiring a key early.
	replica := start(t)
	server := start(t)
	return &Subject{
		Server:      server,
		Control:     client.Connect(t, server.Addr).Conn,
		replica:     replica,
		replicaConn: client.Connect(t, replica.Addr).Conn,
	}
}

// CheckReplay replays the journal and demands identical data, deadlines
// included. It may be called once.
func (s *Subject) CheckReplay() error {
	commands, err := Commands(s.Journal())
	if err != nil {
		return err
	}
	replies, err := s.replicaConn.Pipeline(commands)
	if err != nil {
		return fmt.Errorf("replaying the journal: %w", err)
	}
	for i, reply := range replies {
		if reply.IsError() || slices.ContainsFunc(reply.Elems, resp.Value.IsError) {
			return fmt.Errorf("replaying the journal: %.200s answers %.400s", client.Format(commands[i]), reply)
		}
	}
	s.replica.AdvanceTo(s.Now())
	if err := Compare(s.Control, s.replicaConn, 0); err != nil {
		return fmt.Errorf("the journal's replay (got) is not the original (want): %w", err)
	}
	return nil
}
