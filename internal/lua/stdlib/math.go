package stdlib

import (
	"math"

	"github.com/quoitdb/quoit/internal/lua"
	"github.com/quoitdb/quoit/internal/lua/libm"
)

const radiansPerDegree = math.Pi / 180

// The sign that C gives the NaN of an invalid operation, which shows when it is printed.
const (
	positiveNaN = 1
	negativeNaN = -1
)

func (lib *library) openMath(l *lua.State) {
	module := newModule(l, "math", []entry{
		{"abs", func(l *lua.State) int { return l.Return(lua.Number(math.Abs(l.CheckNumber(1)))) }},
		{"acos", unary(libm.Acos, positiveNaN)},
		{"asin", unary(libm.Asin, positiveNaN)},
		{"atan2", binary(math.Atan2)},
		{"atan", unary(math.Atan, negativeNaN)},
		{"ceil", func(l *lua.State) int { return l.Return(lua.Number(math.Ceil(l.CheckNumber(1)))) }},
		{"cosh", unary(math.Cosh, negativeNaN)},
		{"cos", unary(math.Cos, negativeNaN)},
		{"deg", func(l *lua.State) int { return l.Return(lua.Number(l.CheckNumber(1) / radiansPerDegree)) }},
		{"exp", unary(libm.Exp, negativeNaN)},
		{"floor", func(l *lua.State) int { return l.Return(lua.Number(math.Floor(l.CheckNumber(1)))) }},
		{"fmod", binary(fmod)},
		{"frexp", frexp},
		{"ldexp", ldexp},
		{"log10", unary(libm.Log10, positiveNaN)},
		{"log", unary(libm.Log, positiveNaN)},
		{"max", extreme(1)},
		{"min", extreme(-1)},
		{"modf", modf},
		{"pow", pow},
		{"rad", func(l *lua.State) int { return l.Return(lua.Number(l.CheckNumber(1) * radiansPerDegree)) }},
		{"random", lib.random},
		{"randomseed", lib.randomSeed},
		{"sinh", unary(math.Sinh, negativeNaN)},
		{"sin", unary(math.Sin, negativeNaN)},
		{"sqrt", unary(math.Sqrt, negativeNaN)},
		{"tanh", unary(math.Tanh, negativeNaN)},
		{"tan", unary(math.Tan, negativeNaN)},
	})
	l.RawSetField(module, "pi", lua.Number(math.Pi))
	l.RawSetField(module, "huge", lua.Number(math.Inf(1)))
	l.RawSetField(module, "mod", module.GetField("fmod"))
}

// returnAsC returns result, or if that is a NaN the one that C would: an operand, or else a new one.
func returnAsC(l *lua.State, result, x, y, invalidSign float64) int {
	switch {
	case !math.IsNaN(result):
	case math.IsNaN(x):
		result = x
	case math.IsNaN(y):
		result = y
	default:
		result = math.Copysign(result, invalidSign)
	}
	return l.Return(lua.Number(result))
}

func unary(f func(float64) float64, invalidSign float64) lua.GoFunction {
	return func(l *lua.State) int {
		x := l.CheckNumber(1)
		return returnAsC(l, f(x), x, x, invalidSign)
	}
}

// checkOperands reports a bad second argument before a bad first, as Redis does.
func checkOperands(l *lua.State) (x, y float64) {
	y = l.CheckNumber(2)
	return l.CheckNumber(1), y
}

func binary(f func(x, y float64) float64) lua.GoFunction {
	return func(l *lua.State) int {
		x, y := checkOperands(l)
		return returnAsC(l, f(x, y), x, y, negativeNaN)
	}
}

func pow(l *lua.State) int { return l.Return(lua.Number(libm.Pow(checkOperands(l)))) }

// fmod spares whole numbers Go's loop over the bits of the quotient.
func fmod(x, y float64) float64 {
	if a, b := lua.ToInteger(x), lua.ToInteger(y); float64(a) == x && float64(b) == y && b != 0 {
		return math.Copysign(float64(a%b), x)
	}
	return math.Mod(x, y)
}

func frexp(l *lua.State) int {
	fraction, exponent := math.Frexp(l.CheckNumber(1))
	return returnPair(l, lua.Number(fraction), lua.Int(exponent))
}

func ldexp(l *lua.State) int {
	exponent := l.CheckInt(2)
	return l.Return(lua.Number(math.Ldexp(l.CheckNumber(1), exponent)))
}

func modf(l *lua.State) int {
	whole, fraction := math.Modf(l.CheckNumber(1))
	if math.IsInf(whole, 0) {
		fraction = math.Copysign(0, whole)
	}
	return returnPair(l, lua.Number(whole), lua.Number(fraction))
}

// extreme makes max, for a direction of 1, or min. Unlike Go's, they pass over a later NaN.
func extreme(direction float64) lua.GoFunction {
	return func(l *lua.State) int {
		best := l.CheckNumber(1)
		for i := 2; i <= l.Top(); i++ {
			if n := l.CheckNumber(i); n*direction > best*direction {
				best = n
			}
		}
		return l.Return(lua.Number(best))
	}
}

func (lib *library) random(l *lua.State) int {
	fraction, low := lib.Random.next(), 1
	switch l.Top() {
	case 0:
		return l.Return(lua.Number(fraction))
	case 1:
	case 2:
		low = l.CheckInt(1)
	default:
		l.Errorf("wrong number of arguments")
	}
	high := l.CheckInt(l.Top())
	l.ArgCheck(low <= high, l.Top(), "interval is empty")
	// The width wraps, as Redis's does.
	return l.Return(lua.Number(math.Floor(fraction*float64(int32(high-low+1))) + float64(low)))
}

func (lib *library) randomSeed(l *lua.State) int {
	lib.Random.Seed(int32(l.CheckInt(1)))
	return 0
}
