package acl

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/spec"
)

// refusal is an error in Redis's words, which clients match, capitals and all.
type refusal string

func (r refusal) Error() string { return string(r) }

const (
	errSyntax       refusal = "Syntax error"
	errUnknown      refusal = "Unknown command or category name in ACL"
	errNestedArg    refusal = "Allowing first-arg of a subcommand is not supported"
	errNoPassword   refusal = "The password you are trying to remove from the user does not exist"
	errBadHash      refusal = "The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters"
	errAfterAllKeys refusal = "Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does not have any effect. " +
		"Try 'resetkeys' to start with an empty list of patterns"
	errAfterAllChannels refusal = "Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and does not have any effect. " +
		"Try 'resetchannels' to start with an empty list of channels"
	errUnmatched refusal = "Unmatched parenthesis in selector definition"
)

// ruleError is why a rule cannot be applied.
type ruleError struct {
	rule  string // redacted
	cause error
}

func (e *ruleError) Error() string {
	if errors.Is(e.cause, errUnmatched) {
		return fmt.Sprintf("Unmatched parenthesis in acl selector starting at '%s'.", e.rule)
	}
	return fmt.Sprintf("Error in ACL SETUSER modifier '%s': %v", e.rule, e.cause)
}

// redact cuts a rule short where a password or a hash starts.
func redact(rule string) string {
	for i := range len(rule) {
		if strings.IndexByte("><#!", rule[i]) >= 0 && (i == 0 || strings.IndexByte(spaces+`("'`, rule[i-1]) >= 0) {
			return rule[:i+1] + "(redacted)"
		}
	}
	return rule
}

// spaces holds the bytes that no name or pattern may.
const spaces = " \t\n\v\f\r\x00"

func hasSpace(text string) bool { return strings.ContainsAny(text, spaces) }

func lowerByte(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

// lower folds only ASCII letters, since rules are bytes in no known encoding.
func lower(text string) string {
	b := []byte(text)
	for i, c := range b {
		b[i] = lowerByte(c)
	}
	return string(b)
}

// editor applies rules.
type editor struct {
	commands catalogue
	// allChannels is whether a new selector starts with every channel.
	allChannels bool
}

// blank returns a new user's rights.
func (e editor) blank() *Rights {
	return &Rights{selectors: []*Selector{{allChannels: e.allChannels}}}
}

// edit returns what the rules make of some rights. Its error is a *ruleError.
func (e editor) edit(before *Rights, words []string) (*Rights, error) {
	rules, err := joinSelectors(words)
	if err != nil {
		return nil, err
	}
	r := before.clone()
	for _, rule := range rules {
		if err := e.apply(r, rule); err != nil {
			return nil, &ruleError{redact(rule), err}
		}
	}
	return r, nil
}

// joinSelectors makes one rule of each selector that is spread over several words.
func joinSelectors(words []string) (rules []string, _ error) {
	for len(words) > 0 {
		last := 0
		if strings.HasPrefix(words[0], "(") {
			if last = slices.IndexFunc(words, func(word string) bool { return strings.HasSuffix(word, ")") }); last < 0 {
				return nil, &ruleError{redact(words[0]), errUnmatched}
			}
		}
		rules, words = append(rules, strings.Join(words[:last+1], " ")), words[last+1:]
	}
	return rules, nil
}

func (e editor) apply(r *Rights, rule string) error {
	switch word := lower(rule); word {
	case "":
	case "on", "off":
		r.enabled = word == "on"
	case "sanitize-payload", "skip-sanitize-payload":
		r.skipSanitize = word != "sanitize-payload"
	case "nopass", "resetpass":
		r.noPassword, r.hashes = word == "nopass", nil
	case "clearselectors":
		r.selectors = r.selectors[:1]
	case "reset":
		*r = *e.blank()
	default:
		switch rule[0] {
		case '>', '<', '#', '!':
			return r.editPasswords(rule[0], rule[1:])
		case '(':
			return e.addSelector(r, rule[1:len(rule)-1])
		}
		return e.applyToSelector(r.selectors[0], rule)
	}
	return nil
}

func (r *Rights) editPasswords(sign byte, text string) error {
	h := hashOf([]byte(text))
	if sign == '#' || sign == '!' {
		decoded, err := hex.DecodeString(text)
		if err != nil || len(decoded) != len(h) || text != lower(text) {
			return errBadHash
		}
		h = hash(decoded)
	}
	switch at := slices.Index(r.hashes, h); {
	case sign == '>' || sign == '#':
		if r.noPassword = false; at < 0 {
			r.hashes = append(r.hashes, h)
		}
	case at < 0:
		return errNoPassword
	default:
		r.hashes = slices.Delete(r.hashes, at, at+1)
	}
	return nil
}

func (e editor) addSelector(r *Rights, text string) error {
	rules, ok := resp.SplitArgs([]byte(text))
	if !ok {
		return errSyntax
	}
	s := &Selector{allChannels: e.allChannels}
	for _, rule := range rules {
		if err := e.applyToSelector(s, string(rule)); err != nil {
			return err
		}
	}
	r.selectors = append(r.selectors, s)
	return nil
}

func (e editor) applyToSelector(s *Selector, rule string) error {
	switch word := lower(rule); word {
	case "":
		return errSyntax
	case "allkeys", "~*", "resetkeys":
		s.allKeys, s.keys = word != "resetkeys", nil
	case "allchannels", "&*", "resetchannels":
		s.allChannels, s.channels = word != "resetchannels", nil
	case "allcommands", "+@all":
		s.allCommands, s.commands = true, nil
	case "nocommands", "-@all":
		s.allCommands, s.commands = false, nil
	default:
		switch rule[0] {
		case '~', '%':
			return s.addKeys(rule)
		case '&':
			return s.addChannels(rule[1:])
		case '+', '-':
			return e.addCommands(s, commandRule{allows: rule[0] == '+', name: word[1:]})
		}
		return errSyntax
	}
	return nil
}

func (s *Selector) addKeys(rule string) error {
	if s.allKeys {
		return errAfterAllKeys
	}
	prefix, pattern, _ := strings.Cut(rule, "~")
	permits := map[string]permission{
		"%r": mayRead, "%w": mayWrite, "": mayRead | mayWrite, "%rw": mayRead | mayWrite, "%wr": mayRead | mayWrite,
	}[lower(prefix)]
	if permits == 0 || hasSpace(pattern) {
		return errSyntax
	}
	if at := slices.IndexFunc(s.keys, func(p keyPattern) bool { return p.glob == pattern }); at >= 0 {
		s.keys[at].permits |= permits
	} else {
		s.keys = append(s.keys, keyPattern{pattern, permits})
	}
	return nil
}

func (s *Selector) addChannels(pattern string) error {
	switch {
	case s.allChannels:
		return errAfterAllChannels
	case hasSpace(pattern):
		return errSyntax
	case !slices.Contains(s.channels, pattern):
		s.channels = append(s.channels, pattern)
	}
	return nil
}

// addCommands appends a rule, dropping the earlier ones that it overrides by name.
func (e editor) addCommands(s *Selector, rule commandRule) error {
	if err := e.resolve(&rule); err != nil {
		return err
	}
	narrower := rule.name + "|"
	s.commands = append(slices.DeleteFunc(s.commands, func(old commandRule) bool {
		return old.name == rule.name || strings.HasPrefix(old.name, narrower)
	}), rule)
	return nil
}

// resolve fills in what a rule's name stands for.
func (e editor) resolve(rule *commandRule) error {
	if category, ok := strings.CutPrefix(rule.name, "@"); ok {
		if rule.category = spec.CategoryNamed([]byte(category)); rule.category == 0 {
			return errUnknown
		}
		return nil
	}
	if rule.command = e.commands[rule.name].spec; rule.command != nil {
		return nil
	}
	bar := strings.LastIndexByte(rule.name, '|')
	if bar < 0 || !rule.allows {
		return errUnknown
	}
	name, firstArg := rule.name[:bar], rule.name[bar+1:]
	switch known := e.commands[name]; {
	case known.spec == nil:
		return errUnknown
	case strings.Contains(name, "|"):
		return errNestedArg
	case known.isContainer && firstArg != "":
		return errUnknown
	case firstArg == "" || hasSpace(firstArg):
		return errSyntax
	default:
		rule.command, rule.firstArg = known.spec, firstArg
		return nil
	}
}
