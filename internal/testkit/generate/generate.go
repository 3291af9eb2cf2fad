// Package generate makes random commands for each family, for package differ to send.
//
// To add a family, write its generators in a file of their own and list them in Families.
package generate

import (
	"slices"

	"github.com/quoitdb/quoit/internal/testkit/differ"
)

// Family is the generators of related commands.
type Family struct {
	Name       string
	Generators []differ.Generator
}

// Families returns them all.
func Families() []Family {
	return []Family{
		{"databases", databaseGenerators()},
		{"strings", stringGenerators()},
		{"keys", keyGenerators()},
		{"hashes", hashGenerators()},
		{"sets", setGenerators()},
		{"lists", listGenerators()},
		{"zsets", zsetGenerators()},
		{"streams", streamGenerators()},
		{"bitmaps", bitmapGenerators()},
		{"hyperloglogs", hyperLogLogGenerators()},
		{"geo", geoGenerators()},
	}
}

// Mix returns the generators of the named families, or with no name of all.
func Mix(names ...string) (generators []differ.Generator) {
	for _, f := range Families() {
		if len(names) == 0 || slices.Contains(names, f.Name) {
			generators = append(generators, f.Generators...)
		}
	}
	return generators
}
