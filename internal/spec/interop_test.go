//go:build interop

package spec

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

// Arity, flags, categories, tips and key specs are compared with Redis's where
// they are encoded, in package introspect.

// redisCommands returns the commands that Redis has.
func redisCommands() []*Command {
	return slices.DeleteFunc(everyCommand(), func(c *Command) bool { return c.Origin != OfRedis })
}

// field returns the value under a name in a map, or the zero Value.
func field(v resp.Value, name string) resp.Value {
	for pair := range slices.Chunk(v.Elems, 2) {
		if pair[0].Text == name {
			return pair[1]
		}
	}
	return resp.Value{}
}

func TestTableCoversRedis(t *testing.T) {
	otherGroups := strings.Fields("module array")
	otherCommands := strings.Fields("module|load module|loadex module|unload")
	redis := client.Connect(t, peer.StartRedis(t).Addr)
	known := everyCommand()
	for _, name := range client.Strings(redis.Do("COMMAND", "LIST")) {
		group := field(redis.Do("COMMAND", "DOCS", name).Elems[1], "group").Text
		want := !slices.Contains(otherGroups, group) && !slices.Contains(otherCommands, name)
		if got := slices.ContainsFunc(known, func(c *Command) bool { return c.Name == name }); got != want {
			t.Errorf("%s: in the table is %v, want %v", name, got, want)
		}
	}
	if got, want := (^Category(0)).Names(), client.Strings(redis.Do("ACL", "CAT")); !slices.Equal(got, want) {
		t.Errorf("categories are %v, want %v", got, want)
	}
}

func TestKeysMatchRedis(t *testing.T) {
	redis := client.Connect(t, peer.StartRedis(t).Addr)
	cases := slices.Clone(keyCases)
	for _, c := range redisCommands() {
		for argc := range 12 {
			if c.HasKeys() && c.Accepts(argc) {
				cases = append(cases, keyCase{command: c, line: plainLine(c, argc)})
			}
		}
	}
	for _, tc := range cases {
		var want []string
		for _, key := range redis.Do(strings.Split("COMMAND GETKEYSANDFLAGS "+tc.line, " ")...).Elems {
			want = append(want, key.Elems[0].Text+":"+strings.Join(client.Strings(key.Elems[1]), "+"))
		}
		if got := describeKeys(tc.command, split(tc.line)); got != strings.Join(want, " ") {
			t.Errorf("%s: got %q, want %q", tc.line, got, want)
		}
	}
}

// plainLine makes a command line of distinct words, in which any count is 2.
func plainLine(c *Command, argc int) string {
	words := strings.Split(c.Name, "|")
	for len(words) < argc {
		words = append(words, fmt.Sprint("word", len(words)))
	}
	for _, k := range c.Keys {
		if k.Counted {
			words[k.Index] = "2"
		}
	}
	return strings.Join(words, " ")
}

func TestDocsMatchRedis(t *testing.T) {
	redis := client.Connect(t, peer.StartRedis(t).Addr)
	for _, c := range redisCommands() {
		docs := redis.Do("COMMAND", "DOCS", c.Name).Elems[1]
		got := []string{string(c.Group), c.Since, c.DeprecatedSince, hint(c.Arguments(), " ")}
		want := []string{
			field(docs, "group").Text, field(docs, "since").Text, field(docs, "deprecated_since").Text,
			hint(decodeArguments(docs), " "),
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", c.Name, got, want)
		}
	}
}

func decodeArguments(parent resp.Value) []Argument {
	var arguments []Argument
	for _, v := range field(parent, "arguments").Elems {
		flags := field(v, "flags").String()
		arguments = append(arguments, Argument{
			Name:          strings.ToLower(field(v, "display_text").Text),
			Type:          ArgumentType(field(v, "type").Text),
			Token:         field(v, "token").Text,
			KeySpec:       int(field(v, "key_spec_index").Int),
			Optional:      strings.Contains(flags, "optional"),
			Multiple:      strings.Contains(flags, "multiple"),
			MultipleToken: strings.Contains(flags, "multiple_token"),
			Children:      decodeArguments(v),
		})
	}
	return arguments
}

// hint spells a grammar so that trees which accept the same lines look alike,
// whatever their blocks are named and whichever node holds a token.
func hint(arguments []Argument, separator string) string {
	var parts []string
	for _, a := range arguments {
		var text string
		switch a.Type {
		case ArgToken:
		case ArgOneOf:
			text = "<" + hint(a.Children, "|") + ">"
		case ArgBlock:
			text = hint(a.Children, " ")
		case ArgKey:
			text = fmt.Sprint(a.Name, ":key", a.KeySpec)
		default:
			text = a.Name + ":" + string(a.Type)
		}
		if a.Multiple && !a.MultipleToken {
			text = "{" + text + "}"
		}
		text = strings.TrimSpace(strings.Trim(a.Token, `"`) + " " + text)
		if a.MultipleToken {
			text = "{" + text + "}"
		}
		if a.Optional {
			text = "[" + text + "]"
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, separator)
}
