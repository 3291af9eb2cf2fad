// Package version names this release, and the Redis release that it stands in for.
package version

const (
	// Quoit is this release.
	Quoit = "0.1.0"
	// Redis is the version that clients are told, so that they use what it has.
	Redis = "8.8.0"
)
