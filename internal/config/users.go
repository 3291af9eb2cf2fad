package config

import (
	"slices"
	"strings"
)

// User is one user directive. What its rules mean is the business of package acl.
type User struct {
	Name   string
	Rules  []string
	Origin string // file and line, or flag, for messages
}

// Users returns the user directives in the order they were read.
func (c *Config) Users() []User {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.users)
}

// OnRewriteUsers has Rewrite replace the file's user directives with those that
// current returns. Current is given the directives of included files, which
// stay, and runs under the same terms as an apply of OnChange.
func (c *Config) OnRewriteUsers(current func(included []User) ([]User, error)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.currentUsers = current
}

// updateUsers puts each user's line where it stood. It returns those of new users apart.
func (c *Config) updateUsers(path string, lines []string) (updated, added []string, _ error) {
	if c.currentUsers == nil {
		return lines, nil, nil
	}
	restart, err := rehearse(path, slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return userOn(line) != "" }))
	if err != nil {
		return nil, nil, err
	}
	users, err := c.currentUsers(restart.users)
	if err != nil {
		return nil, nil, err
	}
	unplaced := make(map[string]string)
	for _, u := range users {
		unplaced[u.Name] = u.line()
	}
	for _, line := range lines {
		if name := userOn(line); name == "" {
			updated = append(updated, line)
		} else if current, found := unplaced[name]; found {
			updated = append(updated, current)
			delete(unplaced, name)
		}
	}
	for _, u := range users {
		if line, found := unplaced[u.Name]; found {
			added = append(added, line)
		}
	}
	return updated, added, nil
}

// userOn returns the name of the user that a line declares, or "".
func userOn(line string) string {
	if words, _ := directiveWords(line); len(words) > 1 && strings.EqualFold(words[0], "user") {
		if name := userWords(words[1:]); len(name) > 0 {
			return name[0]
		}
	}
	return ""
}

// userWords returns a directive's name and rules, which may come as one quoted argument.
func userWords(args []string) []string {
	if len(args) == 1 {
		args, _ = splitLine(args[0])
	}
	return args
}

func (u User) line() string {
	line := []string{"user"}
	for _, word := range append([]string{u.Name}, u.Rules...) {
		if quoted := Quote(word); len(quoted) > len(word)+2 || strings.ContainsAny(word, "' ") {
			word = quoted
		}
		line = append(line, word)
	}
	return strings.Join(line, " ")
}
