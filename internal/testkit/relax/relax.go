// Package relax names the ways in which two correct replies may differ.
//
// A rule renders a reply as a line of text, leaving out what may vary, and
// compares two such lines. So a recorded line is never parsed back into a reply.
package relax

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/quoitdb/quoit/internal/resp"
)

// Rule is one relaxation. The zero Rule demands identical replies.
type Rule struct {
	rewrite     func(resp.Value) resp.Value
	tolerance   float64
	prefixBytes int
}

// Sorted ignores the order within the innermost aggregates, so it also suits
// SCAN's reply and EXEC's.
func Sorted() Rule {
	return Rule{rewrite: func(v resp.Value) resp.Value { return sortGroups(v, 1) }}
}

// Pairs ignores the order of pairs, whether they come as a flat array, a map or
// an array of two-element arrays.
func Pairs() Rule {
	return Rule{rewrite: func(v resp.Value) resp.Value { return sortGroups(v, 2) }}
}

// Shape compares kinds, lengths of aggregates, statuses and errors, but not the
// content of strings and numbers.
func Shape() Rule { return Rule{rewrite: blankScalars} }

// Kind compares only the outermost kind, and errors.
func Kind() Rule { return Rule{rewrite: blankElems} }

// Approx lets each number in the reply be off by the tolerance. Negative
// integers must match exactly, because TTL and its like use them as codes.
func Approx(tolerance float64) Rule { return Rule{tolerance: tolerance} }

// Prefix compares only the first bytes of the rendered reply.
func Prefix(bytes int) Rule { return Rule{prefixBytes: bytes} }

// Parse reads "sorted", "pairs", "shape", "kind", "approx N" or "prefix N".
func Parse(text string) (Rule, error) {
	switch text {
	case "sorted":
		return Sorted(), nil
	case "pairs":
		return Pairs(), nil
	case "shape":
		return Shape(), nil
	case "kind":
		return Kind(), nil
	}
	name, arg, _ := strings.Cut(text, " ")
	if n, err := strconv.ParseFloat(arg, 64); name == "approx" && err == nil && n > 0 {
		return Approx(n), nil
	}
	if n, err := strconv.Atoi(arg); name == "prefix" && err == nil && n > 0 {
		return Prefix(n), nil
	}
	return Rule{}, fmt.Errorf("unknown relaxation %q: want sorted, pairs, shape, kind, approx N or prefix N", text)
}

// Render spells a reply without what the rule ignores.
func (r Rule) Render(v resp.Value) string {
	if r.rewrite != nil {
		v = r.rewrite(v)
	}
	line := v.String()
	if r.prefixBytes > 0 && len(line) > r.prefixBytes {
		return line[:r.prefixBytes] + "..."
	}
	return line
}

var number = regexp.MustCompile(`\(integer\) -\d+|-?\d+(\.\d+)?(e[-+]?\d+)?`)

// Match reports whether two rendered replies agree.
func (r Rule) Match(a, b string) bool {
	if a == b || r.tolerance == 0 {
		return a == b
	}
	near := func(a, b string) bool {
		x, errX := strconv.ParseFloat(a, 64)
		y, errY := strconv.ParseFloat(b, 64)
		return a == b || errX == nil && errY == nil && math.Abs(x-y) <= r.tolerance
	}
	return slices.Equal(number.Split(a, -1), number.Split(b, -1)) &&
		slices.EqualFunc(number.FindAllString(a, -1), number.FindAllString(b, -1), near)
}

// sortGroups sorts the innermost aggregates in runs of width elements.
func sortGroups(v resp.Value, width int) resp.Value {
	notPair := func(e resp.Value) bool { return e.Kind != resp.KindArray || len(e.Elems) != 2 }
	switch {
	case v.Kind == resp.KindMap:
		width = 2
	case width == 2 && !slices.ContainsFunc(v.Elems, notPair):
		width = 1
	case slices.ContainsFunc(v.Elems, resp.Value.IsAggregate):
		return mapElems(v, func(e resp.Value) resp.Value { return sortGroups(e, width) })
	}
	type group struct {
		order string
		elems []resp.Value
	}
	var groups []group
	for elems := range slices.Chunk(v.Elems, width) {
		groups = append(groups, group{resp.Value{Kind: resp.KindArray, Elems: elems}.String(), elems})
	}
	slices.SortFunc(groups, func(a, b group) int { return strings.Compare(a.order, b.order) })
	v.Elems = make([]resp.Value, 0, len(v.Elems))
	for _, g := range groups {
		v.Elems = append(v.Elems, g.elems...)
	}
	return v
}

func blankScalars(v resp.Value) resp.Value {
	switch v.Kind {
	case resp.KindBulk:
		return placeholder("string")
	case resp.KindVerbatim:
		return placeholder("verbatim")
	case resp.KindInteger:
		return placeholder("integer")
	case resp.KindDouble:
		return placeholder("double")
	default:
		return mapElems(v, blankScalars)
	}
}

func blankElems(v resp.Value) resp.Value {
	if !v.IsAggregate() {
		return blankScalars(v)
	}
	v.Elems = []resp.Value{placeholder("elements")}
	return v
}

func placeholder(name string) resp.Value {
	return resp.Value{Kind: resp.KindStatus, Text: "<" + name + ">"}
}

func mapElems(v resp.Value, rewrite func(resp.Value) resp.Value) resp.Value {
	v.Elems = slices.Clone(v.Elems)
	for i, elem := range v.Elems {
		v.Elems[i] = rewrite(elem)
	}
	return v
}
