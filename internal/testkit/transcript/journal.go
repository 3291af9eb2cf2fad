package transcript

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/dataset"
)

// unixMs matches the times from 2001 to 2286.
var unixMs = regexp.MustCompile(`^\d{13}$`)

// journalTail spells a growing journal as a transcript does.
type journalTail struct {
	read      func() ([]byte, error)
	seenBytes int
	db        string
	literals  map[string]bool // Arguments in the script, also as seconds turned to milliseconds.
}

func newJournalTail(s *script, read func() ([]byte, error)) *journalTail {
	tail := &journalTail{read: read, db: "0", literals: map[string]bool{}}
	for _, st := range s.steps {
		for _, arg := range st.args {
			tail.literals[arg], tail.literals[arg+"000"] = true, true
		}
	}
	return tail
}

// next returns the commands journalled since the last call, or "none".
func (t *journalTail) next() ([]string, error) {
	journal, err := t.read()
	if err != nil {
		return nil, err
	}
	commands, err := dataset.Commands(journal[t.seenBytes:])
	t.seenBytes = len(journal)
	var lines []string
	for _, args := range commands {
		// Redis passes a command on in the case that the client chose.
		args[0] = strings.ToUpper(args[0])
		switch {
		case args[0] == "SELECT" && len(args) == 2:
			t.db = args[1]
		case args[0] == "MULTI" || args[0] == "EXEC":
			lines = append(lines, args[0])
		case args[0] != "PING":
			lines = append(lines, t.spell(args))
		}
	}
	if len(lines) == 0 {
		lines = []string{"none"}
	}
	return lines, err
}

func (t *journalTail) spell(args []string) string {
	for i, arg := range args {
		if unixMs.MatchString(arg) && !t.literals[arg] {
			args[i] = "<deadline>"
		}
	}
	if t.db != "0" {
		return fmt.Sprintf("(db %s) %s", t.db, client.Format(args))
	}
	return client.Format(args)
}
