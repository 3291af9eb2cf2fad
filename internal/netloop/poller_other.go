//go:build !linux

package netloop

func newPoller() (poller, error) { return newChannelPoller(), nil }
