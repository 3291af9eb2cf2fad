package monitoring

import (
	"bytes"
	"slices"
	"strings"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/config"
)

// redactor hides passwords. It goes by the arguments alone, so a command that
// fails before it reaches its password is hidden like any other.
type redactor struct{ config *config.Config }

// redact returns the arguments as they may be shown, and leaves args as it is.
func (r redactor) redact(cmd *command.Command, args [][]byte) [][]byte {
	shown, cloned := args, false
	r.find(cmd.Spec.Name, args, func(first, count int) {
		if !cloned {
			shown, cloned = slices.Clone(args), true
		}
		for at := first; at < min(first+count, len(args)); at++ {
			shown[at] = []byte("(redacted)")
		}
	})
	return shown
}

// find calls hide for each run of secret arguments. A run may overshoot the end.
func (r redactor) find(name string, args [][]byte, hide func(first, count int)) {
	after := func(word string, from, count int) {
		for at := from; at < len(args); at++ {
			if command.Is(args[at], word) {
				hide(at+1, count)
			}
		}
	}
	switch name {
	case "auth":
		hide(1, len(args))
	case "hello":
		after("auth", 1, 2)
	case "migrate":
		after("auth", 1, 1)
		after("auth2", 1, 2)
	case "acl|setuser", "acl|getuser", "acl|deluser":
		hide(2, len(args))
	case "config|set":
		for at := 2; at < len(args); at++ {
			if r.config.Sensitive(string(bytes.ToLower(args[at]))) {
				hide(at+1, 1)
			}
		}
	case "command|getkeys", "command|getkeysandflags":
		r.findQuoted(args, 2, hide)
	case "acl|dryrun":
		r.findQuoted(args, 3, hide)
	}
}

// findQuoted is find for a command that another holds from some argument on. If
// that one could quote a third, all its arguments count as secret.
func (r redactor) findQuoted(args [][]byte, start int, hide func(first, count int)) {
	if len(args) < start+2 {
		return
	}
	name := strings.ToLower(string(args[start]))
	switch name {
	case "acl", "command", "config":
		hide(start+2, len(args))
	case "auth", "hello", "migrate":
		r.find(name, args[start:], func(first, count int) { hide(start+first, count) })
	}
}
