// Package geo holds the commands that treat a sorted set as places, with the
// scores of package earth.
package geo

import (
	"math"
	"strconv"
	"sync"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/commands/geo/earth"
	"github.com/quoitdb/quoit/internal/number"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/zset"
)

// Register adds the commands to a table.
func Register(t *command.Table) {
	t.Add(&spec.GeoAdd, add)
	t.Add(&spec.GeoDist, distance).Member(2)
	t.Add(&spec.GeoHash, describeEach(writeGeohash, (*resp.Writer).Null)).Member(2)
	t.Add(&spec.GeoPos, describeEach(writePoint, (*resp.Writer).NullArray)).Member(2)

	finders := &sync.Pool{New: func() any { return new(finder) }}
	t.Add(&spec.GeoSearch, search(finders, form{}))
	t.Add(&spec.GeoSearchStore, search(finders, form{stores: true}))
	t.Add(&spec.GeoRadius, search(finders, form{centerWords: 2, stores: true})).OpenIf(repeatsStore)
	t.Add(&spec.GeoRadiusRO, search(finders, form{centerWords: 2}))
	t.Add(&spec.GeoRadiusByMember, search(finders, form{centerWords: 1, stores: true})).OpenIf(repeatsStore)
	t.Add(&spec.GeoRadiusByMemberRO, search(finders, form{centerWords: 1}))
}

func read(c *command.Call, key []byte) (zset.ZSet, error) {
	e, err := c.Tx.Read(key, store.ZSet)
	return zset.Of(e), err
}

// parsePoint reads a longitude and a latitude.
func parsePoint(args [][]byte) (p earth.Point, err error) {
	if p.Lon, err = command.Float(args[0]); err != nil {
		return p, err
	}
	if p.Lat, err = command.Float(args[1]); err != nil || p.Valid() {
		return p, err
	}
	return p, command.Errorf("ERR invalid longitude,latitude pair %s,%s", sixPlaces(p.Lon), sixPlaces(p.Lat))
}

func sixPlaces(f float64) []byte {
	if math.IsInf(f, 0) {
		return number.AppendFloat(nil, f)
	}
	return strconv.AppendFloat(nil, f, 'f', 6, 64)
}

func parseUnit(arg []byte) (meters float64, err error) {
	switch {
	case command.Is(arg, "m"):
		return 1, nil
	case command.Is(arg, "km"):
		return 1000, nil
	case command.Is(arg, "ft"):
		return 0.3048, nil
	case command.Is(arg, "mi"):
		return 1609.34, nil
	}
	return 0, command.Error("ERR unsupported unit provided. please use M, KM, FT, MI")
}

func writePoint(w *resp.Writer, p earth.Point) {
	w.Array(2)
	w.Double(p.Lon)
	w.Double(p.Lat)
}

func writeGeohash(w *resp.Writer, p earth.Point) {
	name := p.Geohash()
	w.Bulk(name[:])
}

// writeDistance writes a string with four decimal places.
func writeDistance(w *resp.Writer, distance float64) {
	const places = 4
	var text [24]byte
	at := len(text)
	for n := uint64(math.RoundToEven(distance * 1e4)); n > 0 || at > len(text)-places-2; n /= 10 {
		if at--; at == len(text)-places-1 {
			text[at] = '.'
			at--
		}
		text[at] = '0' + byte(n%10)
	}
	w.Bulk(text[at:])
}

// describeEach makes a handler that answers for each member that is named.
func describeEach(present func(*resp.Writer, earth.Point), missing func(*resp.Writer)) command.Handler {
	return func(c *command.Call) error {
		z, err := read(c, c.Args[1])
		if err != nil {
			return err
		}
		c.Reply.Array(len(c.Args) - 2)
		for _, member := range c.Args[2:] {
			if score, found := z.Score(member); found {
				present(c.Reply, earth.PointOf(score))
			} else {
				missing(c.Reply)
			}
			c.Tx.Step()
		}
		return nil
	}
}

func distance(c *command.Call) (err error) {
	unitMeters := 1.0
	if len(c.Args) > 5 {
		return command.ErrSyntax
	}
	if len(c.Args) == 5 {
		if unitMeters, err = parseUnit(c.Args[4]); err != nil {
			return err
		}
	}
	z, err := read(c, c.Args[1])
	if err != nil {
		return err
	}
	from, hasFrom := z.Score(c.Args[2])
	to, hasTo := z.Score(c.Args[3])
	if hasFrom && hasTo {
		writeDistance(c.Reply, earth.Meters(earth.PointOf(from), earth.PointOf(to))/unitMeters)
	} else {
		c.Reply.Null()
	}
	return nil
}
