package spec

import (
	"reflect"
	"testing"
)

func TestArguments(t *testing.T) {
	for syntax, want := range map[string]Argument{
		"ip:port":            {Name: "ip:port", Type: ArgString},
		"[NX]":               {Name: "nx", Type: ArgToken, Token: "NX", Optional: true},
		"[ID id:int...]":     {Name: "id", Type: ArgInteger, Token: "ID", Optional: true, Multiple: true},
		"[(GET pattern)...]": {Name: "pattern", Type: ArgPattern, Token: "GET", Optional: true, Multiple: true, MultipleToken: true},
		"(*|AT when:time)": {Name: "*-or-when", Type: ArgOneOf, Children: []Argument{
			{Name: "*", Type: ArgToken, Token: "*"},
			{Name: "when", Type: ArgUnixTime, Token: "AT"},
		}},
		"[BOX x:double y]": {Name: "x-y", Type: ArgBlock, Token: "BOX", Optional: true, Children: []Argument{
			{Name: "x", Type: ArgDouble},
			{Name: "y", Type: ArgString},
		}},
	} {
		c := &Command{Syntax: syntax}
		if got := c.Arguments(); !reflect.DeepEqual(got, []Argument{want}) {
			t.Errorf("%s:\n got %+v\nwant %+v", syntax, got, want)
		}
	}
}

func TestEveryKeyArgumentHasAKeySpec(t *testing.T) {
	var check func(c *Command, arguments []Argument)
	check = func(c *Command, arguments []Argument) {
		for _, a := range arguments {
			if a.Type == ArgKey && (a.KeySpec < 0 || a.KeySpec >= len(c.Keys)) {
				t.Errorf("%s: %s points at key spec %d", c.Name, a.Name, a.KeySpec)
			}
			check(c, a.Children)
		}
	}
	for _, c := range everyCommand() {
		check(c, c.Arguments())
	}
}

func TestUnbalancedSyntaxPanics(t *testing.T) {
	for _, syntax := range []string{"[a", "(a]", "a)", "a|b"} {
		t.Run(syntax, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			(&Command{Syntax: syntax}).Arguments()
		})
	}
}

func TestUsageDropsTypes(t *testing.T) {
	if got, want := Copy.Usage(), "source destination [DB destination-db] [REPLACE]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
