package generate

import "github.com/quoitdb/quoit/internal/testkit/differ"

// databaseGenerators work in another database and come back, so that values in
// database 0 go on growing while the journal has to switch between the two.
func databaseGenerators() []differ.Generator {
	elsewhere := func(r *differ.Rand, c differ.Command) differ.Command {
		return differ.Cmd("SELECT", "0").After(differ.Cmd("SELECT", r.Int(-1, 16)), c)
	}
	return []differ.Generator{
		func(r *differ.Rand) differ.Command {
			return elsewhere(r, differ.Cmd("SET", r.Key("string"), r.Member()))
		},
		func(r *differ.Rand) differ.Command { return elsewhere(r, differ.Cmd("GET", r.Key("string"))) },
		func(r *differ.Rand) differ.Command { return elsewhere(r, differ.Cmd("DBSIZE")) },
	}
}
