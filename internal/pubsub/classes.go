package pubsub

import (
	"strings"

	"github.com/quoitdb/quoit/internal/store"
)

// classes is a set of the letters of notify-keyspace-events.
type classes uint64

const (
	// inAll is what the letter A stands for.
	inAll = "g$lshzxetda"
	// families are the letters that choose channels. The others choose events.
	families = "KESTIV"
)

// classOfLetter gives each of the setting's letters its own bit.
func classOfLetter(letter byte) classes {
	if letter == '$' {
		return 1
	}
	return 1 << (letter % 64)
}

func parseClasses(letters string) (set classes) {
	for _, letter := range []byte(strings.ReplaceAll(letters, "A", inAll)) {
		set |= classOfLetter(letter)
	}
	return set
}

func (set classes) has(letter byte) bool { return set&classOfLetter(letter) != 0 }

// publishes reports whether the set names both an event and a channel for it.
func (set classes) publishes() bool {
	channels := parseClasses(families)
	return set&channels != 0 && set&^channels != 0
}

// letterOf returns the class of an event that is not silent.
func letterOf(event store.Event) byte {
	switch event {
	case store.EventNew:
		return 'n'
	case store.EventKeyMiss:
		return 'm'
	case store.EventOverwritten:
		return 'o'
	case store.EventTypeChanged:
		return 'c'
	case store.EventExpired:
		return 'x'
	case "evicted":
		return 'e'
	case "set", "setrange", "incrby", "incrbyfloat", "append", "setbit", "pfadd":
		return '$'
	case "rpush", "rpop", "sortstore":
		return 'l'
	case "georadiusstore", "geosearchstore":
		return 'z'
	}
	// Every other event of a type starts with the letter that its commands do.
	switch event[0] {
	case 'l', 's', 'h', 'z':
		return event[0]
	case 'x':
		return 't'
	}
	return 'g'
}
