// Package acl holds a server's users: who may log in, what each may run, and the
// record of what was refused. It knows nothing of connections.
//
// A user's Rights never change once they are published. A change builds new ones
// and swaps a pointer, so every loop sees it at once, and checks take no lock.
//
// The lock of package config comes before that of Users. No error from this
// package holds a password.
package acl

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/config"
)

// DefaultName is the user that a client is until it logs in. It cannot be deleted.
const DefaultName = "default"

// User is a name and its current rights.
type User struct {
	// Name never changes.
	Name       string
	rights     atomic.Pointer[Rights]
	restricted atomic.Bool
}

// Rights returns what the user may do now.
func (u *User) Rights() *Rights { return u.rights.Load() }

// Restricted reports whether there is any command, key or channel that the user may be refused.
func (u *User) Restricted() bool { return u.restricted.Load() }

func (u *User) grant(r *Rights) {
	u.rights.Store(r)
	u.restricted.Store(!slices.ContainsFunc(r.selectors, (*Selector).allowsEverything))
}

// Users is the users of one server. It is safe for concurrent use.
type Users struct {
	// Default is the user named DefaultName.
	Default *User

	commands      catalogue
	password      *config.String
	pubsubDefault *config.String
	path          string // of the ACL file, if any

	// fileMu orders loads and saves, which may be slow, and comes before mu.
	fileMu sync.Mutex
	mu     sync.RWMutex
	byName map[string]*User
}

// New returns the users that the settings or the ACL file declare. They follow
// requirepass, and CONFIG REWRITE records them.
func New(cfg *config.Config) (*Users, error) {
	us := &Users{
		Default: &User{Name: DefaultName}, commands: newCatalogue(), path: cfg.Path("aclfile"),
		password: cfg.String("requirepass"), pubsubDefault: cfg.String("acl-pubsub-default"),
	}
	us.byName = map[string]*User{DefaultName: us.Default}
	if err := us.start(cfg.Users()); err != nil {
		return nil, err
	}
	cfg.OnChange(us.followPassword, "requirepass")
	cfg.OnRewriteUsers(us.directives)
	return us, nil
}

func (us *Users) start(directives []config.User) error {
	switch {
	case us.HasFile() && len(directives) > 0:
		return errors.New(directives[0].Origin + ": user: declare users either here or in the aclfile, not in both")
	case us.HasFile():
		return us.Load()
	}
	declared, err := us.declare(directives)
	if err == nil {
		us.replace(declared)
	}
	return err
}

func (us *Users) editor() editor {
	return editor{commands: us.commands, allChannels: us.pubsubDefault.Load() == "allchannels"}
}

// undeclaredDefault returns the rights of a default user that no file mentions.
func (us *Users) undeclaredDefault() *Rights {
	r := &Rights{enabled: true, selectors: []*Selector{{allCommands: true, allKeys: true, allChannels: true}}}
	return r.withOnlyPassword(us.password.Load())
}

func (us *Users) followPassword() error {
	us.mu.Lock()
	defer us.mu.Unlock()
	us.Default.grant(us.Default.Rights().withOnlyPassword(us.password.Load()))
	return nil
}

// Find returns the user with a name, or nil.
func (us *Users) Find(name string) *User {
	us.mu.RLock()
	defer us.mu.RUnlock()
	return us.byName[name]
}

// All returns the users in the order of their names.
func (us *Users) All() []*User {
	us.mu.RLock()
	defer us.mu.RUnlock()
	all := make([]*User, 0, len(us.byName))
	for _, name := range slices.Sorted(maps.Keys(us.byName)) {
		all = append(all, us.byName[name])
	}
	return all
}

// Authenticate returns the enabled user with a name and password, or nil.
func (us *Users) Authenticate(name string, password []byte) *User {
	// Hashing comes first, so that an unknown name takes as long as a known one.
	given := hashOf(password)
	if u := us.Find(name); u != nil && u.Rights().accepts(given) {
		return u
	}
	return nil
}

// Set applies all of the rules to a user, new or old, or else none of them.
func (us *Users) Set(name string, rules []string) (*User, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	us.mu.Lock()
	defer us.mu.Unlock()
	e := us.editor()
	before := e.blank()
	if u := us.byName[name]; u != nil {
		before = u.Rights()
	}
	after, err := e.edit(before, rules)
	if err != nil {
		return nil, err
	}
	return us.put(name, after), nil
}

func checkName(name string) error {
	switch {
	case hasSpace(name):
		return refusal("Usernames can't contain spaces or null characters")
	case name == "":
		// No line of a file could declare it.
		return refusal("Usernames can't be empty")
	}
	return nil
}

// Delete removes the users that exist and counts them. Each loses every right.
func (us *Users) Delete(names []string) (deleted int, err error) {
	if slices.Contains(names, DefaultName) {
		return 0, refusal("The 'default' user cannot be removed")
	}
	us.mu.Lock()
	defer us.mu.Unlock()
	for _, name := range names {
		if u := us.byName[name]; u != nil {
			us.remove(u)
			deleted++
		}
	}
	return deleted, nil
}

// replace makes the declared users the only ones. One that stays keeps its
// identity, and so its clients.
func (us *Users) replace(declared map[string]*Rights) {
	us.mu.Lock()
	defer us.mu.Unlock()
	if declared[DefaultName] == nil {
		declared[DefaultName] = us.undeclaredDefault()
	}
	for name, u := range us.byName {
		if declared[name] == nil {
			us.remove(u)
		}
	}
	for name, rights := range declared {
		us.put(name, rights)
	}
}

func (us *Users) put(name string, rights *Rights) *User {
	u := us.byName[name]
	if u == nil {
		u = &User{Name: name}
		us.byName[name] = u
	}
	u.grant(rights)
	return u
}

func (us *Users) remove(u *User) {
	delete(us.byName, u.Name)
	u.grant(&Rights{deleted: true, selectors: []*Selector{{}}})
}
