package config

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/quoitdb/quoit/internal/number"
)

// kind is the grammar of a setting's value. Its errors are Redis's texts, and
// never quote the value.
type kind struct {
	shape shape
	// parse gets exactly one argument unless the shape is wordsShape.
	parse func(args []string, old *value) (*value, error)
}

var errArgumentCount = errors.New("wrong number of arguments")

func scalar(s shape, parse func(arg string) (*value, error)) kind {
	return kind{s, func(args []string, _ *value) (*value, error) { return parse(args[0]) }}
}

// list makes a kind of several arguments, given a function that normalises them.
func list(parse func(args []string) ([]string, error)) kind {
	return kind{wordsShape, func(args []string, _ *value) (*value, error) {
		words, err := parse(args)
		return wordsValue(words), err
	}}
}

func wordsValue(words []string) *value { return &value{text: strings.Join(words, " "), words: words} }

func intValue(n int64) *value { return &value{text: strconv.FormatInt(n, 10), number: n} }

// split turns CONFIG SET's one value into arguments. Quotes mean nothing there.
func (k kind) split(text string) []string {
	switch {
	case k.shape != wordsShape:
		return []string{text}
	case text == "":
		return nil
	}
	return strings.Split(text, " ")
}

// then adds a step that checks or adjusts each value of k.
func (k kind) then(refine func(*value) error) kind {
	return kind{k.shape, func(args []string, old *value) (*value, error) {
		v, err := k.parse(args, old)
		if err != nil {
			return nil, err
		}
		return v, refine(v)
	}}
}

var anyText = scalar(stringShape, func(arg string) (*value, error) { return &value{text: arg}, nil })

var anyWords = list(func(args []string) ([]string, error) { return args, nil })

var yesNo = scalar(boolShape, func(arg string) (*value, error) {
	switch strings.ToLower(arg) {
	case "yes":
		return &value{text: "yes", number: 1}, nil
	case "no":
		return &value{text: "no"}, nil
	}
	return nil, errors.New("argument must be 'yes' or 'no'")
})

const rangeFormat = "argument must be between %d and %d inclusive"

func integer(least, most int64) kind {
	return scalar(intShape, func(arg string) (*value, error) {
		n, ok := number.ParseInt([]byte(arg))
		switch {
		case !ok:
			return nil, errors.New("argument couldn't be parsed into an integer")
		case n < least || n > most:
			return nil, fmt.Errorf(rangeFormat, least, most)
		}
		return intValue(n), nil
	})
}

// clamp moves a number that Redis accepts to the nearest one that it uses.
func clamp(least, most int64) func(*value) error {
	return func(v *value) error {
		*v = *intValue(min(max(v.number, least), most))
		return nil
	}
}

var permissions = scalar(intShape, func(arg string) (*value, error) {
	n, err := strconv.ParseInt(arg, 8, 64)
	switch {
	case err != nil:
		return nil, errors.New("argument couldn't be parsed as an octal number")
	case n < 0 || n > 0o777:
		return nil, errors.New("argument must be between 0 and 777 inclusive")
	}
	return &value{text: strconv.FormatInt(n, 8), number: n}, nil
})

var unitBytes = map[string]uint64{
	"": 1, "b": 1, "k": 1e3, "kb": 1 << 10, "m": 1e6, "mb": 1 << 20, "g": 1e9, "gb": 1 << 30,
}

// parseSize reads digits and a unit. As in Redis, no digits mean zero. A size
// too large for 64 bits saturates, where Redis may wrap it to a small one.
func parseSize(arg string) (bytes uint64, ok bool) {
	unit := strings.TrimLeft(arg, "0123456789")
	scale, ok := unitBytes[strings.ToLower(unit)]
	n, _ := strconv.ParseUint(arg[:len(arg)-len(unit)], 10, 64)
	overflow, bytes := bits.Mul64(n, scale)
	if overflow != 0 {
		bytes = math.MaxUint64
	}
	return bytes, ok
}

func sizeValue(bytes uint64) *value {
	return &value{text: strconv.FormatUint(bytes, 10), number: int64(min(bytes, max64))}
}

func memory(least int64, most uint64) kind {
	return scalar(intShape, func(arg string) (*value, error) {
		bytes, ok := parseSize(arg)
		v := sizeValue(bytes)
		if n, isInt := number.ParseInt([]byte(arg)); isInt && n < 0 && least < 0 {
			v, ok = intValue(n), true
		}
		switch {
		case !ok:
			return nil, errors.New("argument must be a memory value")
		case v.number < least || bytes > most:
			return nil, fmt.Errorf(rangeFormat, least, most)
		}
		return v, nil
	})
}

var memoryOrPercent = scalar(shareShape, func(arg string) (*value, error) {
	if bytes, ok := parseSize(arg); ok {
		return sizeValue(bytes), nil
	}
	digits, isPercent := strings.CutSuffix(arg, "%")
	n, ok := number.ParseInt([]byte(digits))
	switch {
	case !isPercent || !ok || n < 0:
		return nil, errors.New("argument must be a memory or percent value")
	case n > 100:
		return nil, errors.New("percentage argument must be less or equal to 100")
	case n == 0:
		return intValue(0), nil
	}
	return &value{text: arg, number: -n}, nil
})

// choices is a list of words. Those after a "|" are Valkey's, which are
// accepted but left out of Redis's error text.
type choices string

func (c choices) match(arg string) (string, error) {
	for choice := range strings.FieldsSeq(string(c)) {
		if choice != "|" && strings.EqualFold(choice, arg) {
			return choice, nil
		}
	}
	return "", c.mismatch()
}

func (c choices) mismatch() error {
	redis, _, _ := strings.Cut(string(c), " | ")
	return errors.New("argument(s) must be one of the following: " + strings.ReplaceAll(redis, " ", ", "))
}

func oneOf(c choices) kind {
	return scalar(stringShape, func(arg string) (*value, error) {
		choice, err := c.match(arg)
		return &value{text: choice}, err
	})
}

func synonym(spelling, usual string) func(*value) error {
	return func(v *value) error {
		if v.text == spelling {
			v.text = usual
		}
		return nil
	}
}

// someOf takes a set of choices, of which the first stands for the empty set.
func someOf(c choices) kind {
	return list(func(args []string) ([]string, error) {
		if len(args) == 0 {
			return nil, c.mismatch()
		}
		chosen := make(map[string]bool)
		for _, arg := range args {
			choice, err := c.match(arg)
			if err != nil {
				return nil, err
			}
			chosen[choice] = true
		}
		all := strings.Fields(string(c))
		if set := slices.DeleteFunc(all[1:], func(s string) bool { return !chosen[s] }); len(set) > 0 {
			return set, nil
		}
		return all[:1], nil
	})
}
