package acl

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/quoitdb/quoit/internal/config"
)

// HasFile reports whether the settings name an ACL file, which Load and Save need.
func (us *Users) HasFile() bool { return us.path != "" }

// Load replaces the users with those of the ACL file. A bad file changes nothing.
func (us *Users) Load() error {
	us.fileMu.Lock()
	defer us.fileMu.Unlock()
	lines, err := config.ReadLines(us.path)
	if err != nil {
		return refusal(fmt.Sprintf("Error loading ACLs, opening file '%s': %v", us.path, err))
	}
	directives, badLines := splitLines(us.path, lines)
	declared, badRules := us.declare(directives)
	if err := errors.Join(badLines, badRules); err != nil {
		return refusal(strings.ReplaceAll(err.Error(), "\n", ". ") +
			". WARNING: ACL errors detected, no change to the previously active ACL rules was performed")
	}
	us.replace(declared)
	return nil
}

// splitLines reads the lines of an ACL file. Unlike redis.conf it has no quoting,
// so a password may hold any byte but a space.
func splitLines(path string, lines []string) (directives []config.User, _ error) {
	var problems []error
	for i, line := range lines {
		origin := fmt.Sprintf("%s:%d", path, i+1)
		words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(spaces, r) })
		// This is how Redis saves a user whose name is empty.
		nameless := strings.HasPrefix(line, "user  on ") || strings.HasPrefix(line, "user  off ")
		switch {
		case len(words) == 0 || words[0][0] == '#':
		case len(words) < 2 || lower(words[0]) != "user" || nameless:
			problems = append(problems, errors.New(origin+" should start with user keyword followed by the username"))
		default:
			directives = append(directives, config.User{Name: words[1], Rules: words[2:], Origin: origin})
		}
	}
	return directives, errors.Join(problems...)
}

// declare builds each directive's user, and reports every directive that is wrong.
func (us *Users) declare(directives []config.User) (map[string]*Rights, error) {
	e, declared := us.editor(), make(map[string]*Rights)
	var problems []error
	for _, d := range directives {
		rights, err := e.edit(e.blank(), d.Rules)
		if bad, ok := errors.AsType[*ruleError](err); ok {
			err = bad.inFile(d.Rules)
		} else if _, found := declared[d.Name]; found {
			err = refusal("Duplicate user '" + d.Name + "' found. A user can only be defined once")
		} else {
			err = checkName(d.Name)
		}
		if declared[d.Name] = rights; err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", d.Origin, err))
		}
	}
	return declared, errors.Join(problems...)
}

// inFile words the error for the server's log. Only an unknown command is quoted,
// since any other bad rule may be a piece of a password.
func (e *ruleError) inFile(rules []string) error {
	switch {
	case errors.Is(e.cause, errUnknown):
		return refusal(fmt.Sprintf("Error in applying operation '%s': %v", e.rule, e.cause))
	case errors.Is(e.cause, errBadHash) && slices.Contains(rules, "#"):
		return fmt.Errorf("%w (a comment needs a line of its own)", e.cause)
	}
	return e.cause
}

// Save replaces the ACL file with the current users.
func (us *Users) Save() error {
	us.fileMu.Lock()
	defer us.fileMu.Unlock()
	var text strings.Builder
	for _, u := range us.All() {
		text.WriteString(u.Line() + "\n")
	}
	return config.ReplaceFile(us.path, text.String())
}

// directives returns the lines that redis.conf needs for a restart to find the
// current users, given those that other files declare.
func (us *Users) directives(included []config.User) (needed []config.User, _ error) {
	if us.HasFile() {
		return nil, nil
	}
	elsewhere, err := us.declare(included)
	if err != nil {
		return nil, err
	}
	for _, d := range included {
		if u := us.Find(d.Name); u == nil || !slices.Equal(u.Rights().rules(), elsewhere[d.Name].rules()) {
			return nil, fmt.Errorf("user '%s' has changed, but is declared in an included file, at %s", d.Name, d.Origin)
		}
	}
	for _, u := range us.All() {
		rules := u.Rights().rules()
		// A needless line for the default user would override later edits of requirepass.
		implied := u == us.Default && slices.Equal(rules, us.undeclaredDefault().rules())
		if elsewhere[u.Name] == nil && !implied {
			needed = append(needed, config.User{Name: u.Name, Rules: rules})
		}
	}
	return needed, nil
}
