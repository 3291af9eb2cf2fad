package config

import (
	"strings"
	"testing"
)

func TestOnlyAPureCacheDefaultsToNoLog(t *testing.T) {
	for text, want := range map[string]string{
		"":                          "yes",
		"save 60 1":                 "yes",
		`save ""`:                   "no",
		"save \"\"\nsave 60 1":      "yes",
		"appendonly yes\nsave \"\"": "yes",
		"appendonly no":             "no",
	} {
		c := New()
		must(t, c.LoadText("f", text))
		expect(t, c, "appendonly", want, "appendfsync", "always")
		if c.Stated("appendonly") != strings.Contains(text, "appendonly") {
			t.Errorf("%q: Stated is wrong", text)
		}
	}
}

func TestRewriteKeepsTheLogAsItIs(t *testing.T) {
	for _, row := range []struct{ file, save, appendOnly string }{
		{"hz 5", "", "yes"},
		{`save ""`, "60 1", "no"},
	} {
		writeFiles(t, map[string]string{"a.conf": row.file})
		c, restarted := New(), New()
		must(t, c.LoadArgs([]string{"a.conf"}, nil))
		must(t, c.Update([][2]string{{"save", row.save}}, false))
		expect(t, c, "appendonly", row.appendOnly)
		must(t, c.Rewrite())
		must(t, restarted.LoadArgs([]string{"a.conf"}, nil))
		expect(t, restarted, "save", row.save, "appendonly", row.appendOnly)
	}
}
