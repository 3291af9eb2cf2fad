package acl

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/quoitdb/quoit/internal/spec"
)

// Rights is everything about a user but its name. It never changes.
type Rights struct {
	enabled, noPassword bool
	skipSanitize        bool
	deleted             bool
	hashes              []hash
	// selectors starts with the root, which the rules outside parentheses build.
	selectors []*Selector
}

type hash [sha256.Size]byte

func hashOf(password []byte) hash { return sha256.Sum256(password) }

// Selector is a set of commands, keys and channels. A call is allowed if any one
// selector allows all of it.
type Selector struct {
	// allCommands is the verdict on a command that no rule covers.
	allCommands bool
	// commands is in the order given; the last that covers a call decides.
	commands             []commandRule
	allKeys, allChannels bool
	keys                 []keyPattern
	channels             []string
}

// commandRule covers a category or a command, perhaps only with one first argument.
type commandRule struct {
	allows   bool
	name     string // in lower case, without the sign
	category spec.Category
	command  *spec.Command
	firstArg string
}

// permission is a set of the ways in which a key may be used.
type permission uint8

const (
	mayRead permission = 1 << iota
	mayWrite
)

type keyPattern struct {
	glob    string
	permits permission
}

// Enabled reports whether clients may log in as the user.
func (r *Rights) Enabled() bool { return r.enabled }

// NoPassword reports whether any password will do.
func (r *Rights) NoPassword() bool { return r.noPassword }

// Deleted reports whether the user no longer exists.
func (r *Rights) Deleted() bool { return r.deleted }

// Selectors returns the root selector and then the others. The caller must not modify them.
func (r *Rights) Selectors() []*Selector { return r.selectors }

func (r *Rights) accepts(given hash) bool {
	matches := 0
	for _, h := range r.hashes {
		matches |= subtle.ConstantTimeCompare(h[:], given[:])
	}
	return r.enabled && (r.noPassword || matches == 1)
}

// withOnlyPassword is what requirepass does. An empty password means none.
func (r *Rights) withOnlyPassword(password string) *Rights {
	next := *r
	next.noPassword, next.hashes = password == "", nil
	if password != "" {
		next.hashes = []hash{hashOf([]byte(password))}
	}
	return &next
}

// clone returns a copy that may be edited. Only the root selector can be, so the others are shared.
func (r *Rights) clone() *Rights {
	next, root := *r, *r.selectors[0]
	root.commands, root.keys, root.channels = slices.Clone(root.commands), slices.Clone(root.keys), slices.Clone(root.channels)
	next.hashes, next.selectors = slices.Clone(r.hashes), slices.Clone(r.selectors)
	next.selectors[0] = &root
	return &next
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// Flags returns the rules that stand for the user's switches.
func (r *Rights) Flags() []string {
	flags := []string{choose(r.enabled, "on", "off")}
	if r.noPassword {
		flags = append(flags, "nopass")
	}
	return append(flags, choose(r.skipSanitize, "skip-sanitize-payload", "sanitize-payload"))
}

// Hashes returns the passwords' SHA-256 digests, in hexadecimal.
func (r *Rights) Hashes() (hashes []string) {
	for _, h := range r.hashes {
		hashes = append(hashes, hex.EncodeToString(h[:]))
	}
	return hashes
}

// Commands returns the rules about commands.
func (s *Selector) Commands() []string {
	rules := []string{choose(s.allCommands, "+@all", "-@all")}
	for _, rule := range s.commands {
		rules = append(rules, choose(rule.allows, "+", "-")+rule.name)
	}
	return rules
}

// Keys returns the rules about keys.
func (s *Selector) Keys() (rules []string) {
	if s.allKeys {
		return []string{"~*"}
	}
	for _, p := range s.keys {
		rules = append(rules, [...]string{mayRead: "%R~", mayWrite: "%W~", mayRead | mayWrite: "~"}[p.permits]+p.glob)
	}
	return rules
}

// Channels returns the rules about channels.
func (s *Selector) Channels() (rules []string) {
	if s.allChannels {
		return []string{"&*"}
	}
	for _, pattern := range s.channels {
		rules = append(rules, "&"+pattern)
	}
	return rules
}

func (s *Selector) rules() []string {
	rules := s.Keys()
	if at := slices.Index(rules, "~*"); at >= 0 && at < len(rules)-1 {
		rules[at] = "%RW~*" // no pattern may follow the short form
	}
	if !s.allChannels {
		rules = append(rules, "resetchannels")
	}
	return slices.Concat(rules, s.Channels(), s.Commands())
}

// rules returns the rules that give a new user these rights.
func (r *Rights) rules() []string {
	rules := r.Flags()
	for _, h := range r.Hashes() {
		rules = append(rules, "#"+h)
	}
	rules = append(rules, r.selectors[0].rules()...)
	for _, s := range r.selectors[1:] {
		inner := s.rules()
		for i, rule := range inner {
			// Bare, such a rule would open a quotation or end the selector early.
			if strings.ContainsAny(rule, `"'`) || strings.HasSuffix(rule, ")") {
				inner[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(rule) + `"`
			}
		}
		rules = append(rules, "("+strings.Join(inner, " ")+")")
	}
	return rules
}

// Line returns the user as a line of the ACL file.
func (u *User) Line() string {
	return "user " + u.Name + " " + strings.Join(u.Rights().rules(), " ")
}
