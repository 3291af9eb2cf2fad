package differ

import "math/rand/v2"

// History returns random commands that leave values behind, for a server whose
// replies do not matter. Each stage has other members: the even ones keep their
// values tiny, and the odd ones grow them past every compact encoding.
func History(seed, stage uint64, generators []Generator) (requests [][]string) {
	r := &Rand{Rand: rand.New(rand.NewPCG(seed, stage)), flavour: flavour(stage % uint64(flavours))}
	if stage%2 == 1 {
		r.trend = growing
	}
	for c := range r.phase(generators) {
		for _, flat := range c.appendFlattened(nil) {
			requests = append(requests, flat.args)
		}
	}
	return requests
}
