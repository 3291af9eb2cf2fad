// Package earth maps places to the scores of a sorted set, measures between
// them, and says which scores a search must look at.
//
// A score is a cell of a grid with 2^26 columns and rows, whose numbers' bits
// alternate. The cells of each coarser grid are then ranges of scores.
//
//	bit 51                                    bit 0
//	| column 25 | row 25 | ... | column 0 | row 0 |
//
// The eastern and northern edges fall in column and row 2^26, as in Redis.
//
// Results must round as Redis's do. So the order of operations matters, and
// conversions to float64 keep products from being fused with sums.
package earth

import "math"

const (
	maxLon = 180
	maxLat = 85.05112878 // where the Mercator map is square

	finest = 26

	rowBits    = 0x5555555555555555
	columnBits = rowBits << 1
)

// Point is a place, in degrees.
type Point struct{ Lon, Lat float64 }

// Valid reports whether the point is on the map.
func (p Point) Valid() bool { return math.Abs(p.Lon) <= maxLon && math.Abs(p.Lat) <= maxLat }

// Score returns the score of a valid point.
func (p Point) Score() float64 { return float64(cellOf(p, finest).bits()) }

// PointOf returns the middle of a score's cell. Any score gives a valid point.
func PointOf(score float64) Point { return pointOfBits(bitsOf(score)) }

// bitsOf fixes, for every processor, what amd64 makes of scores that are out of range.
func bitsOf(score float64) uint64 {
	switch {
	case score >= 1<<64:
		return 0
	case score >= 0:
		return uint64(score)
	}
	return uint64(int64(max(score, math.MinInt64)))
}

func pointOfBits(bits uint64) Point {
	return Point{middle(gather(bits>>1), maxLon), middle(gather(bits), maxLat)}
}

func middle(line uint32, limit float64) float64 {
	const width = 1.0 / (1 << finest)
	if degrees := (edge(line, width, limit) + edge(line+1, width, limit)) / 2; degrees < limit {
		return degrees
	}
	return limit
}

// Geohash returns the standard name of a valid point, whose grid reaches the
// poles. A score has bits for only ten letters, so the last is always 0.
func (p Point) Geohash() (name [11]byte) {
	const alphabet = "0123456789bcdefghjkmnpqrstuvwxyz"
	bits := cell{lineOf(p.Lon, finest, maxLon), lineOf(p.Lat, finest, 90), finest}.bits()
	for i := range 10 {
		name[i] = alphabet[bits>>(2*finest-5-5*i)&31]
	}
	name[10] = alphabet[0]
	return name
}

// cell is a square of the grid with 2^level columns and rows.
type cell struct {
	column, row uint32
	level       int
}

func cellOf(p Point, level int) cell {
	return cell{lineOf(p.Lon, level, maxLon), lineOf(p.Lat, level, maxLat), level}
}

// lineOf returns the column or row of a coordinate that runs from -limit to limit.
func lineOf(degrees float64, level int, limit float64) uint32 {
	return uint32((degrees + limit) / (2 * limit) * float64(int(1)<<level))
}

// edge returns where a column or row starts, given the share of the map that each takes.
func edge(line uint32, width, limit float64) float64 {
	return float64(float64(line)*width*(2*limit)) - limit
}

// corners returns the south-western and north-eastern ones.
func (c cell) corners() (low, high Point) {
	width := 1 / float64(int(1)<<c.level)
	return Point{edge(c.column, width, maxLon), edge(c.row, width, maxLat)},
		Point{edge(c.column+1, width, maxLon), edge(c.row+1, width, maxLat)}
}

// moved returns a neighbour. The map wraps around in both directions.
func (c cell) moved(east, north int) cell {
	mask := uint32(1)<<c.level - 1
	if east != 0 {
		c.column = (c.column + uint32(east)) & mask
	}
	if north != 0 {
		c.row = (c.row + uint32(north)) & mask
	}
	return c
}

func (c cell) bits() uint64 { return spread(c.column)<<1 | spread(c.row) }

// spread puts a zero above each bit.
func spread(n uint32) uint64 {
	x := uint64(n)
	x = (x | x<<16) & 0x0000ffff0000ffff
	x = (x | x<<8) & 0x00ff00ff00ff00ff
	x = (x | x<<4) & 0x0f0f0f0f0f0f0f0f
	x = (x | x<<2) & 0x3333333333333333
	return (x | x<<1) & rowBits
}

// gather undoes spread, ignoring the bits between.
func gather(x uint64) uint32 {
	x &= rowBits
	x = (x | x>>1) & 0x3333333333333333
	x = (x | x>>2) & 0x0f0f0f0f0f0f0f0f
	x = (x | x>>4) & 0x00ff00ff00ff00ff
	x = (x | x>>8) & 0x0000ffff0000ffff
	return uint32(x | x>>16)
}
