package config

import (
	"errors"
	"fmt"
	"strings"
)

// unknown explains a lower-case name that is not in the catalogue.
func (c *Config) unknown(origin, name string) error {
	// Whatever follows the name itself could be a password, as in
	// "requirepass=secret", so it is not shown.
	const maxShownBytes = 64
	rest := strings.TrimLeft(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.")
	shown := name[:min(len(name)-len(rest), maxShownBytes)]
	nearest := c.nearest(shown)
	if s := c.cell(nearest); s.marks&sensitive != 0 && len(shown) > len(nearest)+1 {
		shown = shown[:len(nearest)]
	}
	cause := fmt.Errorf("unknown setting; the nearest known one is %q", nearest)
	switch shown {
	case "":
		return fmt.Errorf("%s: expected the name of a setting", origin)
	case name:
		return located(origin, name, cause)
	case nearest:
		cause = errors.New("put a space between the name and its value")
	}
	return located(origin, shown+"...", cause)
}

// nearest returns the known name that is the fewest edits away from name, or
// the sensitive one that name starts with.
func (c *Config) nearest(name string) (best string) {
	least := max32
	for i := range c.cells {
		s := &c.cells[i]
		for known := range strings.FieldsSeq(s.names) {
			if s.marks&sensitive != 0 && strings.HasPrefix(name, known) {
				return known
			}
			if d := editDistance(name, known); d < least {
				best, least = known, d
			}
		}
	}
	return best
}

// editDistance is the Levenshtein distance in bytes.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
