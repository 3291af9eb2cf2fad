package earth

import "math"

// Shape is a circle or a box, without its place.
type Shape struct {
	// HalfWidth and HalfHeight are in units. For a circle both are the radius.
	HalfWidth, HalfHeight float64
	UnitMeters            float64
	IsBox                 bool
}

// Area is a shape around a point.
type Area struct {
	center                  Point
	cosLat                  float64
	isBox                   bool
	eastMeters, northMeters float64
	cornerMeters            float64
	bounds                  Block
}

// NewArea places a shape around a valid point.
func NewArea(center Point, s Shape) Area {
	a := Area{
		center: center, cosLat: math.Cos(radians(center.Lat)), isBox: s.IsBox,
		eastMeters: s.HalfWidth * s.UnitMeters, northMeters: s.HalfHeight * s.UnitMeters,
	}
	a.cornerMeters = a.eastMeters
	if s.IsBox {
		a.cornerMeters = math.Sqrt(float64(s.HalfWidth*s.HalfWidth)+float64(s.HalfHeight*s.HalfHeight)) * s.UnitMeters
	}
	a.bounds = a.enclose()
	return a
}

// enclose returns a block that holds every point of the area, with a little to spare.
func (a *Area) enclose() Block {
	const spare = 1.000001
	north := a.northMeters / radiusMeters / radiansPerDegree * spare
	// A degree of longitude is shortest at the latitude nearest a pole.
	narrowest := math.Cos(radians(min(math.Abs(a.center.Lat)+north, maxLat)))
	east := math.Inf(1)
	if sine := sin(min(a.eastMeters/(2*radiusMeters), math.Pi/2)) / narrowest; sine < 0.99 {
		east = 2 * asin(sine) / radiansPerDegree * spare
	}
	if math.Abs(a.center.Lon)+east >= maxLon-0.001 { // it wraps around
		east = math.Inf(1)
	}
	firstColumn, lastColumn := linesAround(a.center.Lon, east, maxLon)
	firstRow, lastRow := linesAround(a.center.Lat, north, maxLat)
	return Block{cell{column: firstColumn, row: firstRow}.bits(), cell{column: lastColumn, row: lastRow}.bits()}
}

func linesAround(degrees, reach, limit float64) (first, last uint32) {
	first = max(lineOf(max(degrees-reach, -limit), finest, limit), 1) - 1
	if last = lineOf(min(degrees+reach, limit), finest, limit) + 1; last >= 1<<finest {
		last = math.MaxUint32 // all lines past the edge stand for the edge
	}
	return first, last
}

// Measure reports whether a score from one of the area's Blocks lies in the
// area, and if so how far from its center.
func (a *Area) Measure(score float64) (meters float64, inside bool) {
	bits := uint64(int64(score))
	if !a.bounds.holds(bits) {
		return 0, false
	}
	p := pointOfBits(bits)
	cosLat := math.Cos(radians(p.Lat))
	if a.isBox && (meridianMeters(p.Lat, a.center.Lat) > a.northMeters ||
		metersWith(p, Point{a.center.Lon, p.Lat}, cosLat*cosLat) > a.eastMeters) {
		return 0, false
	}
	meters = metersWith(a.center, p, a.cosLat*cosLat)
	return meters, a.isBox || meters <= a.eastMeters
}

// Blocks appends up to nine blocks to search: the center's cell and its
// neighbours, cut down to the area. The grid and the order are Redis's, since
// they decide the order of unsorted results and which ones ANY finds.
func (a *Area) Blocks(dst []Block) []Block {
	low, high := a.roughCorners()
	home := cellOf(a.center, a.level())
	if home.level > 1 && !home.neighboursReach(low, high) {
		home = cellOf(a.center, home.level-1)
	}
	homeLow, homeHigh := home.corners()
	var previous cell
	for i, d := range [...]struct{ east, north int }{{0, 0}, {0, 1}, {0, -1}, {1, 0}, {-1, 0}, {1, 1}, {-1, 1}, {1, -1}, {-1, -1}} {
		needless := d.north < 0 && homeLow.Lat < low.Lat || d.north > 0 && homeHigh.Lat > high.Lat ||
			d.east < 0 && homeLow.Lon < low.Lon || d.east > 0 && homeHigh.Lon > high.Lon
		c := home.moved(d.east, d.north)
		// On the coarsest grid, opposite neighbours are one cell.
		if needless && home.level > 1 || c == previous {
			continue
		}
		if i > 0 {
			previous = c
		}
		if block, ok := c.block().intersect(a.bounds); ok {
			dst = append(dst, block)
		}
	}
	return dst
}

// level returns that of a grid whose cells are about as large as the area.
func (a *Area) level() int {
	const halfEquatorMeters = 20037726.37
	if a.cornerMeters == 0 {
		return finest
	}
	level := -1
	for reach := a.cornerMeters; reach < halfEquatorMeters; reach *= 2 {
		level++
	}
	for _, polar := range [...]float64{66, 80} {
		if math.Abs(a.center.Lat) > polar {
			level--
		}
	}
	return min(max(level, 1), finest)
}

// roughCorners returns the box by which cells are chosen. Near a pole it may miss part of the area.
func (a *Area) roughCorners() (low, high Point) {
	north := a.northMeters / radiusMeters / radiansPerDegree
	east := a.eastMeters / radiusMeters / math.Cos(radians(math.Abs(a.center.Lat)+north)) / radiansPerDegree
	return Point{a.center.Lon - east, a.center.Lat - north}, Point{a.center.Lon + east, a.center.Lat + north}
}

func (c cell) neighboursReach(low, high Point) bool {
	southWest, _ := c.moved(-1, -1).corners()
	_, northEast := c.moved(1, 1).corners()
	short := northEast.Lat < high.Lat || northEast.Lon < high.Lon || southWest.Lat > low.Lat || southWest.Lon > low.Lon
	return !short
}
