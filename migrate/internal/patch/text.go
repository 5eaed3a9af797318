// Package patch edits Go source by syntax node. Replacement text may quote other nodes, whose own
// edits then apply, so that independent rewrites nest, and code can move or be repeated.
package patch

import (
	"fmt"
	"go/ast"
	"go/token"
	"strings"
)

// Text is new source code, which may quote nodes of the file that it goes into.
type Text []piece

// Overrides replace nodes within one quotation only.
type Overrides map[ast.Node]Text

type piece struct {
	literal   string
	node      ast.Node
	from, to  token.Pos // if valid, the part of the node to quote
	nested    Text
	overrides Overrides
}

// Code fills each $ in the template with the next argument: a string, a Text or an ast.Node.
func Code(template string, args ...any) Text {
	var text Text
	for i, literal := range strings.Split(template, "$") {
		if i > 0 {
			text = append(text, pieceOf(args[i-1]))
		}
		text = append(text, piece{literal: literal})
	}
	return text
}

func pieceOf(arg any) piece {
	switch arg := arg.(type) {
	case string:
		return piece{literal: arg}
	case Text:
		return piece{nested: arg}
	case ast.Node:
		return piece{node: arg}
	}
	panic(fmt.Sprintf("patch: %T is not code", arg))
}

// Of returns a string, a Text or an ast.Node as Text.
func Of(code any) Text { return Text{pieceOf(code)} }

// Range quotes the part of a node between two positions, with its comments.
func Range(n ast.Node, from, to token.Pos) Text { return Text{{node: n, from: from, to: to}} }

// Interior quotes what lies between a block's braces.
func Interior(block *ast.BlockStmt) Text { return Range(block, block.Lbrace+1, block.Rbrace) }

// Join puts a separator between the parts that are not nil.
func Join(separator string, parts ...Text) Text {
	var text Text
	for _, part := range parts {
		if part == nil {
			continue
		}
		if text != nil {
			text = append(text, piece{literal: separator})
		}
		text = append(text, piece{nested: part})
	}
	return text
}

// Lines puts each part that is not nil on a line of its own.
func Lines(parts ...Text) Text { return Join("\n", parts...) }

// With returns the text with some of the nodes that it quotes replaced.
func (t Text) With(overrides Overrides) Text { return Text{{nested: t, overrides: overrides}} }
