// Package stats gathers what a server reports about itself. Each subsystem adds
// its own fields to INFO's sections, so nothing here knows any of them.
package stats

import (
	"fmt"
	"slices"
	"strings"
)

// Section is a heading of INFO.
type Section string

// The sections, in the order that INFO gives them.
const (
	Server       Section = "Server"
	Clients      Section = "Clients"
	Memory       Section = "Memory"
	Persistence  Section = "Persistence"
	Threads      Section = "Threads"
	Stats        Section = "Stats"
	Replication  Section = "Replication"
	CPU          Section = "CPU"
	Hotkeys      Section = "Hotkeys"
	Modules      Section = "Modules"
	Commandstats Section = "Commandstats"
	Errorstats   Section = "Errorstats"
	Latencystats Section = "Latencystats"
	Cluster      Section = "Cluster"
	Keyspace     Section = "Keyspace"
	Keysizes     Section = "Keysizes"
)

// Select returns the sections that INFO's arguments name, in order.
func Select(names []string) []Section {
	all := []Section{
		Server, Clients, Memory, Persistence, Threads, Stats, Replication, CPU, Hotkeys,
		Modules, Commandstats, Errorstats, Latencystats, Cluster, Keyspace, Keysizes,
	}
	named := func(name string) bool {
		return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
	}
	if named("all") || named("everything") {
		return all
	}
	defaults := len(names) == 0 || named("default")
	return slices.DeleteFunc(all, func(s Section) bool {
		return !named(string(s)) && (!defaults || s == Commandstats || s == Latencystats)
	})
}

// Registry holds the sources of INFO's fields. It must not change once the
// server listens.
type Registry struct {
	// Slow is written by the slow log, and shown in two sections.
	Slow SlowTally

	sources map[Section][]func(*Report)
	resets  []func()
}

// NewRegistry returns a registry with no fields.
func NewRegistry() *Registry { return &Registry{sources: map[Section][]func(*Report){}} }

// Add appends a source to a section. It will be called from any goroutine.
func (r *Registry) Add(section Section, source func(*Report)) {
	r.sources[section] = append(r.sources[section], source)
}

// OnReset adds to what CONFIG RESETSTAT does.
func (r *Registry) OnReset(reset func()) { r.resets = append(r.resets, reset) }

// Reset zeroes every counter that can be.
func (r *Registry) Reset() {
	r.Slow.reset()
	for _, reset := range r.resets {
		reset()
	}
}

// Write appends a section to a report. The caller may add more fields to it.
func (r *Registry) Write(report *Report, section Section) {
	if report.text.Len() > 0 {
		report.text.WriteString("\r\n")
	}
	report.text.WriteString("# " + string(section) + "\r\n")
	for _, source := range r.sources[section] {
		source(report)
	}
}

// Report is the text of an INFO reply.
type Report struct{ text strings.Builder }

func (r *Report) String() string { return r.text.String() }

// Text adds a field. A line break in it, or a separator in its name, becomes an
// underscore, so that a user's text cannot pass for another field.
func (r *Report) Text(name, value string) {
	r.write(name, "\r\n:#,")
	r.text.WriteByte(':')
	r.write(value, "\r\n")
	r.text.WriteString("\r\n")
}

func (r *Report) write(s, unsafe string) {
	for i := range len(s) {
		if strings.IndexByte(unsafe, s[i]) < 0 {
			r.text.WriteByte(s[i])
		} else {
			r.text.WriteByte('_')
		}
	}
}

// Textf adds a formatted field.
func (r *Report) Textf(name, format string, args ...any) { r.Text(name, fmt.Sprintf(format, args...)) }

// Int adds a number.
func (r *Report) Int(name string, n int64) { r.Textf(name, "%d", n) }

// Zeroes adds a 0 for each of some names, which white space separates.
func (r *Report) Zeroes(names string) {
	for name := range strings.FieldsSeq(names) {
		r.Int(name, 0)
	}
}

// Bytes adds a size, and beside it the same for people to read.
func (r *Report) Bytes(name string, size int64) {
	r.Int(name, size)
	if size < 1024 {
		r.Textf(name+"_human", "%dB", size)
		return
	}
	scaled, units := float64(size)/1024, "KMGTPE"
	for scaled >= 1024 {
		scaled, units = scaled/1024, units[1:]
	}
	r.Textf(name+"_human", "%.2f%c", scaled, units[0])
}

// Flag adds 1 or 0.
func (r *Report) Flag(name string, on bool) {
	if on {
		r.Int(name, 1)
	} else {
		r.Int(name, 0)
	}
}
