package main

import (
	"flag"
	"fmt"
	"html"
	"os"
	"strings"
	"testing"

	"github.com/charmbracelet/x/vt"
)

var drawPicture = flag.Bool("picture", false, "draw docs/wizard.svg again from the demo")

func TestPictureOfTheWizard(t *testing.T) {
	if !*drawPicture {
		t.Skip("needs -picture")
	}
	term := startOnTerminal(t, 104, 29, "demo --instant --scenario years-behind --whole-stack --workers 20")
	term.Sees("[Cluster]").Types(keyEnter).Sees("[Target]").Types(keyEnter).Sees("[Path]", "cgroup v2", "enter continue")
	if err := os.WriteFile("../../docs/wizard.svg", []byte(term.Render(screenAsSVG)), 0o644); err != nil {
		t.Fatal(err)
	}
}

// screenAsSVG places every word by itself, so that columns line up in any monospaced font.
func screenAsSVG(screen *vt.Emulator) string {
	const cellWidth, cellHeight, margin, background, foreground = 9, 20, 12, "#16181d", "#dcdfe4"
	const bold, reverse = 1 << 0, 1 << 5 // the emulator's attribute bits
	var svg strings.Builder
	width, height := screen.Width()*cellWidth+2*margin, screen.Height()*cellHeight+2*margin
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-size="15" `+
		`font-family="DejaVu Sans Mono,Menlo,Consolas,monospace">`+"\n"+`<rect width="100%%" height="100%%" rx="8" fill="%s"/>`+"\n", width, height, background)
	for y := range screen.Height() {
		for x, size := 0, 0; x < screen.Width(); x += size {
			first, word := screen.CellAt(x, y), ""
			for size = 0; x+size < screen.Width(); size++ {
				next := screen.CellAt(x+size, y)
				if !next.Style.Equal(&first.Style) || (next.Content == " ") != (first.Content == " ") {
					break
				}
				word += next.Content
			}
			ink, weight, left, top := foreground, "", margin+x*cellWidth, margin+y*cellHeight
			if first.Style.Fg != nil {
				r, g, b, _ := first.Style.Fg.RGBA()
				ink = fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
			}
			if first.Style.Attrs&bold != 0 {
				weight = ` font-weight="bold"`
			}
			if first.Style.Attrs&reverse != 0 || first.Content == "█" || first.Content == "░" {
				opacity := 1.0
				if first.Content == "░" {
					opacity = 0.25
				}
				fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s" opacity="%g"/>`+"\n", left, top, size*cellWidth,
					cellHeight, ink, opacity)
				ink, word = background, strings.Trim(word, "█░")
			}
			if strings.TrimSpace(word) != "" {
				fmt.Fprintf(&svg, `<text x="%d" y="%d" textLength="%d" fill="%s"%s>%s</text>`+"\n", left, top+15, size*cellWidth, ink,
					weight, html.EscapeString(word))
			}
		}
	}
	return svg.String() + "</svg>\n"
}
