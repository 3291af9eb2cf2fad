package script

import (
	"bytes"
	"slices"
	"strings"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/spec"
)

// Flags is what a program declares about itself.
type Flags uint8

// The flags, in the order of flagNames.
const (
	NoWrites Flags = 1 << iota
	AllowOOM
	AllowStale
	NoCluster
	AllowCrossSlotKeys
	// Undeclared marks a script without a shebang, which is judged command by
	// command rather than before it starts.
	Undeclared
)

const flagNames = "no-writes allow-oom allow-stale no-cluster allow-cross-slot-keys"

// flagNamed returns 0 for an unknown name.
func flagNamed(name string) Flags {
	if bit := slices.Index(strings.Fields(flagNames), name); bit >= 0 {
		return 1 << bit
	}
	return 0
}

// Names returns the flags as a program spells them.
func (f Flags) Names() []string {
	return slices.DeleteFunc(strings.Fields(flagNames), func(name string) bool { return f&flagNamed(name) == 0 })
}

// MayWrite reports whether the program keeps the right to write.
func (f Flags) MayWrite() bool { return f&NoWrites == 0 }

// Adjust returns the flags of a command that runs the program, given its usual ones.
func (f Flags) Adjust(flags spec.Flag) spec.Flag {
	if f&Undeclared != 0 {
		return flags &^ spec.Stale
	}
	if f&AllowStale == 0 {
		flags &^= spec.Stale
	}
	if f&NoWrites == 0 {
		flags |= spec.Write
	}
	if f&(NoWrites|AllowOOM) == 0 {
		flags |= spec.DenyOOM
	}
	return flags
}

const shebang = "#!"

// cutFirstLine leaves the line break with the code, so that its lines keep their numbers.
func cutFirstLine(source []byte) (line, code []byte, ok bool) {
	end := bytes.IndexByte(source, '\n')
	if end < 0 {
		return nil, nil, false
	}
	return source[:end], source[end:], true
}

// ParseScript separates a script's flags from its code.
func ParseScript(source []byte) (flags Flags, code []byte, err error) {
	if !bytes.HasPrefix(source, []byte(shebang)) {
		return Undeclared, source, nil
	}
	line, code, ok := cutFirstLine(source)
	if !ok {
		return 0, nil, command.Error("ERR Invalid script shebang")
	}
	words, ok := resp.SplitArgs(line)
	if !ok {
		return 0, nil, command.Error("ERR Invalid engine in script shebang")
	}
	if string(words[0]) != shebang+"lua" {
		return 0, nil, command.Errorf("ERR Unexpected engine in script shebang: %s", words[0])
	}
	for _, word := range words[1:] {
		list, ok := strings.CutPrefix(string(word), "flags=")
		if !ok {
			return 0, nil, command.Errorf("ERR Unknown lua shebang option: %s", word)
		}
		for name := range strings.SplitSeq(list, ",") {
			if flags |= flagNamed(name); flagNamed(name) == 0 && list != "" {
				return 0, nil, command.Errorf("ERR Unexpected flag in script shebang: %s", name)
			}
		}
	}
	return flags, code, nil
}

const (
	errBadMetadata command.Error = "ERR Invalid library metadata"
	errBadName     command.Error = "ERR Library names can only contain letters, numbers, or underscores(_) and must be at least one character long"
)

// parseLibrary separates a library's name from its code.
func parseLibrary(source []byte) (name string, code []byte, err error) {
	const option = "name="
	if !bytes.HasPrefix(source, []byte(shebang)) {
		return "", nil, command.Error("ERR Missing library metadata")
	}
	line, code, ok := cutFirstLine(source)
	words, balanced := resp.SplitArgs(line)
	if !ok || !balanced {
		return "", nil, errBadMetadata
	}
	for i, word := range words[1:] {
		switch {
		case len(word) < len(option) || !command.Is(word[:len(option)], option):
			return "", nil, command.Errorf("ERR Invalid metadata value given: %s", word)
		case i > 0:
			return "", nil, command.Error("ERR Invalid metadata value, name argument was given multiple times")
		}
		name = string(word[len(option):])
	}
	switch engine := words[0][len(shebang):]; {
	case len(words) == 1:
		return "", nil, command.Error("ERR Library name was not given")
	case !isName(name):
		return "", nil, errBadName
	case !command.Is(engine, "lua"):
		return "", nil, command.Errorf("ERR Engine '%s' not found", engine)
	}
	return name, code, nil
}

// isName reports whether a library or a function may be called so.
func isName(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}
