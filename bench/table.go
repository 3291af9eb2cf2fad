//go:build linux

package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// table is one section of the report.
type table struct {
	title, unit string
	// cost means that lower figures are better, and targets are upper bounds.
	cost bool
	// absoluteTargets bound Quoit's figure, not its ratio to the better peer.
	absoluteTargets bool
	// zeroIsTarget makes an absolute target of zero one to meet, and not the lack of one.
	zeroIsTarget bool
	// meanTarget bounds the geometric mean of the ratios; zero leaves the mean out.
	meanTarget float64
	rows       []row
	// servers, unless nil, are the only ones that were measured.
	servers []contender
}

type row struct {
	name    string
	figures []float64 // One for each server.
	target  float64
	apart   bool // It is left out of the mean.
}

func (t *table) markdown(servers []contender) string {
	if t.servers != nil {
		servers = t.servers
	}
	ours := slices.IndexFunc(servers, func(c contender) bool { return c.name == quoit })
	absolute := ours >= 0 && t.absoluteTargets
	relative := ours >= 0 && !t.absoluteTargets && len(servers) > 1
	header := []string{""}
	for _, c := range servers {
		header = append(header, strings.ToUpper(c.name[:1])+c.name[1:])
	}
	if relative {
		header = append(header, "To the better peer")
	}
	if relative || absolute {
		header = append(header, "Target")
	}
	lines := []string{"### " + t.title, "", t.unit + ".", "", tableLine(header), "|---|" + strings.Repeat("--:|", len(header)-1)}
	logSum, averaged := 0.0, 0.0
	for _, r := range t.rows {
		cells := []string{r.name}
		if r.apart {
			cells[0] += " (not in the mean)"
		}
		for _, figure := range r.figures {
			cells = append(cells, formatFigure(figure))
		}
		if absolute && r.target == 0 && !t.zeroIsTarget {
			cells = append(cells, "")
		} else if absolute {
			cells = append(cells, t.verdict(r.figures[ours], r.target, ""))
		}
		if relative {
			ratio := t.ratio(r.figures, ours)
			if !r.apart {
				logSum, averaged = logSum+math.Log(ratio), averaged+1
			}
			cells = append(cells, t.ratioCells(ratio, r.target)...)
		}
		lines = append(lines, tableLine(cells))
	}
	if averaged > 0 && t.meanTarget > 0 {
		mean := t.ratioCells(math.Exp(logSum/averaged), t.meanTarget)
		lines = append(lines, tableLine(slices.Concat([]string{"**Geometric mean**"}, make([]string, len(servers)), mean)))
	}
	return strings.Join(lines, "\n") + "\n"
}

func tableLine(cells []string) string { return "| " + strings.Join(cells, " | ") + " |" }

func formatFigure(figure float64) string {
	if figure < 10 {
		return fmt.Sprintf("%.2f", figure)
	}
	if figure < 100 {
		return fmt.Sprintf("%.1f", figure)
	}
	return fmt.Sprintf("%.0f", figure)
}

// ratio divides our figure by the best of the others.
func (t *table) ratio(figures []float64, ours int) float64 {
	peers := slices.Concat(figures[:ours], figures[ours+1:])
	if t.cost {
		return figures[ours] / slices.Min(peers)
	}
	return figures[ours] / slices.Max(peers)
}

func (t *table) ratioCells(ratio, target float64) []string {
	return []string{fmt.Sprintf("%.2fx", ratio), t.verdict(ratio, target, "x")}
}

func (t *table) verdict(figure, target float64, suffix string) string {
	sign, met := "≥", figure >= target
	if t.cost {
		sign, met = "≤", figure <= target
	}
	if met {
		return fmt.Sprintf("%s %g%s, met", sign, target, suffix)
	}
	return fmt.Sprintf("%s %g%s, **missed**", sign, target, suffix)
}
