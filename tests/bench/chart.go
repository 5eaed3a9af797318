package main

import (
	"bytes"
	"fmt"
	"html"
	"math"
)

// drawChart returns an SVG image with a bar for each ratio. Bars point right where ddsbus is
// better, whether that means more or less of the metric, and the scale is logarithmic.
func drawChart(results []result) []byte {
	const (
		width, top, rowHeight = 920, 64, 20
		even, perDoubling     = 460.0, 70.0
		lowest, highest       = -2, 4 // doublings shown
	)
	x := func(advantage float64) float64 {
		return even + perDoubling*min(max(math.Log2(advantage), lowest), highest)
	}

	var bars bytes.Buffer
	y := top
	for _, r := range results {
		if r.err != nil || r.peer == "" {
			continue
		}
		advantage, target, colour := r.score(), r.target, "#2a7ab9"
		if !r.metric.moreIsBetter {
			advantage, target = 1/advantage, 1/target
		}
		if r.missed() {
			colour = "#d9822b"
		}
		end := x(advantage)
		fmt.Fprintf(&bars, `<text x="12" y="%d">%s</text>`, y+14, html.EscapeString(r.name))
		fmt.Fprintf(&bars, `<rect x="%.1f" y="%d" width="%.1f" height="14" fill="%s"/>`, min(even, end), y+3, math.Abs(end-even), colour)
		if r.target != 0 {
			fmt.Fprintf(&bars, `<path d="M%.1f %dv18" stroke="#000" stroke-width="2"/>`, x(target), y+1)
		}
		fmt.Fprintf(&bars, `<text x="%.0f" y="%d">%.2fx %s</text>`+"\n", x(1<<highest)+16, y+14, advantage, r.peer)
		y += rowHeight
	}

	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">`+"\n", width, y+12)
	fmt.Fprintf(&svg, `<rect width="%d" height="%d" fill="#fff"/>`+"\n", width, y+12)
	svg.WriteString(`<text x="12" y="24" font-size="14">How many times better ddsbus is than its peer. A black mark is the target, and an orange bar misses it.</text>` + "\n")
	for doublings := lowest; doublings <= highest; doublings++ {
		advantage := math.Exp2(float64(doublings))
		fmt.Fprintf(&svg, `<path d="M%.0f %dV%d" stroke="#ccc"/><text x="%.0[1]f" y="%[4]d" text-anchor="middle">%gx</text>`+"\n",
			x(advantage), top, y, top-8, advantage)
	}
	svg.Write(bars.Bytes())
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}
