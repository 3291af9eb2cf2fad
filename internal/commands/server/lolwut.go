package server

import (
	"math"
	"strings"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/version"
)

// lolwut draws a quoit. Redis's arguments size its own pictures, and are ignored.
func lolwut(c *command.Call) error {
	if len(c.Args) >= 3 && command.Is(c.Args[1], "version") {
		if _, err := command.Int(c.Args[2]); err != nil {
			return err
		}
	}
	const (
		halfRows, halfColumns = 6, 24
		radius, thickness     = 0.72, 0.3
		shades                = "@#*+-."
	)
	var picture strings.Builder
	for row := -halfRows; row <= halfRows; row++ {
		var line []byte
		for column := -halfColumns; column <= halfColumns; column++ {
			shade := byte(' ')
			if off := math.Abs(math.Hypot(float64(column)/halfColumns, float64(row)/halfRows)-radius) / thickness; off < 1 {
				shade = shades[int(off*float64(len(shades)))]
			}
			line = append(line, shade)
		}
		picture.WriteString(strings.TrimRight(string(line), " ") + "\n")
	}
	c.Reply.Verbatim(picture.String() + "\nQuoit " + version.Quoit + ". Redis ver. " + version.Redis + "\n")
	return nil
}
