package analysis

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/ddsbus/ddsbus/migrate/internal/alias"
	"github.com/ddsbus/ddsbus/migrate/internal/pattern"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// A Handle is one call that creates a legacy API.
type Handle struct {
	Creation *ast.CallExpr
	Role     Role
	// Names and Topics have * for a part that is not constant.
	Names, Topics []string
	// Variable is what the result is assigned to, or "".
	Variable string
	// UseCount counts the creation, and the calls that belong to it and to no earlier handle.
	UseCount int
	Ignored  bool

	set *alias.Set
}

// A Leftover is a use of the legacy package that belongs to no handle.
type Leftover struct {
	Node ast.Node
	// Kind is "call" for a call of the factory, "declaration" for a legacy type that no handle
	// reaches, and "file" for a file outside the build.
	Kind, Name string
	Diagnostic *Diagnostic

	set *alias.Set // of a declaration
}

// A Survey is a program's uses of the legacy API.
type Survey struct {
	Handles   []Handle
	Leftovers []Leftover

	program *source.Program
	graph   *alias.Graph
	sites   []*registrySite
	facts   map[*alias.Set]*setFacts
	// groups are the sets that are ported together or not at all.
	groups   disjointSets[*alias.Set]
	erasures []erasure
	// widenings are the conversions of a handle to IMsgBusApiBase. They link nothing, since a
	// typed endpoint can be wrapped as one.
	widenings  []alias.Conversion
	bindings   []binding
	mocks      []alias.Conversion // from a type of the program to a handle
	interfaces []alias.Conversion // to an interface of the program
	// nilTested holds the sets, variables and interface types whose values are compared with nil.
	nilTested map[any]bool
	// assertedInterfaces are the types of the values that are asserted to be handles.
	assertedInterfaces []types.Type
	// assertsSpis says that any method of an SPI may be found by a type assertion.
	assertsSpis bool
}

// setFacts is what is known of one alias set.
type setFacts struct {
	diagnostic *Diagnostic
	ignored    bool
	rewrites   []Rewrite
	uses       []*ast.SelectorExpr
}

// NewSurvey finds the legacy uses of an indexed program.
func NewSurvey(p *source.Program) *Survey {
	s := &Survey{
		program: p, graph: alias.Build(p, classifyLegacy),
		facts: map[*alias.Set]*setFacts{}, groups: disjointSets[*alias.Set]{}, nilTested: map[any]bool{},
	}
	// These two merge alias sets, so they come before anything is recorded by set.
	clashes := s.findSites()
	s.joinErasedValues()

	for n := range p.Nodes() {
		s.visit(n)
	}
	s.addSites(clashes)
	s.addConversions()
	s.addAssertions()
	s.addInterfaces()
	for _, set := range s.graph.Sets() {
		s.addDeclarations(set)
	}
	s.listHandles()
	s.listLeftovers()
	return s
}

func (s *Survey) getFacts(set *alias.Set) *setFacts {
	if s.facts[set.Find()] == nil {
		s.facts[set.Find()] = &setFacts{}
	}
	return s.facts[set.Find()]
}

func (s *Survey) link(a, b *alias.Set) { s.groups.union(a.Find(), b.Find()) }

func (s *Survey) decline(set *alias.Set, reason *Reason, at ast.Node) {
	if facts := s.getFacts(set); facts.diagnostic == nil {
		facts.diagnostic = &Diagnostic{Reason: reason, Pos: at.Pos()}
	}
}

// addRewrite records an edit at a node, which is needed if the set is ported. rewrite is nil for a
// use that needs no edit.
func (s *Survey) addRewrite(set *alias.Set, at ast.Node, rewrite Rewrite) {
	facts := s.getFacts(set)
	facts.ignored = facts.ignored || s.program.IsIgnored(at)
	if rewrite == nil {
		return
	}
	if s.program.IsGenerated(at) {
		s.decline(set, generated, at)
	}
	facts.rewrites = append(facts.rewrites, rewrite)
}

// addDeclarations retypes the declarations of a set, and declines it if one cannot change.
func (s *Survey) addDeclarations(set *alias.Set) {
	p := s.program
	if set.Escape != nil && SpiRoles[set.Kind] != "" {
		s.decline(set, opaqueSpi, set.Escape)
	} else if set.Escape != nil {
		s.decline(set, escapes, set.Escape)
	}
	for _, expr := range set.TypeExprs {
		s.addRewrite(set, expr, PortType{expr, set.Kind})
	}
	for _, obj := range set.Objects {
		owner := p.DeclaringObject(obj)
		declaration := p.Declaration(owner)
		if declaration == nil {
			continue
		}
		s.addRewrite(set, declaration, nil)
		if mention := p.HiddenMention(owner); mention != nil {
			s.decline(set, excluded, mention)
		}
		if p.IsPublic(owner) {
			s.decline(set, exported, declaration)
		}
		if field, ok := obj.(*types.Var); ok && field.IsField() {
			s.addField(set, field)
		}
	}
}

func (s *Survey) addField(set *alias.Set, field *types.Var) {
	p := s.program
	switch {
	case set.Kind == APITypeKind && field.Exported():
		s.decline(set, noCounterpart, p.Declaration(field)) // a marshalling library would write its number
	case !field.Embedded() || field.Name() != set.Kind:
	case CallbackNames[SpiRoles[set.Kind]] != "":
		s.decline(set, opaqueSpi, p.Declaration(field))
	default:
		for _, id := range p.References(field) {
			s.addRewrite(set, id, Rename{id, TypedName(set.Kind)})
		}
	}
}

// TypedName returns the name of the type in package wrapper that replaces a legacy one, or "".
func TypedName(kind string) string {
	if role := HandleRoles[kind]; role != "" {
		return "Multi" + string(role)
	}
	return map[string]string{BaseKind: endpointKind, RequestContextKind: "Call", APITypeKind: "Role", ListenerKind: "SubscriptionListener"}[kind]
}

func (s *Survey) listHandles() {
	p := s.program
	counted := map[*alias.Set]bool{}
	for _, site := range s.sites {
		set := site.set.Find()
		if site.isFetch {
			continue
		}
		h := Handle{
			Creation: site.call, Role: HandleRoles[set.Kind], Names: pattern.Describe(pattern.EvaluateForReport(p, site.call.Args[0], nil)),
			UseCount: 1, Ignored: s.getFacts(set).ignored, set: set,
		}
		if v := p.TransferOf(site.call).Var; v != nil {
			h.Variable = v.Name()
		}
		var topics []pattern.Pattern
		for _, sel := range s.getFacts(set).uses {
			call := p.CallOf(sel)
			namesTopic := sel.Sel.Name == "PubMsg" || sel.Sel.Name == "SubMsg" || sel.Sel.Name == "Connect" && h.Role.IsService()
			if call != nil && namesTopic && isReported(p, call, site.call) {
				topics = append(topics, pattern.EvaluateForReport(p, call.Args[0], nil)...)
			}
			if !counted[set] && source.IsFrom(p.Object(sel), source.LegacyPath) {
				h.UseCount++
			}
		}
		counted[set], h.Topics = true, pattern.Describe(topics)
		s.Handles = append(s.Handles, h)
	}
}

// isReported leaves out what a test does with an endpoint that is not a test's own.
func isReported(p *source.Program, use, creation ast.Node) bool {
	return !p.FileAt(use.Pos()).IsTest() || p.FileAt(creation.Pos()).IsTest()
}

func (s *Survey) listLeftovers() {
	p := s.program
	reached := map[*alias.Set]bool{}
	for _, h := range s.Handles {
		reached[s.groups.find(h.set)] = true
	}
	for _, w := range s.widenings {
		reached[s.groups.find(w.Into.Find())] = true
	}
	for _, set := range s.graph.Sets() {
		if group := s.groups.find(set); !reached[group] && len(set.TypeExprs) > 0 && !s.getFacts(set).ignored {
			reached[group] = true
			first := slices.MinFunc(set.TypeExprs, func(a, b ast.Expr) int { return cmp.Compare(a.Pos(), b.Pos()) })
			s.Leftovers = append(s.Leftovers, Leftover{Node: first, Kind: "declaration", Name: set.Kind, set: set})
		}
	}
	for _, file := range p.Hidden {
		if spec := findLegacyImport(file.Syntax); spec != nil && !p.IsIgnored(spec) {
			s.Leftovers = append(s.Leftovers, Leftover{Node: spec, Kind: "file", Diagnostic: &Diagnostic{Reason: notBuilt, Pos: spec.Pos()}})
		}
	}
}

func findLegacyImport(file *ast.File) *ast.ImportSpec {
	for _, spec := range file.Imports {
		if spec.Path.Kind == token.STRING && spec.Path.Value == `"`+source.LegacyPath+`"` {
			return spec
		}
	}
	return nil
}
