package source

import (
	"go/types"
	"slices"
)

// A methodIndex finds the methods that may implement one another.
type methodIndex struct {
	abstract map[string][]*types.Func // interface methods, by name
	// groups partitions by signature the methods that have the name of an interface method.
	groups  [][]*types.Func
	groupOf map[*types.Func]int
}

func newMethodIndex(packages []*Package) methodIndex {
	index := methodIndex{abstract: map[string][]*types.Func{}, groupOf: map[*types.Func]int{}}
	var abstract, concrete []*types.Func
	for _, pkg := range packages {
		abstract, concrete = append(abstract, pkg.abstract...), append(concrete, pkg.methods...)
	}
	for _, fn := range abstract {
		index.abstract[fn.Name()] = append(index.abstract[fn.Name()], fn)
	}
	byName := map[string][]int{}
	for _, fn := range slices.Concat(abstract, concrete) {
		if index.abstract[fn.Name()] == nil {
			continue
		}
		candidates := byName[fn.Name()]
		group := len(index.groups)
		if at := slices.IndexFunc(candidates, func(i int) bool { return types.Identical(index.groups[i][0].Type(), fn.Type()) }); at >= 0 {
			group = candidates[at]
		} else {
			byName[fn.Name()], index.groups = append(candidates, group), append(index.groups, nil)
		}
		index.groups[group], index.groupOf[fn] = append(index.groups[group], fn), group
	}
	return index
}

// InInterface reports whether a method may implement one of an interface in the program.
func (p *Program) InInterface(method types.Object) bool {
	return slices.ContainsFunc(p.abstract[method.Name()], func(abstract *types.Func) bool { return mayImplement(method, abstract) })
}

func mayImplement(method types.Object, abstract *types.Func) bool {
	iface, _ := abstract.Signature().Recv().Type().(*types.Named)
	generic := iface != nil && iface.TypeParams().Len() > 0 || method.Type().(*types.Signature).RecvTypeParams().Len() > 0
	return generic || types.Identical(abstract.Type(), method.Type())
}

// MethodFamily returns the interface methods that a method may implement or be, with all their
// implementations. It is empty if there are no such interface methods.
func (p *Program) MethodFamily(method *types.Func) []*types.Func {
	if method.Signature().Recv() == nil || !p.InInterface(method) {
		return nil
	}
	group, isDeclared := p.groupOf[method]
	if !isDeclared {
		group = slices.IndexFunc(p.groups, func(group []*types.Func) bool {
			return group[0].Name() == method.Name() && types.Identical(group[0].Type(), method.Type())
		})
	}
	if group < 0 {
		return nil
	}
	return slices.Clone(p.groups[group])
}

// MethodFamilies returns each result of MethodFamily once.
func (p *Program) MethodFamilies() [][]*types.Func {
	return slices.DeleteFunc(slices.Clone(p.groups), func(group []*types.Func) bool {
		return !slices.ContainsFunc(group, func(method *types.Func) bool { return p.InInterface(method) })
	})
}
