package command

import (
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/acl"
)

// Identity is who a client is. One with no user is the server's own, and may do anything.
type Identity struct {
	Authenticated bool
	user          atomic.Pointer[acl.User]
}

// User returns the client's user, to any goroutine.
func (id *Identity) User() *acl.User { return id.user.Load() }

// SetUser changes the client's user.
func (id *Identity) SetUser(u *acl.User) { id.user.Store(u) }

// Restricted reports whether the client's commands need Access.Check. The engine
// asks before every command.
func (id *Identity) Restricted() bool {
	u := id.user.Load()
	return u != nil && u.Restricted()
}

// UserName returns the name of the client's user, to any goroutine.
func (id *Identity) UserName() string {
	if u := id.user.Load(); u != nil {
		return u.Name
	}
	return "(superuser)"
}
