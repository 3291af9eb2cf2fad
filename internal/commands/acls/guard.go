// Package acls is the ACL command, and the Guard that holds connections to their
// users' rights. What users and rules are is the business of package acl.
//
// A change to users is published first, and only then are clients searched for
// those to disconnect. A client that logs in or subscribes does so first, and then
// looks at its rights again. So one of the two always notices the other.
package acls

import (
	"log/slog"
	"slices"
	"sync"

	"github.com/quoitdb/quoit/internal/acl"
	"github.com/quoitdb/quoit/internal/clock"
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/commands/connection"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/spec"
)

// Clients is how the family reaches other connections.
type Clients interface {
	// Clients returns the connected clients.
	Clients() []*command.Client
	// Kill disconnects a client and reports whether it was connected.
	Kill(id int64) bool
}

// Guard implements command.Access and connection.Logins.
type Guard struct {
	users   *acl.Users
	clients Clients
	clock   *clock.Clock
	log     *slog.Logger

	refusals    acl.Log
	maxRefusals *config.Int
	// rooms holds a *[]spec.KeyUse for each check of a long command under way.
	rooms sync.Pool
}

// NewGuard returns a guard, which takes effect through Register.
func NewGuard(users *acl.Users, cfg *config.Config, clients Clients, clock *clock.Clock, log *slog.Logger) *Guard {
	g := &Guard{users: users, clients: clients, clock: clock, log: log, maxRefusals: cfg.Int("acllog-max-len")}
	g.rooms.New = func() any { return new([]spec.KeyUse) }
	return g
}

// Welcome makes a client the default user, or a new one the user that its certificate names.
func (g *Guard) Welcome(client *command.Client) {
	isNew := client.User() == nil
	client.SetUser(g.users.Default)
	client.Authenticated = !g.NeedsLogin()
	if isNew && client.CertifiedUser != "" {
		g.LogInCertified(client, client.CertifiedUser)
	}
}

// NeedsLogin implements command.Access.
func (g *Guard) NeedsLogin() bool {
	rights := g.users.Default.Rights()
	return !rights.NoPassword() || !rights.Enabled()
}

// Unguarded implements command.Access.
func (g *Guard) Unguarded() bool { return g.users.Default.Rights().NoPassword() }

// User returns the user with a name, or nil.
func (g *Guard) User(name string) *acl.User { return g.users.Find(name) }

// LogIn makes the caller a user whose password it knows. A failure leaves it as it was.
func (g *Guard) LogIn(c *command.Call, name string, password []byte) error {
	if u := g.users.Authenticate(name, password); u != nil {
		admit(c.Client, u)
		return nil
	}
	refusal := acl.Refusal{Reason: acl.DeniedAuth, Context: "toplevel", Object: string(c.Args[0]), User: name}
	if c.InMulti {
		refusal.Context = "multi"
	}
	c.Session.Publish()
	g.record(c.Client, refusal)
	return command.Error("WRONGPASS invalid username-password pair or user is disabled.")
}

// LogInCertified makes a client the user that its certificate names, with no
// password. It reports whether there is such a user, and enabled.
func (g *Guard) LogInCertified(client *command.Client, name string) bool {
	u := g.users.Find(name)
	if u == nil || !u.Rights().Enabled() {
		g.record(client, acl.Refusal{Reason: acl.DeniedCertificate, Context: "toplevel", User: name})
		return false
	}
	admit(client, u)
	return true
}

func admit(client *command.Client, u *acl.User) {
	client.SetUser(u)
	if client.Authenticated = true; u.Rights().Deleted() {
		client.Closing = true
	}
}

// Check implements command.Access. Besides ACL LOG's contexts it takes "exec",
// for a command that EXEC is about to run. That is logged as "multi", and its
// refusal has other words.
func (g *Guard) Check(client *command.Client, cmd *command.Command, args [][]byte, context string) error {
	u := client.User()
	verdict := g.judge(u, cmd.Spec, args)
	refusal := acl.Refusal{Reason: verdict.Reason, Context: context, User: u.Name}
	var err error
	switch verdict.Reason {
	case acl.Allowed:
		return nil
	case acl.DeniedCommand:
		refusal.Object, err = cmd.Spec.Name, command.Error("NOPERM "+explain(u, cmd.Spec, args, verdict))
	default:
		refusal.Object, err = string(args[verdict.At]), command.Error("NOPERM No permissions to access a "+verdict.Reason.String())
	}
	if context == "exec" {
		refusal.Context, cmd = "multi", &command.Command{Spec: &spec.Exec}
		err = [...]command.Error{
			acl.DeniedCommand: "NOPERM no permission to execute the command or subcommand",
			acl.DeniedKey:     "NOPERM no permission to touch the specified keys",
			acl.DeniedChannel: "NOPERM no permission to access one of the channels used as arguments",
		}[verdict.Reason]
	}
	// The profile dates from the end of the client's previous batch, unless a script has renewed it.
	if context != "lua" {
		client.EditProfile(func(p *command.Profile) { p.LastCommand = cmd })
	}
	g.record(client, refusal)
	return err
}

// Room for the keys of a short command is on the stack, and that of a huge one is not kept.
const (
	stackKeys  = 16
	pooledKeys = 64 << 10
)

func (g *Guard) judge(u *acl.User, s *spec.Command, args [][]byte) acl.Verdict {
	if len(args) <= stackKeys || len(args) > pooledKeys || !s.HasKeys() {
		var room [stackKeys]spec.KeyUse
		return u.Rights().Check(acl.NewRequest(s, args, room[:]))
	}
	room, _ := g.rooms.Get().(*[]spec.KeyUse)
	defer g.rooms.Put(room)
	*room = slices.Grow(*room, len(args))
	return u.Rights().Check(acl.NewRequest(s, args, *room))
}

// explain words a refusal in full.
func explain(u *acl.User, s *spec.Command, args [][]byte, v acl.Verdict) string {
	if v.Reason == acl.DeniedCommand {
		return "User " + u.Name + " has no permissions to run the '" + s.Name + "' command"
	}
	return "User " + u.Name + " has no permissions to access the '" + string(args[v.At]) + "' " + v.Reason.String()
}

func (g *Guard) record(client *command.Client, refusal acl.Refusal) {
	nowMs := g.clock.Now().UnixMilli()
	line := connection.AppendClient(nil, client, nowMs)
	g.refusals.Add(refusal, string(line[:len(line)-1]), nowMs, g.maxRefusals.Load())
}

// evict disconnects the clients whose user is gone, or may no longer hear what
// they subscribe to. The caller gets its reply first. If only one user has
// changed, only its clients are examined.
func (g *Guard) evict(c *command.Call, only *acl.User) {
	for _, client := range g.clients.Clients() {
		switch u := client.User(); {
		case u == nil, only != nil && u != only, mayStay(client, u):
		case client == c.Client:
			client.Closing = true
		default:
			g.clients.Kill(client.ID)
		}
	}
}

func mayStay(client *command.Client, u *acl.User) bool {
	if !u.Restricted() {
		return true
	}
	rights := u.Rights()
	stays := !rights.Deleted()
	client.EachSubscription(func(name string, isPattern bool) {
		stays = stays && rights.MayListen([]byte(name), isPattern)
	})
	return stays
}

// recheck wraps a command that subscribes, in case its channels were taken away
// between its check and its effect, where evict could not see them.
func recheck(subscribe command.Handler, isPattern bool) command.Handler {
	return func(c *command.Call) error {
		err := subscribe(c)
		lost := func(name []byte) bool { return !c.Client.User().Rights().MayListen(name, isPattern) }
		if err == nil && c.Client.Restricted() && slices.ContainsFunc(c.Args[1:], lost) {
			c.Client.Closing = true
		}
		return err
	}
}
