package topology

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/ddsbus/ddsbus/internal/quote"
)

type shape int

const (
	nodeShape shape = iota
	topicShape
	serviceShape
	zeroMQShape
)

// A dialect writes the parts of a drawing in one language. Boxes are known by number.
type dialect struct {
	begin, end string
	box        func(id int, s shape, label string) string
	arrow      func(from, to int, k Kind, label string) string
}

// draw gives each node, topic and service a box, and each endpoint an arrow the way that messages
// or requests go.
func (t *Topology) draw(d dialect) string {
	var b strings.Builder
	boxes := 0
	box := func(s shape, label string) int {
		boxes++
		b.WriteString(d.box(boxes, s, quote.Name(label)))
		return boxes
	}
	nodeOf := map[*Endpoint]int{}
	arrow := func(e *Endpoint, channel int) {
		from, to, label := nodeOf[e], channel, string(KindOf(e))
		if Provides(e) == OfService(e) {
			from, to = to, from
		}
		if e.Relay {
			label += ", bridge"
		}
		if e.Gateway {
			label = "gateway"
		}
		b.WriteString(d.arrow(from, to, KindOf(e), label))
	}

	b.WriteString(d.begin)
	for _, n := range t.Nodes {
		id := box(nodeShape, n.Name)
		for _, e := range n.Endpoints {
			nodeOf[e] = id
		}
		for _, route := range t.GatewayRoutes {
			if e := route.Announcement; e.Participant.ID == n.Participant.ID && NodeName(e) == n.Name {
				from, to := id, box(zeroMQShape, route.Text)
				if route.IsInbound() {
					from, to = to, from
				}
				b.WriteString(d.arrow(from, to, Legacy, "ZeroMQ"))
			}
		}
	}
	for s, channels := range [][]*Channel{topicShape: t.Topics, serviceShape: t.Services} {
		for _, c := range channels {
			id := box(shape(s), c.Name)
			for _, e := range c.Endpoints() {
				arrow(e, id)
			}
		}
	}
	for _, e := range t.Subtrees {
		if !slices.ContainsFunc(t.Topics, func(c *Channel) bool { return e.Covers(c.Name) }) {
			arrow(e, box(topicShape, e.Topic+"*"))
		}
	}
	return b.String() + d.end
}

// Mermaid returns the topology as a Mermaid flowchart.
func (t *Topology) Mermaid() string {
	shapes := [...]string{nodeShape: `(["%s"])`, topicShape: `["%s"]`, serviceShape: `{{"%s"}}`, zeroMQShape: `[/"%s"/]`}
	lines := map[Kind]string{Legacy: "-.->", TypedLegacy: "-->", Native: "==>"}
	return t.draw(dialect{
		begin: "flowchart LR\n",
		box: func(id int, s shape, label string) string {
			return fmt.Sprintf("  n%d"+shapes[s]+"\n", id, mermaidText(label))
		},
		arrow: func(from, to int, k Kind, label string) string {
			return fmt.Sprintf("  n%d %s|%q| n%d\n", from, lines[k], label, to)
		},
	})
}

// mermaidText writes as an entity whatever Mermaid, Markdown or HTML could take for syntax.
func mermaidText(s string) string {
	var b strings.Builder
	runes := []rune(s)
	isWord := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	for i, r := range runes {
		if isWord(i) || r == '/' || strings.ContainsRune("_-.", r) && isWord(i-1) && isWord(i+1) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}

// DOT returns the topology in Graphviz's language.
func (t *Topology) DOT() string {
	shapes := [...]string{nodeShape: "ellipse", topicShape: "box", serviceShape: "hexagon", zeroMQShape: "parallelogram"}
	lines := map[Kind]string{Legacy: "dotted", TypedLegacy: "solid", Native: "bold"}
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")
	return t.draw(dialect{
		begin: "digraph ddsbus {\n  rankdir=LR;\n",
		end:   "}\n",
		box: func(id int, s shape, label string) string {
			return fmt.Sprintf("  n%d [shape=%s, label=\"%s\"];\n", id, shapes[s], escape.Replace(label))
		},
		arrow: func(from, to int, k Kind, label string) string {
			return fmt.Sprintf("  n%d -> n%d [style=%s, label=%q];\n", from, to, lines[k], label)
		},
	})
}
