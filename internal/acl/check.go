package acl

import (
	"slices"

	"github.com/quoitdb/quoit/internal/glob"
	"github.com/quoitdb/quoit/internal/spec"
)

// Reason is why something was refused. Among a command's, a later one tells more.
type Reason uint8

// The reasons. Allowed is the lack of one.
const (
	Allowed Reason = iota
	DeniedCommand
	DeniedKey
	DeniedChannel
	DeniedAuth
	DeniedCertificate
	reasons
)

// String returns the reason as ACL LOG spells it.
func (r Reason) String() string {
	return [...]string{"allowed", "command", "key", "channel", "auth", "tls-cert"}[r]
}

// Verdict is the outcome of a check.
type Verdict struct {
	Reason Reason
	// At is the position among the arguments of the key or channel refused.
	At int
}

// Request is a call whose arity fits.
type Request struct {
	Command *spec.Command
	Args    [][]byte
	Keys    []spec.KeyUse
}

// NewRequest finds a call's keys. It allocates nothing if the room, which is
// overwritten, has the capacity for one for each argument.
func NewRequest(command *spec.Command, args [][]byte, room []spec.KeyUse) Request {
	// A bad count of keys leaves none to check, and the handler refuses the call.
	keys, _ := command.AppendKeyUses(room[:0], args)
	return Request{command, args, keys}
}

// Check judges a request. Of its selectors' refusals it gives the one that got furthest.
func (r *Rights) Check(q Request) Verdict {
	var furthest Verdict
	for _, s := range r.selectors {
		v := s.check(q)
		if v.Reason == Allowed {
			return v
		}
		if v.Reason > furthest.Reason || v.Reason == furthest.Reason && v.At > furthest.At {
			furthest = v
		}
	}
	return furthest
}

// MayReadAnyKey reports whether a request may go on to read keys that it does not name.
func (r *Rights) MayReadAnyKey(q Request) bool {
	readsAll := func(p keyPattern) bool { return p.glob == "*" && p.permits&mayRead != 0 }
	return slices.ContainsFunc(r.selectors, func(s *Selector) bool {
		return (s.allKeys || slices.ContainsFunc(s.keys, readsAll)) && s.check(q).Reason == Allowed
	})
}

// MayListen reports whether a subscription to a channel or a pattern may go on.
func (r *Rights) MayListen(name []byte, isPattern bool) bool {
	return slices.ContainsFunc(r.selectors, func(s *Selector) bool { return s.allowsChannel(name, isPattern) })
}

func (s *Selector) allowsEverything() bool {
	denies := func(rule commandRule) bool { return !rule.allows }
	return s.allCommands && s.allKeys && s.allChannels && !slices.ContainsFunc(s.commands, denies)
}

func (s *Selector) check(q Request) Verdict {
	if q.Command.Flags&spec.NoAuth == 0 && !s.allowsCommand(q.Command, q.Args) {
		return Verdict{Reason: DeniedCommand}
	}
	for _, use := range q.Keys {
		if !s.allowsKey(q.Args[use.Index], use.Mode) {
			return Verdict{DeniedKey, use.Index}
		}
	}
	last := 0
	switch q.Command {
	case &spec.Publish, &spec.SPublish:
		last = 1
	case &spec.Subscribe, &spec.SSubscribe, &spec.PSubscribe:
		last = len(q.Args) - 1
	}
	for at := 1; at <= last; at++ {
		if !s.allowsChannel(q.Args[at], q.Command == &spec.PSubscribe) {
			return Verdict{DeniedChannel, at}
		}
	}
	return Verdict{}
}

func (s *Selector) allowsCommand(command *spec.Command, args [][]byte) bool {
	categories := command.Categories()
	for i := len(s.commands) - 1; i >= 0; i-- {
		var covers bool
		switch rule := &s.commands[i]; {
		case rule.command == nil:
			covers = rule.category&categories != 0
		case rule.command != command:
			covers = slices.Contains(rule.command.Subcommands, command)
		default:
			covers = rule.firstArg == "" || len(args) > 1 && isWord(args[1], rule.firstArg)
		}
		if covers {
			return s.commands[i].allows
		}
	}
	return s.allCommands
}

// isWord reports whether arg is a lower-case word, in any case.
func isWord(arg []byte, word string) bool {
	return slices.EqualFunc(arg, []byte(word), func(a, w byte) bool { return lowerByte(a) == w })
}

func (s *Selector) allowsKey(key []byte, mode spec.Mode) bool {
	var needs permission
	if mode&spec.Access != 0 {
		needs |= mayRead
	}
	if mode&(spec.Insert|spec.Update|spec.Delete) != 0 {
		needs |= mayWrite
	}
	return s.allKeys || slices.ContainsFunc(s.keys, func(p keyPattern) bool {
		return p.permits&needs == needs && glob.Match([]byte(p.glob), key, false)
	})
}

// allowsChannel allows a client's pattern only if it is one of the selector's, to the letter.
func (s *Selector) allowsChannel(name []byte, isPattern bool) bool {
	return s.allChannels || slices.ContainsFunc(s.channels, func(pattern string) bool {
		if isPattern {
			return pattern == string(name)
		}
		return glob.Match([]byte(pattern), name, false)
	})
}
