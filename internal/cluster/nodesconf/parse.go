// Package nodesconf reads the nodes.conf of a Redis or Valkey cluster, and turns it into a
// node's state. It has a line for each node, and one of counters:
//
//	id ip:port@bus[,hostname[,name=value]...] flags primary ping pong epoch link slots...
//	vars currentEpoch 7 lastVoteEpoch 0
//
// Invariant: whenever a takeover is cut short, the file is either the original, or a whole
// state with the original beside it.
package nodesconf

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/slot"
)

const (
	idDigits  = 40
	busOffset = 10000
	// epochBits leaves an epoch room to rise, as a reply's integer.
	epochBits = 62
)

// File is a nodes.conf. Nodes and Lines are both in the order of their ids.
type File struct {
	topology.Testify
	Nodes []topology.Node
}

type entry struct {
	topology.Heir
	address topology.Address
	flags   []string
}

// Parse returns nil for a text that is blank.
func Parse(text string) (*File, error) {
	text = strings.TrimPrefix(text, "\ufeff")
	if strings.TrimSpace(text) == "" {
		return nil, nil //nolint:nilnil // it is the file of a new node
	}
	f, entries, number := &File{}, map[topology.NodeID]entry{}, 0
	for line := range strings.Lines(text) {
		number++
		if err := f.takeLine(strings.Fields(line), entries); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	if f.Node == "" {
		return nil, errors.New("no line has the flag myself")
	}
	for _, id := range slices.Sorted(maps.Keys(entries)) {
		f.Lines = append(f.Lines, entries[id].Heir)
		f.Nodes = append(f.Nodes, topology.Node{ID: id, Address: entries[id].address})
	}
	return f, nil
}

func (f *File) takeLine(words []string, entries map[topology.NodeID]entry) error {
	switch {
	case len(words) == 0:
		return nil
	case strings.EqualFold(words[0], "vars"):
		return f.takeVars(words[1:])
	}
	e, err := parseEntry(words)
	if err != nil || slices.Contains(e.flags, "handshake") { // whose id is made up
		return err
	}
	if _, found := entries[e.Node]; found {
		return fmt.Errorf("node %s is listed twice", e.Node)
	}
	if entries[e.Node] = e; slices.Contains(e.flags, "myself") {
		if f.Node != "" {
			return errors.New("a second node has the flag myself")
		}
		f.Node = e.Node
	}
	return nil
}

func (f *File) takeVars(words []string) (err error) {
	if len(words)%2 != 0 {
		return errors.New("a variable has no value")
	}
	for pair := range slices.Chunk(words, 2) {
		if strings.EqualFold(pair[0], "currentEpoch") && err == nil {
			f.Epoch, err = parseNumber("an epoch", pair[1], epochBits)
		}
	}
	return err
}

func parseEntry(words []string) (e entry, err error) {
	const idAt, addressAt, flagsAt, primaryAt, epochAt, slotsAt = 0, 1, 2, 3, 6, 8
	if len(words) < slotsAt {
		return e, fmt.Errorf("a node needs %d fields, and this has %d", slotsAt, len(words))
	}
	e.flags = strings.Split(strings.ToLower(words[flagsAt]), ",")
	e.Failed = slices.Contains(e.flags, "fail") || slices.Contains(e.flags, "noaddr")
	var badID, badAddress, badPrimary, badEpoch error
	e.Node, badID = parseID(words[idAt])
	e.address, badAddress = parseAddress(words[addressAt])
	e.ConfigEpoch, badEpoch = parseNumber("an epoch", words[epochAt], epochBits)
	if words[primaryAt] != "-" {
		e.Primary, badPrimary = parseID(words[primaryAt])
	}
	if err := cmp.Or(badID, badAddress, badPrimary, badEpoch, e.takeSlots(words[slotsAt:])); err != nil {
		return e, err
	}
	if e.Primary != "" && len(e.Slots) > 0 {
		return e, errors.New("a replica has slots")
	}
	return e, nil
}

func (e *entry) takeSlots(words []string) error {
	var ranges []slot.Range
	for _, word := range words {
		if word[0] == '[' {
			mark, err := parseMark(word)
			if err != nil {
				return err
			}
			e.Marks = append(e.Marks, mark)
			continue
		}
		from, to, isRange := strings.Cut(word, "-")
		if !isRange {
			to = from
		}
		first, badFirst := parseSlot(from)
		last, badLast := parseSlot(to)
		if badFirst != nil || badLast != nil || first > last {
			return fmt.Errorf("%.60q is not a range of slots", word)
		}
		ranges = append(ranges, slot.Range{First: first, Last: last})
	}
	e.Slots = slot.NewSet(ranges...)
	return nil
}

// parseMark reads [slot->-target] or [slot-<-source].
func parseMark(word string) (mark topology.SetMark, err error) {
	inside, closed := strings.CutSuffix(word[1:], "]")
	number, other, migrating := strings.Cut(inside, "->-")
	if !migrating {
		number, other, mark.Importing = strings.Cut(inside, "-<-")
	}
	var badSlot, badID error
	mark.Slot, badSlot = parseSlot(number)
	if mark.Other, badID = parseID(other); !closed || badSlot != nil || badID != nil {
		return mark, fmt.Errorf("%.60q is not an open slot", word)
	}
	return mark, nil
}

// parseAddress leaves out the names, which each node announces for itself.
func parseAddress(word string) (a topology.Address, err error) {
	parts := strings.Split(word, ",")
	endpoint, bus, hasBus := strings.Cut(parts[0], "@")
	colon := strings.LastIndexByte(endpoint, ':') // an IPv6 address has no brackets
	if colon < 0 {
		return a, fmt.Errorf("%.60q is not an address", word)
	}
	port := func(text string) int {
		n, bad := parseNumber("a port", text, 16)
		err = cmp.Or(err, bad)
		return int(n)
	}
	a.IP, a.Port = endpoint[:colon], port(endpoint[colon+1:])
	if _, notIP := netip.ParseAddr(a.IP); notIP != nil && strings.ContainsFunc(a.IP, isNotOfHostname) {
		return a, fmt.Errorf("%.60q is not a host", a.IP)
	}
	if a.BusPort = a.Port + busOffset; hasBus {
		a.BusPort = port(bus)
	}
	for _, field := range parts[1:] {
		switch name, value, _ := strings.Cut(field, "="); {
		case value == "":
		case name == "tls-port":
			a.TLSPort = port(value)
		case name == "tcp-port": // so the first is the other
			a.TLSPort, a.Port = cmp.Or(a.TLSPort, a.Port), port(value)
		}
	}
	return a, err
}

// isNotOfHostname is for cluster-announce-ip, which some set to a name.
func isNotOfHostname(r rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_", r)
}

func parseID(word string) (topology.NodeID, error) {
	id := strings.ToLower(word)
	if len(id) != idDigits || strings.Trim(id, "0123456789abcdef") != "" {
		return "", fmt.Errorf("%.60q is not a node id", word)
	}
	return topology.NodeID(id), nil
}

func parseSlot(word string) (slot.ID, error) {
	const slotBits = 14
	n, err := parseNumber("a slot", word, slotBits)
	return slot.ID(n), err
}

func parseNumber(what, word string, bits int) (uint64, error) {
	n, err := strconv.ParseUint(word, 10, bits)
	if err != nil {
		return 0, fmt.Errorf("%.60q is not %s", word, what)
	}
	return n, nil
}
