package geo

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/commands/geo/earth"
	"github.com/quoitdb/quoit/internal/store/zset"
)

// form is the syntax of one of the search commands.
type form struct {
	// centerWords is how many arguments after the key give the center: two for a
	// point, one for a member, and none for GEOSEARCH, where options do.
	centerWords int
	// stores means that the result may go to a key.
	stores bool
}

func (f form) isRadius() bool { return f.centerWords > 0 }

// repeatsStore reports whether a GEORADIUS may name several destinations. The
// last one counts, which need not be one that the spec finds.
func repeatsStore(args [][]byte) bool {
	count := 0
	for _, arg := range args {
		if command.Is(arg, "store") || command.Is(arg, "storedist") {
			count++
		}
	}
	return count > 1
}

type order int8

const (
	unsorted      order = 0
	nearestFirst  order = 1
	farthestFirst order = -1
)

// query is a parsed search. It borrows the call's arguments.
type query struct {
	form
	source zset.ZSet
	center earth.Point
	shape  earth.Shape

	fromMember, fromPoint, hasShape bool

	order order
	// count is 0 for no limit.
	count int
	// takeAny stops the search at count matches, rather than keeping the best.
	takeAny bool

	withDist, withHash, withCoord bool

	destination               []byte
	hasDestination, storeDist bool
}

func (q *query) parse(c *command.Call) (err error) {
	args := c.Args[1:]
	if q.stores && !q.isRadius() {
		q.destination, q.hasDestination, args = args[0], true, args[1:]
	}
	if q.source, err = read(c, args[0]); err != nil {
		return err
	}
	if args = args[1:]; q.isRadius() {
		if err := q.parseCircle(args); err != nil {
			return err
		}
		args = args[q.centerWords+2:]
	}
	for len(args) > 0 {
		used, err := q.parseOption(args[0], args[1:])
		if err != nil {
			return err
		}
		args = args[1+used:]
	}
	if q.count > 0 && q.order == unsorted && !q.takeAny {
		q.order = nearestFirst
	}
	return q.check(c.Args[0])
}

// parseCircle reads the fixed arguments of the GEORADIUS commands.
func (q *query) parseCircle(args [][]byte) (err error) {
	switch {
	case q.centerWords == 2:
		q.center, err = parsePoint(args)
	case q.source.Len() == 0: // Redis reads no radius then
		return nil
	default:
		err = q.centerOn(args[0])
	}
	if err != nil {
		return err
	}
	return q.parseRadius(args[q.centerWords:])
}

// parseOption returns how many of the arguments after the option's word it used.
func (q *query) parseOption(word []byte, rest [][]byte) (used int, err error) {
	switch {
	case command.Is(word, "withdist"):
		q.withDist = true
	case command.Is(word, "withhash"):
		q.withHash = true
	case command.Is(word, "withcoord"):
		q.withCoord = true
	case command.Is(word, "any"):
		q.takeAny = true
	case command.Is(word, "asc"):
		q.order = nearestFirst
	case command.Is(word, "desc"):
		q.order = farthestFirst
	case command.Is(word, "count") && len(rest) >= 1:
		count, err := command.Int(rest[0])
		if q.count = int(count); err == nil && count <= 0 {
			err = command.Error("ERR COUNT must be > 0")
		}
		return 1, err
	case !q.isRadius():
		return q.parseSearchOption(word, rest)
	case q.stores && len(rest) >= 1 && (command.Is(word, "store") || command.Is(word, "storedist")):
		q.destination, q.hasDestination, q.storeDist = rest[0], true, command.Is(word, "storedist")
		return 1, nil
	default:
		return 0, command.ErrSyntax
	}
	return 0, nil
}

// parseSearchOption is parseOption for those that only GEOSEARCH and GEOSEARCHSTORE have.
func (q *query) parseSearchOption(word []byte, rest [][]byte) (used int, err error) {
	switch {
	case command.Is(word, "storedist") && q.stores:
		q.storeDist = true
		return 0, nil
	case command.Is(word, "frommember") && len(rest) >= 1 && !q.fromPoint:
		q.fromMember = true
		return 1, q.centerOn(rest[0])
	case command.Is(word, "fromlonlat") && len(rest) >= 2 && !q.fromMember:
		q.fromPoint = true
		q.center, err = parsePoint(rest)
		return 2, err
	case command.Is(word, "byradius") && len(rest) >= 2 && !q.shape.IsBox:
		return 2, q.parseRadius(rest)
	case command.Is(word, "bybox") && len(rest) >= 3 && (q.shape.IsBox || !q.hasShape):
		return 3, q.parseBox(rest)
	}
	return 0, command.ErrSyntax
}

func (q *query) centerOn(member []byte) error {
	score, found := q.source.Score(member)
	if !found && q.source.Len() > 0 {
		return command.Error("ERR could not decode requested zset member")
	}
	q.center = earth.PointOf(score)
	return nil
}

func (q *query) parseRadius(args [][]byte) error {
	radius, err := command.Float(args[0])
	switch {
	case err != nil:
		return command.Error("ERR need numeric radius")
	case radius < 0:
		return command.Error("ERR radius cannot be negative")
	}
	q.shape, q.hasShape = earth.Shape{HalfWidth: radius, HalfHeight: radius}, true
	q.shape.UnitMeters, err = parseUnit(args[1])
	return err
}

func (q *query) parseBox(args [][]byte) error {
	width, err := command.Float(args[0])
	if err != nil {
		return command.Error("ERR need numeric width")
	}
	height, err := command.Float(args[1])
	switch {
	case err != nil:
		return command.Error("ERR need numeric height")
	case width < 0 || height < 0:
		return command.Error("ERR height or width cannot be negative")
	}
	q.shape, q.hasShape = earth.Shape{HalfWidth: width / 2, HalfHeight: height / 2, IsBox: true}, true
	q.shape.UnitMeters, err = parseUnit(args[2])
	return err
}

// details returns how many facts the reply gives beside each name.
func (q *query) details() (n int) {
	for _, wanted := range [...]bool{q.withDist, q.withHash, q.withCoord} {
		if wanted {
			n++
		}
	}
	return n
}

// check refuses options that do not go together, quoting the command's name as it was sent.
func (q *query) check(name []byte) error {
	const clash = " is not compatible with WITHDIST, WITHHASH and WITHCOORD options"
	switch clashes := q.hasDestination && q.details() > 0; {
	case clashes && q.isRadius():
		return command.Error("ERR STORE option in GEORADIUS" + clash)
	case clashes:
		return command.Error("ERR GEOSEARCHSTORE" + clash)
	case !q.isRadius() && !q.fromMember && !q.fromPoint:
		return command.Errorf("ERR exactly one of FROMMEMBER or FROMLONLAT can be specified for %s", name)
	case !q.isRadius() && !q.hasShape:
		return command.Errorf("ERR exactly one of BYRADIUS and BYBOX can be specified for %s", name)
	case q.takeAny && q.count == 0:
		return command.Error("ERR the ANY argument requires COUNT argument")
	}
	return nil
}
