package source

import "go/ast"

// A syntaxTree links each node of a file to its parent. It finds a node by its offset, which is
// several times cheaper to prepare than a hash table of all nodes.
type syntaxTree struct {
	nodes []ast.Node // in preorder
	links []nodeLinks
	// lastAt holds for each offset the number of the last node that starts there.
	lastAt []nodeNumber
}

// A nodeNumber is an index of nodes plus one, and 0 for no node.
type nodeNumber int32

type nodeLinks struct {
	parent   nodeNumber
	previous nodeNumber // of the nodes that start at the same offset
}

func newSyntaxTree(file *ast.File) *syntaxTree {
	const bytesPerNode = 4
	size := int(file.FileEnd - file.FileStart)
	t := &syntaxTree{
		nodes: make([]ast.Node, 0, size/bytesPerNode), links: make([]nodeLinks, 0, size/bytesPerNode),
		lastAt: make([]nodeNumber, size+1),
	}
	var current nodeNumber
	ast.Inspect(file, func(n ast.Node) bool {
		if n == nil {
			current = t.links[current-1].parent
			return true
		}
		last := &t.lastAt[max(n.Pos()-file.FileStart, 0)]
		t.nodes, t.links = append(t.nodes, n), append(t.links, nodeLinks{current, *last})
		current = nodeNumber(len(t.nodes))
		*last = current
		return true
	})
	return t
}

// directParent returns the node above n, even if that is a pair of parentheses, or nil.
func (p *Program) directParent(n ast.Node) ast.Node {
	file := p.fileOf(n)
	if file == nil {
		return nil
	}
	t := file.tree
	for number := t.lastAt[n.Pos()-file.Syntax.FileStart]; number != 0; number = t.links[number-1].previous {
		if parent := t.links[number-1].parent; t.nodes[number-1] == n && parent != 0 {
			return t.nodes[parent-1]
		}
	}
	return nil
}
