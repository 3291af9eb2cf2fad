package streams

import (
	"bytes"
	"math"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/number"
	"github.com/quoitdb/quoit/internal/store/stream"
)

const errInvalidID command.Error = "ERR Invalid stream ID specified as stream command argument"

// longestID is the most bytes that an ID may take, with its leading zeroes.
const longestID = 127

// parseIDOr reads "ms-seq", or "ms" with the given sequence number.
func parseIDOr(arg []byte, seq uint64) (stream.ID, error) {
	if len(arg) > longestID {
		return stream.ID{}, errInvalidID
	}
	var err error
	if dash := bytes.IndexByte(arg, '-'); dash >= 0 {
		if seq, err = parseIDPart(arg[dash+1:]); err != nil {
			return stream.ID{}, err
		}
		arg = arg[:dash]
	}
	ms, err := parseIDPart(arg)
	return stream.ID{Ms: ms, Seq: seq}, err
}

func parseIDPart(text []byte) (uint64, error) {
	if n, ok := number.ParseInt(text); ok && n >= 0 {
		return uint64(n), nil
	}
	// The unusual spellings that Redis takes are those of a cursor.
	n, err := command.ParseCursor(text)
	if err != nil {
		return 0, errInvalidID
	}
	return n, nil
}

func parseID(arg []byte) (stream.ID, error) { return parseIDOr(arg, 0) }

// parseBound is parseIDOr, and takes "-" and "+" too.
func parseBound(arg []byte, seq uint64) (stream.ID, error) {
	switch string(arg) {
	case "-":
		return stream.ID{}, nil
	case "+":
		return stream.MaxID(), nil
	}
	return parseIDOr(arg, seq)
}

// parseEdge reads an end of an interval. If "(" excludes it, inward gives the next ID.
func parseEdge(arg []byte, seq uint64, inward func(stream.ID) (stream.ID, bool), problem error) (stream.ID, error) {
	if len(arg) < 2 || arg[0] != '(' {
		return parseBound(arg, seq)
	}
	id, err := parseIDOr(arg[1:], seq)
	if err != nil {
		return id, err
	}
	if id, ok := inward(id); ok {
		return id, nil
	}
	return id, problem
}

func parseStart(arg []byte) (stream.ID, error) {
	return parseEdge(arg, 0, stream.ID.Next, command.Error("ERR invalid start ID for the interval"))
}

// parseInterval returns inclusive ends.
func parseInterval(startArg, endArg []byte) (start, end stream.ID, err error) {
	if start, err = parseStart(startArg); err == nil {
		end, err = parseEdge(endArg, math.MaxUint64, stream.ID.Prev, command.Error("ERR invalid end ID for the interval"))
	}
	return start, end, err
}

// usualIDs is how many IDs a command can take without allocating.
const usualIDs = 16

// appendIDs reads IDs up to the first argument that is not one.
func appendIDs(ids []stream.ID, args [][]byte) ([]stream.ID, error) {
	for _, arg := range args {
		id, err := parseID(arg)
		if err != nil {
			return ids, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// intOr reads an integer, and refuses anything else with problem.
func intOr(arg []byte, problem command.Error) (int64, error) {
	n, err := command.AtLeast(arg, math.MinInt64, problem)
	return int64(n), err
}

// countOrAll turns a count for which 0 or less means all into a plain one.
func countOrAll(count int64) int {
	if count <= 0 {
		return math.MaxInt
	}
	return int(count)
}

// references is the option KEEPREF, DELREF or ACKED, which may be given once.
type references struct {
	choice stream.References
	given  bool
}

// take reports whether an argument is the option.
func (r *references) take(arg []byte) bool {
	switch {
	case r.given:
		return false
	case command.Is(arg, "delref"):
		r.choice = stream.DelRef
	case command.Is(arg, "acked"):
		r.choice = stream.Acked
	case !command.Is(arg, "keepref"):
		return false
	}
	r.given = true
	return true
}
