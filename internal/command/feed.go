package command

// Peer is the part that a connection plays in replication.
type Peer uint8

// The parts. The zero Peer is an ordinary client.
const (
	// Replica is a connection that this server feeds.
	Replica Peer = iota + 1
	// Primary is the one that this server follows.
	Primary
)

// Feed is the output of a connection that has become a replica. Any goroutine may
// use it. Its user bounds UnsentBytes; no limit on clients does.
type Feed interface {
	// Send queues a copy of some bytes, and does not wait.
	Send(b []byte)
	// UnsentBytes returns how much the socket has yet to take.
	UnsentBytes() int
	// Drained receives a value when that may have fallen.
	Drained() <-chan struct{}
	// Close disconnects the client. Nothing that is sent afterwards reaches it.
	Close()
}
