package generate

import (
	"math"
	"slices"
	"strconv"

	"github.com/quoitdb/quoit/internal/testkit/differ"
)

// geoPoint clusters places, some of them at the map's edges, and often repeats one.
func geoPoint(r *differ.Rand) []string {
	if r.OneIn(400) {
		return []string{r.Pick("181", "-inf", "1", r.Bad()), r.Pick("86", "-85.06", r.Bad())}
	}
	hub := [][2]float64{{13.36, 38.11}, {13.36, 38.11}, {180, -30}, {-180, 85}, {0, 0}, {-70, -81}}[r.IntN(6)]
	spread := []float64{0, 0.001, 0.1, 0.1, 5, 170}[r.IntN(6)]
	near := func(degrees, limit float64) string {
		return strconv.FormatFloat(min(max(degrees+spread*(2*r.Float64()-1), -limit), limit), 'f', -1, 64)
	}
	return []string{near(hub[0], 180), near(hub[1], 85.05112878)}
}

func geoLength(r *differ.Rand) string {
	if r.OneIn(20) {
		return r.Pick("0", "-1", "inf", r.Bad())
	}
	return strconv.FormatFloat(math.Pow(10, 5.5*r.Float64()-1), 'f', 3, 64)
}

func geoUnit(r *differ.Rand) string {
	if r.OneIn(60) {
		return r.Bad()
	}
	return r.Pick("m", "km", "KM", "km", "ft", "mi")
}

func geoOrdering(r *differ.Rand) []string {
	return slices.Concat(r.Maybe(r.Pick("ASC", "DESC")), r.Maybe(append([]string{"COUNT", r.Int(0, 30)}, r.Maybe("ANY")...)...))
}

func geoDetails(r *differ.Rand) []string {
	return slices.Concat(r.Maybe("WITHDIST"), r.Maybe("WITHCOORD"), r.Maybe("WITHHASH"))
}

func geoSearchArea(r *differ.Rand) []string {
	center, shape := []string{"FROMMEMBER", r.Member()}, []string{"BYRADIUS", geoLength(r), geoUnit(r)}
	if !r.OneIn(3) {
		center = append([]string{"FROMLONLAT"}, geoPoint(r)...)
	}
	if r.OneIn(2) {
		shape = []string{"BYBOX", geoLength(r), geoLength(r), geoUnit(r)}
	}
	return slices.Concat(center, shape, geoOrdering(r))
}

func geoRadius(r *differ.Rand, suffix string) differ.Command {
	c := differ.Cmd("GEORADIUS"+suffix, r.Key("geo")).With(geoPoint(r)...)
	if r.OneIn(3) {
		c = differ.Cmd("GEORADIUSBYMEMBER"+suffix, r.Key("geo"), r.Member())
	}
	return c.With(geoLength(r), geoUnit(r)).With(geoOrdering(r)...)
}

// geoGenerators leaves STOREDIST to the transcripts, since the last digit of its
// scores depends on the C library that Redis runs with.
func geoGenerators() []differ.Generator {
	on := func(r *differ.Rand, names ...string) differ.Command {
		return differ.Cmd(r.Pick(names...), r.Key("geo"))
	}
	return []differ.Generator{
		func(r *differ.Rand) differ.Command {
			c := on(r, "GEOADD").With(r.Maybe(r.Pick("NX", "XX", "ch"))...).With(r.Maybe(r.Pick("CH", "nx"))...)
			for range r.Batch() {
				c = c.With(geoPoint(r)...).With(r.Member())
			}
			return c.Grows()
		},
		func(r *differ.Rand) differ.Command { return on(r, "GEOPOS", "GEOHASH").With(r.Members()...) },
		func(r *differ.Rand) differ.Command {
			return on(r, "GEODIST").With(r.Member(), r.Member()).With(r.Maybe(geoUnit(r))...)
		},
		func(r *differ.Rand) differ.Command {
			return on(r, "GEOSEARCH").With(geoSearchArea(r)...).With(geoDetails(r)...)
		},
		func(r *differ.Rand) differ.Command { return geoRadius(r, r.Pick("", "_RO")).With(geoDetails(r)...) },
		func(r *differ.Rand) differ.Command {
			return on(r, "GEOSEARCHSTORE").With(r.Key("geo")).With(geoSearchArea(r)...).Shrinks()
		},
		func(r *differ.Rand) differ.Command { return geoRadius(r, "").With("STORE", r.Key("near")) },
	}
}
