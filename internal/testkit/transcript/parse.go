package transcript

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit/relax"
)

const (
	resp3Prefix   = "resp3: "
	journalPrefix = "journal:"
)

type action int

const (
	actionCall action = iota
	actionBlock
	actionSend
	actionRead
	actionClose
	actionWait
)

// step is one thing to do, with what it is expected to give.
type step struct {
	leading []string // The comments and blank lines before it.
	source  string
	line    int

	action action
	conn   string
	args   []string
	rule   relax.Rule
	pause  time.Duration

	reply, reply3 string
	journal       []string // Nil unless pinned.
}

func (s *step) reads() bool { return s.action == actionCall || s.action == actionRead }

// script is a parsed file.
type script struct {
	path     string
	steps    []*step
	trailing []string // The comments after the last step.
}

var (
	exchangeLine = regexp.MustCompile(`^([A-Z]?)([<>])(?: +\[([^\]]*)\])?(?: +(.*))?$`)
	closeLine    = regexp.MustCompile(`^close ([A-Z])$`)
	waitLine     = regexp.MustCompile(`^wait (\d{1,9})$`)
)

func load(path string) (*script, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s := &script{path: path}
	for i, line := range strings.Split(strings.TrimRight(string(text), "\n"), "\n") {
		if err := s.addLine(line, i+1); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
	}
	if len(s.steps) == 0 {
		return nil, fmt.Errorf("%s has no steps", path)
	}
	return s, nil
}

func (s *script) addLine(line string, number int) error {
	if strings.TrimSpace(line) == "" || line[0] == '#' {
		s.trailing = append(s.trailing, line)
		return nil
	}
	next, err := parseStep(line)
	if err != nil {
		return err
	}
	if next != nil {
		next.leading, next.source, next.line = s.trailing, line, number
		s.steps, s.trailing = append(s.steps, next), nil
		return nil
	}
	if len(s.steps) == 0 {
		return fmt.Errorf("%q is not a step", line)
	}
	return s.steps[len(s.steps)-1].addExpectation(line)
}

func (s *step) addExpectation(line string) error {
	if command, ok := strings.CutPrefix(line, journalPrefix); ok {
		s.journal = append(s.journal, strings.TrimSpace(command))
	} else if reply, ok := strings.CutPrefix(line, resp3Prefix); ok && s.reply != "" && s.reply3 == "" {
		s.reply3 = reply
	} else if s.reads() && s.reply == "" {
		s.reply = line
	} else {
		return fmt.Errorf("%q is not a step, and no reply is due", line)
	}
	return nil
}

// parseStep returns nil if the line is not a step.
func parseStep(line string) (*step, error) {
	if m := closeLine.FindStringSubmatch(line); m != nil {
		return &step{action: actionClose, conn: m[1]}, nil
	}
	if m := waitLine.FindStringSubmatch(line); m != nil {
		ms, err := strconv.Atoi(m[1])
		return &step{action: actionWait, pause: time.Duration(ms) * time.Millisecond}, err
	}
	m := exchangeLine.FindStringSubmatch(line)
	if m == nil {
		return nil, nil
	}
	s := &step{conn: cmp.Or(m[1], "A")}
	reading, option := m[2] == "<", m[3]
	args, ok := resp.SplitArgs([]byte(m[4]))
	if !ok {
		return nil, errors.New("unbalanced quotes")
	}
	if reading != (len(args) == 0) {
		return nil, errors.New(`">" needs a command, and "<" takes none`)
	}
	for _, arg := range args {
		s.args = append(s.args, string(arg))
	}
	if reading {
		s.action = actionRead
	}
	var err error
	switch {
	case option == "blocks" && !reading:
		s.action = actionBlock
	case option == "send" && !reading:
		s.action = actionSend
	case option != "":
		s.rule, err = relax.Parse(option)
	}
	return s, err
}

// String is the inverse of load.
func (s *script) String() string {
	var lines []string
	for _, st := range s.steps {
		lines = append(append(lines, st.leading...), st.source)
		if st.reply != "" {
			lines = append(lines, st.reply)
		}
		if st.reply3 != "" {
			lines = append(lines, resp3Prefix+st.reply3)
		}
		for _, command := range st.journal {
			lines = append(lines, journalPrefix+" "+command)
		}
	}
	return strings.Join(append(lines, s.trailing...), "\n") + "\n"
}
