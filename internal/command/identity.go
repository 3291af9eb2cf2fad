package command

// Identity is who a client is.
type Identity struct {
	Authenticated bool
}

// Restricted reports whether the client's commands need Access.Check. The engine
// asks before every command.
func (*Identity) Restricted() bool { return false }

// UserName returns the name of the client's user, to any goroutine.
func (*Identity) UserName() string { return "default" }
