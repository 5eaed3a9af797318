package schema

// Reachable returns the named types that the roots are made of, and the named roots themselves.
// Each comes once, after the types that it uses, unless they use it in turn.
func Reachable(roots ...Type) []Declaration {
	var order []Declaration
	seen := map[Declaration]bool{}
	var visit func(Type)
	visit = func(t Type) {
		named, isNamed := t.(Declaration)
		if isNamed {
			if seen[named] {
				return
			}
			seen[named] = true
		}
		for _, part := range Parts(t) {
			visit(part)
		}
		if isNamed {
			order = append(order, named)
		}
	}
	for _, root := range roots {
		visit(root)
	}
	return order
}

// Parts returns the types that t mentions directly, in order.
func Parts(t Type) []Type {
	var parts []Type
	eachPart(t, func(part Type, _ bool) { parts = append(parts, part) })
	return parts
}

// SplitParts divides [Parts] into those that are held inside t, and those that are held through a
// sequence, a map, or a field that is optional or external. Only the latter may lead back to t.
func SplitParts(t Type) (direct, indirect []Type) {
	eachPart(t, func(part Type, isIndirect bool) {
		if isIndirect {
			indirect = append(indirect, part)
		} else {
			direct = append(direct, part)
		}
	})
	return direct, indirect
}

func eachPart(t Type, visit func(part Type, indirect bool)) {
	switch t := t.(type) {
	case Array:
		visit(t.Elem, false)
	case Sequence:
		visit(t.Elem, true)
	case Map:
		visit(t.Key, false)
		visit(t.Elem, true)
	case *Typedef:
		visit(t.Type, false)
	case *Struct:
		if t.Base != nil {
			visit(t.Base, false)
		}
		for _, f := range t.Fields {
			visit(f.Type, f.Optional || f.External)
		}
	case *Union:
		visit(t.Discriminator, false)
		for _, c := range t.Cases {
			visit(c.Type, c.Optional || c.External)
		}
	}
}
