package spec

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// everyCommand returns the commands and their subcommands.
func everyCommand() []*Command {
	all := All()
	for _, c := range all {
		all = append(all, c.Subcommands...)
	}
	return all
}

func TestEveryDeclaredCommandIsListedOnce(t *testing.T) {
	listed := map[string]int{}
	for _, c := range everyCommand() {
		listed[strings.NewReplacer("|", "", "-", "", "_", "").Replace(c.Name)]++
	}
	paths, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	declared := 0
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if name := declaredCommand(node); name != "" {
				declared++
				if n := listed[strings.ToLower(strings.TrimSuffix(name, "Cmd"))]; n != 1 {
					t.Errorf("%s is listed %d times under its name", name, n)
				}
			}
		}
	}
	if declared != len(listed) {
		t.Errorf("%d commands are declared and %d listed", declared, len(listed))
	}
}

// declaredCommand returns X if node is "X = Command{...}".
func declaredCommand(node ast.Node) string {
	if v, ok := node.(*ast.ValueSpec); ok && len(v.Values) == 1 {
		if literal, ok := v.Values[0].(*ast.CompositeLit); ok {
			if kind, ok := literal.Type.(*ast.Ident); ok && kind.Name == "Command" {
				return v.Names[0].Name
			}
		}
	}
	return ""
}

func TestEveryCommandIsComplete(t *testing.T) {
	for _, c := range everyCommand() {
		if c.Arity == 0 || c.Group == "" || c.Since == "" || !strings.HasSuffix(c.Summary, ".") {
			t.Errorf("%s lacks an arity, group, version or summary", c.Name)
		}
		if (c.DeprecatedSince == "") != (c.ReplacedBy == "") {
			t.Errorf("%s is half deprecated", c.Name)
		}
		for _, sub := range c.Subcommands {
			if sub.Name != c.Name+"|"+sub.Word() {
				t.Errorf("%s is listed under %s", sub.Name, c.Name)
			}
		}
	}
}

func TestCategories(t *testing.T) {
	for c, want := range map[*Command]string{
		&Get:       "read string fast",
		&BLPop:     "write list slow blocking",
		&ConfigSet: "admin slow dangerous",
		&Publish:   "pubsub fast",
	} {
		if got := c.Categories().Names(); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s is in %v, want %s", c.Name, got, want)
		}
	}
	for name, want := range map[string]Category{"keyspace": CatKeyspace, "SCRIPTING": CatScripting, "@read": 0, "": 0} {
		if got := CategoryNamed([]byte(name)); got != want {
			t.Errorf("CategoryNamed(%q) = %v, want %v", name, got.Names(), want.Names())
		}
	}
}
