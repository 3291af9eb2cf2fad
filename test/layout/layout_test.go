package layout

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const (
	module = "github.com/quoitdb/quoit"
	root   = "../.."
)

// layers lists the packages from the top down. A package may import those of later
// lines and of its own folder. A name stands for the folders below it too.
const layers = `
	bench test
	internal/testkit
	cmd
	. ring
	internal/cli internal/web
	internal/admin internal/check internal/importer
	internal/node
	internal/commands
	internal/cluster internal/sentinel internal/proxy
	internal/control
	internal/replication internal/persist
	internal/script
	internal/lua
	internal/engine
	internal/command
	internal/rdb internal/acl internal/pubsub internal/tracking
	internal/push
	internal/store
	internal/journal
	internal/netloop internal/remote internal/spec internal/config internal/stats internal/spool internal/progress internal/supervise
	internal/resp
	internal/disk internal/slot internal/clock internal/glob internal/number internal/version internal/disk`

func within(dir, folder string) bool { return dir == folder || strings.HasPrefix(dir, folder+"/") }

// place returns a package's line in layers, and the name that covers it.
func place(t *testing.T, dir string) (depth int, folder string) {
	t.Helper()
	for depth, line := range strings.Split(layers, "\n") {
		for folder := range strings.FieldsSeq(line) {
			if within(dir, folder) {
				return depth, folder
			}
		}
	}
	t.Fatalf("%s has no place in layers", dir)
	return 0, ""
}

// sources returns the imports of each Go and assembly file but the tests, whatever its build tags.
func sources(t *testing.T) map[string][]string {
	t.Helper()
	files := map[string][]string{}
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || entry.Name() == "testdata"):
			return fs.SkipDir
		case path.Ext(name) == ".s":
			files[name] = nil
		case path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go"):
			file, err := parser.ParseFile(token.NewFileSet(), path.Join(root, name), nil, parser.ImportsOnly)
			if err != nil {
				return err
			}
			files[name] = nil
			for _, spec := range file.Imports {
				files[name] = append(files[name], strings.Trim(spec.Path.Value, `"`))
			}
		}
		return nil
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d files: %v", len(files), err)
	}
	return files
}

func TestImportsPointDown(t *testing.T) {
	for name, imports := range sources(t) {
		depth, folder := place(t, path.Dir(name))
		for _, imported := range imports {
			if !within(imported, module) {
				continue
			}
			otherDepth, other := place(t, path.Clean("."+strings.TrimPrefix(imported, module)))
			if other != folder && otherDepth <= depth {
				t.Errorf("%s imports %s, which is not below it", name, imported)
			}
			if other == "internal/store" && (folder == "internal/cli" || folder == "internal/proxy") {
				t.Errorf("%s imports %s, but must work without a store", name, imported)
			}
		}
	}
}

func TestUnsafeCodeIsConfined(t *testing.T) {
	for name, imports := range sources(t) {
		isUnsafe := path.Ext(name) == ".s" || slices.Contains(imports, "unsafe")
		if isUnsafe && !within(name, "internal/store/arena") && !within(name, "internal/netloop") {
			t.Errorf("%s uses unsafe or assembly outside the arena and the loop", name)
		}
		if slices.Contains(imports, "C") {
			t.Errorf("%s uses cgo", name)
		}
	}
}
