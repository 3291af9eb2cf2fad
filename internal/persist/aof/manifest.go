package aof

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/resp"
)

// maxManifestBytes keeps a mistaken path, such as a dump's, from being read whole.
const maxManifestBytes = 16 << 20

// part is one file of a log.
type part struct {
	name string
	seq  int64
}

// manifest lists a log's files, a line each:
//
//	file appendonly.aof.2.base.rdb seq 2 type b
//	file appendonly.aof.1.incr.aof seq 1 type h
//	file appendonly.aof.2.incr.aof seq 2 type i
//
// Other fields, such as Redis 8's replication offsets, are ignored and not kept.
// Its slices are never changed in place, so copies may share them.
type manifest struct {
	base    part   // no name if there is none
	incrs   []part // oldest first
	history []part // superseded, and waiting to be removed
}

// parts returns the files that hold the data, in the order of loading.
func (m manifest) parts() []part {
	if m.base.name == "" {
		return m.incrs
	}
	return append([]part{m.base}, m.incrs...)
}

func (m manifest) uses(name string) bool {
	return slices.ContainsFunc(m.parts(), func(p part) bool { return p.name == name })
}

func (m manifest) withIncr(p part) manifest {
	m.incrs = append(slices.Clip(m.incrs), p)
	return m
}

// nextBase and nextIncr name new files, which no line of m names.
func (m manifest) nextBase(logName string) part { return m.next(logName, m.base.seq, "base.rdb") }

func (m manifest) nextIncr(logName string) part {
	var seq int64
	if len(m.incrs) > 0 {
		seq = m.incrs[len(m.incrs)-1].seq
	}
	return m.next(logName, seq, "incr.aof")
}

func (m manifest) next(logName string, seq int64, suffix string) part {
	for {
		seq++
		name := fmt.Sprintf("%s.%d.%s", logName, seq, suffix)
		if !m.uses(name) && !slices.ContainsFunc(m.history, func(p part) bool { return p.name == name }) {
			return part{name, seq}
		}
	}
}

func (m manifest) write(w io.Writer) error {
	var text []byte
	add := func(kind byte, parts ...part) {
		for _, p := range parts {
			name := config.Quote(p.name)
			if len(name) == len(p.name)+2 && !strings.ContainsAny(name, "' ") {
				name = p.name
			}
			text = fmt.Appendf(text, "file %s seq %d type %c\n", name, p.seq, kind)
		}
	}
	if m.base.name != "" {
		add('b', m.base)
	}
	add('h', m.history...)
	add('i', m.incrs...)
	_, err := w.Write(text)
	return err
}

func readManifest(r io.Reader) (m manifest, err error) {
	data, err := io.ReadAll(io.LimitReader(r, maxManifestBytes+1))
	if err != nil {
		return m, err
	}
	if len(data) > maxManifestBytes {
		return m, errors.New("it is too large to be a manifest")
	}
	used := map[string]bool{}
	for i, line := range strings.Split(strings.TrimPrefix(string(data), "\ufeff"), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if err := m.addLine(line, used); err != nil {
			return m, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	if len(used) == 0 {
		return m, errors.New("it lists no files")
	}
	// History is removed, so it must not name a file that holds data.
	m.history = slices.DeleteFunc(m.history, func(p part) bool { return used[p.name] })
	return m, nil
}

func (m *manifest) addLine(line string, used map[string]bool) error {
	p, kind, err := parseLine(line)
	switch {
	case err != nil:
		return err
	case kind == "h":
		m.history = append(m.history, p)
		return nil
	case used[p.name]:
		return fmt.Errorf("%q is listed twice", p.name)
	case kind == "b" && m.base.name != "":
		return errors.New("there are two base files")
	case kind == "b":
		m.base = p
	case kind != "i":
		return fmt.Errorf("the type is %q, not b, i or h", kind)
	case len(m.incrs) > 0 && p.seq <= m.incrs[len(m.incrs)-1].seq:
		return errors.New("the incr files are out of order")
	default:
		m.incrs = append(m.incrs, p)
	}
	used[p.name] = true
	return nil
}

func parseLine(line string) (p part, kind string, err error) {
	words, ok := resp.SplitArgs([]byte(line))
	if !ok || len(words)%2 != 0 {
		return p, "", errors.New("expected `file NAME seq NUMBER type b|i|h`")
	}
	fields := map[string]string{}
	for pair := range slices.Chunk(words, 2) {
		fields[strings.ToLower(string(pair[0]))] = string(pair[1])
	}
	p.name = fields["file"]
	if p.name == "" || p.name == "." || p.name == ".." || strings.ContainsAny(p.name, "/\\\x00") {
		return p, "", fmt.Errorf("%q is not the name of a file in the log's folder", p.name)
	}
	if p.seq, err = strconv.ParseInt(fields["seq"], 10, 64); err != nil || p.seq <= 0 || p.seq > math.MaxInt64/2 {
		return p, "", fmt.Errorf("%q is not a sequence number", fields["seq"])
	}
	return p, strings.ToLower(fields["type"]), nil
}
