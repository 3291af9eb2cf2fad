package peer

import "time"

const (
	MaxHandshakes     = maxHandshakes
	MaxQueuedMessages = maxQueuedMessages
	MaxMessageBytes   = maxMessageBytes
)

// SetTimes must come before the first Send.
func (p *Post[T]) SetTimes(idle, stale time.Duration) {
	p.frames.idleTimeout, p.frames.staleAfter = idle, stale
}
