package config

import (
	"cmp"
	"fmt"
)

// shape says which handle reads a setting.
type shape uint8

const (
	stringShape shape = iota
	intShape
	boolShape
	wordsShape
	shareShape
)

func (c *Config) shaped(name string, want shape) *cell {
	s := c.cell(name)
	if s.kind.shape != want {
		panic(fmt.Sprintf("config: wrong type of handle for %q", name))
	}
	return s
}

// Int is a handle on an integer, a size in bytes or a file mode.
type Int cell

// Int returns the handle for name, and panics if there is no such integer.
func (c *Config) Int(name string) *Int { return (*Int)(c.shaped(name, intShape)) }

// Load returns the current value. Sizes beyond int64 read as its maximum.
func (h *Int) Load() int64 { return h.value.Load().number }

// Bool is a handle on a yes-or-no setting.
type Bool cell

// Bool returns the handle for name, and panics if there is no such boolean.
func (c *Config) Bool(name string) *Bool { return (*Bool)(c.shaped(name, boolShape)) }

// Load returns the current value.
func (h *Bool) Load() bool { return h.value.Load().number != 0 }

// String is a handle on a text or on one choice among several.
type String cell

// String returns the handle for name, and panics if there is no such text or choice.
func (c *Config) String(name string) *String { return (*String)(c.shaped(name, stringShape)) }

// Load returns the current value, spelled as CONFIG GET prints it.
func (h *String) Load() string { return h.value.Load().text }

// Unabridged is Load, with any part of the value that CONFIG GET leaves out.
func (h *String) Unabridged() string {
	v := h.value.Load()
	return cmp.Or(v.unabridged, v.text)
}

// Words is a handle on a list, such as bind, save or shutdown-on-sigterm.
type Words cell

// Words returns the handle for name, and panics if there is no such list.
func (c *Config) Words(name string) *Words { return (*Words)(c.shaped(name, wordsShape)) }

// Load returns the current list, which the caller must not modify.
func (h *Words) Load() []string { return h.value.Load().words }

// Share is a handle on a size given in bytes or as a percentage: maxmemory-clients.
type Share cell

// Share returns the handle for name, and panics if there is no such size.
func (c *Config) Share(name string) *Share { return (*Share)(c.shaped(name, shareShape)) }

// Bytes returns the current size, taking a percentage of totalBytes. Zero means no limit.
func (h *Share) Bytes(totalBytes int64) int64 {
	n := h.value.Load().number
	if n < 0 {
		return totalBytes/100*-n + totalBytes%100*-n/100
	}
	return n
}

// ClientClass is a class of client-output-buffer-limit.
type ClientClass uint8

// The classes, in the order that CONFIG GET prints them.
const (
	NormalClient ClientClass = iota
	ReplicaClient
	PubSubClient
	clientClasses
)

// OutputLimit bounds a client's unsent replies: they may never reach
// HardBytes, nor stay at SoftBytes beyond SoftSeconds. A size of zero is no limit.
type OutputLimit struct {
	HardBytes, SoftBytes, SoftSeconds int64
}

// OutputLimits is a handle on client-output-buffer-limit.
type OutputLimits cell

// OutputLimits returns the handle on client-output-buffer-limit.
func (c *Config) OutputLimits() *OutputLimits {
	return (*OutputLimits)(c.cell("client-output-buffer-limit"))
}

// Load returns the current limit for a class.
func (h *OutputLimits) Load(class ClientClass) OutputLimit { return h.value.Load().limits[class] }
