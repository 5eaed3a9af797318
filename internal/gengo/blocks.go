package gengo

import (
	"fmt"
	"strings"

	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/schema"
)

// A run is one member, or several that are copied as one block.
type run struct {
	members []member
	block   layout.Block
}

func (g *generator) runsOf(members []member) []run {
	var runs []run
	open := false
	for _, m := range members {
		block, isBlock := g.blocks.OfField(m.Field)
		if open && isBlock {
			last := &runs[len(runs)-1]
			if longer, ok := last.block.Extend(block); ok {
				last.members, last.block = append(last.members, m), longer
				continue
			}
		}
		runs, open = append(runs, run{[]member{m}, block}), isBlock
	}
	return runs
}

// runBlock returns the arguments of Block for a run.
func (f *file) runBlock(r run) string {
	for _, m := range r.members {
		f.copied = append(f.copied, m.Type)
	}
	return fmt.Sprintf("%d, cdr.Span(&%s, %d)", r.block.Align, r.members[0].expr(), r.block.Size)
}

// sliceBlock returns the arguments of Block for a slice, if its elements can be copied in bulk.
func (f *file) sliceBlock(slice operand, elem schema.Type) (string, bool) {
	block, ok := f.blocks.Of(elem)
	if ok {
		f.copied = append(f.copied, elem)
	}
	return fmt.Sprintf("%d, cdr.Memory(%s)", block.Align, slice), ok
}

// pinCopiedTypes makes the file stop compiling if a type that it copies as memory changes. Another
// file declares that type, and could be generated again without this one.
func (f *file) pinCopiedTypes() {
	var pins strings.Builder
	for _, d := range schema.Reachable(f.copied...) {
		if f.provided[d] || f.origins[d] == f.source {
			continue
		}
		switch d := d.(type) {
		case *schema.Typedef:
			fmt.Fprintf(&pins, "_ *%s = (*%s)(nil)\n", f.typeName(d.Type), f.typeName(d))
		case *schema.Struct:
			var fields []string
			for _, m := range membersOf(d) {
				fields = append(fields, m.goName+" "+f.typeName(m.Type))
			}
			fmt.Fprintf(&pins, "_ = (*struct{%s})((*%s)(nil))\n", strings.Join(fields, "; "), f.typeName(d))
		}
	}
	if pins.Len() > 0 {
		f.printf("// The code above copies these types as memory. If they no longer compile, generate it again.\nvar (\n%s)\n", &pins)
	}
}
