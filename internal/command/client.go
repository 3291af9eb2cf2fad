package command

import (
	"sync"

	"github.com/quoitdb/quoit/internal/push"
)

// Client is the part of a connection's state that handlers read and set. Only
// the goroutine running the connection's command may touch it, except for the
// fields that never change and for Profile.
type Client struct {
	// These never change.
	ID              int64
	Addr, LocalAddr string
	// Local is true over a Unix socket or from a loopback address.
	Local     bool
	Unix, TLS bool
	CreatedMs int64
	// CertifiedUser is the user that its TLS certificate names, if any.
	CertifiedUser string
	// Address is where its pushed messages go.
	Address push.Address

	Identity
	Listening

	DB int
	// Monitor is set while it is sent every command.
	Monitor bool
	NoTouch bool
	// Asking is set by ASKING, for one command or transaction, and ReadOnly by READONLY.
	Asking, ReadOnly bool
	// Closing ends the connection once the reply has been sent.
	Closing bool
	// Silenced is how many more replies to drop, counting the running
	// command's; Forever drops all.
	Silenced int

	mu      sync.Mutex
	profile Profile
}

// Forever is the value of Client.Silenced that never runs out.
const Forever = -1

// Profile is what other clients can see of one. The connection's own figures are
// as of the end of its last batch of commands.
type Profile struct {
	Name, LibName, LibVersion string
	NoEvict                   bool
	Peer                      Peer
	Activity
}

// Activity is the part of a Profile that the engine keeps up to date.
type Activity struct {
	LastCommand  *Command
	LastActiveMs int64
	DB           int
	// Queued is the length of the MULTI queue, or -1 outside a transaction.
	Queued, QueuedBytes     int
	Watched                 int
	InputBytes, OutputBytes int
	NetInBytes, NetOutBytes int64
	Commands                int64
	FD, Loop                int
	RESP3                   bool
	Subscribed, Monitor     bool
	Blocked, NoTouch        bool
	ReadOnly                bool
}

// Profile returns a copy, to any goroutine.
func (c *Client) Profile() Profile {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.profile
}

// EditProfile changes the profile under its lock.
func (c *Client) EditProfile(edit func(*Profile)) {
	c.mu.Lock()
	edit(&c.profile)
	c.mu.Unlock()
}

// SetActivity replaces the engine's part of the profile.
func (c *Client) SetActivity(activity *Activity) {
	c.mu.Lock()
	c.profile.Activity = *activity
	c.mu.Unlock()
}
