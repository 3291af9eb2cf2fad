package introspect

import (
	"strings"

	"github.com/quoitdb/quoit/internal/command"
)

// addHelp registers HELP wherever a container's spec has it and no one else did.
func addHelp(t *command.Table) {
	for _, parent := range t.Commands() {
		for _, sub := range parent.Spec.Subcommands {
			if sub.Word() == "help" && parent.Subcommand([]byte("help")) == nil {
				t.Add(sub, Help(parent))
			}
		}
	}
}

// Help returns a handler that lists a container's registered subcommands, each
// with its syntax and summary.
func Help(parent *command.Command) command.Handler {
	return func(c *command.Call) error {
		lines := []string{strings.ToUpper(parent.Spec.Name) + " <subcommand> [<arg> [value] [opt] ...]. Subcommands are:"}
		describe := func(usage, summary string) {
			lines = append(lines, strings.TrimSpace(usage), "    "+summary)
		}
		if parent.Handler != nil {
			describe("(no subcommand)", parent.Spec.Summary)
		}
		for _, sub := range parent.Subcommands() {
			describe(strings.ToUpper(sub.Spec.Word())+" "+sub.Spec.Usage(), sub.Spec.Summary)
		}
		c.Reply.Array(len(lines))
		for _, line := range lines {
			c.Reply.Status(line)
		}
		return nil
	}
}
