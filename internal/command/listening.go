package command

// Listening is a client's subscriptions and its tracking of keys.
type Listening struct {
	// Subscribed is set while the client has any subscription. It then has the
	// pubsub class's output limits, never idles out, and in RESP2 may run only
	// the commands that are marked WhileSubscribed.
	Subscribed bool
	// Tracker, unless nil, hears of each of the client's commands as a Tap does.
	Tracker *Tap
}
