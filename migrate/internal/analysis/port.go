package analysis

import (
	"go/ast"
	"go/types"
	"maps"
	"slices"

	"github.com/ddsbus/ddsbus/migrate/internal/alias"
)

// A Selection says what to port.
type Selection struct {
	// Handles has an element for each of the survey's handles.
	Handles []bool
	// Leftovers says to port what belongs to no handle too, in the selected packages.
	Leftovers bool
	// Vetoes keep the units with these anchors as they are.
	Vetoes map[ast.Node]*Diagnostic
}

// A PortPlan moves the selected legacy uses to the typed API.
type PortPlan struct {
	Units []Unit
	// Ported and Diagnostics have an element for each handle. A handle that is not selected may be
	// ported with one that is, if it may be the same object.
	Ported      []bool
	Diagnostics []*Diagnostic
	// LeftoverDiagnostics has an element for each leftover.
	LeftoverDiagnostics []*Diagnostic
}

// groupState is the decision about one group of linked sets.
type groupState struct {
	hasHandle, isSelected bool
	// blocker is nil if the group can be ported, and otherwise belongs to the set blockedBy.
	blocker   *Diagnostic
	blockedBy *alias.Set
}

func (g *groupState) block(set *alias.Set, diagnostic *Diagnostic) {
	if g.blocker == nil && diagnostic != nil {
		g.blocker, g.blockedBy = diagnostic, set
	}
}

type portPlanner struct {
	*Survey
	selection Selection
	states    map[*alias.Set]*groupState
	created   map[*alias.Set]bool
	anchors   map[*alias.Set][]ast.Node
}

// PlanPort decides which of the selected uses are ported, and how.
func (s *Survey) PlanPort(selection Selection) *PortPlan {
	pl := &portPlanner{Survey: s, selection: selection, states: map[*alias.Set]*groupState{}, created: map[*alias.Set]bool{}, anchors: map[*alias.Set][]ast.Node{}}
	pl.decideGroups()
	plan := &PortPlan{Units: pl.buildUnits()}
	for _, h := range s.Handles {
		plan.Ported = append(plan.Ported, pl.isPorted(h.set))
		plan.Diagnostics = append(plan.Diagnostics, pl.getDiagnostic(h.set))
	}
	for _, leftover := range s.Leftovers {
		diagnostic := leftover.Diagnostic
		switch {
		case leftover.set != nil:
			diagnostic = pl.getDiagnostic(leftover.set)
		case selection.Vetoes[leftover.Node] != nil:
			diagnostic = selection.Vetoes[leftover.Node]
		case diagnostic == nil && pl.selectsLeftover(leftover.Node):
			call := PortFactoryCall{s.program.Member(leftover.Node.(ast.Expr))}
			plan.Units = append(plan.Units, Unit{[]ast.Node{leftover.Node}, []Rewrite{call}})
		}
		plan.LeftoverDiagnostics = append(plan.LeftoverDiagnostics, diagnostic)
	}
	return plan
}

func (pl *portPlanner) selectsLeftover(n ast.Node) bool {
	return pl.selection.Leftovers && pl.program.FileAt(n.Pos()).Selected
}

func (pl *portPlanner) getState(set *alias.Set) *groupState {
	group := pl.groups.find(set.Find())
	if pl.states[group] == nil {
		pl.states[group] = &groupState{}
	}
	return pl.states[group]
}

func (pl *portPlanner) isPorted(set *alias.Set) bool {
	return pl.getState(set).isSelected && pl.getState(set).blocker == nil
}

// getDiagnostic prefers a set's own diagnostic, and says "linked" for that of another handle.
func (pl *portPlanner) getDiagnostic(set *alias.Set) *Diagnostic {
	state := pl.getState(set)
	switch own := pl.getFacts(set).diagnostic; {
	case own != nil:
		return own
	case state.blocker != nil && state.blocker.Reason != DoesNotCompile && pl.created[state.blockedBy] && state.blockedBy != set:
		return &Diagnostic{Reason: linked, Pos: state.blocker.Pos}
	}
	return state.blocker
}

func (pl *portPlanner) decideGroups() {
	selected := map[*alias.Set]bool{}
	for i, h := range pl.Handles {
		pl.created[h.set], selected[h.set] = true, selected[h.set] || pl.selection.Handles[i]
		pl.anchors[h.set] = append(pl.anchors[h.set], h.Creation)
		pl.getState(h.set).hasHandle = true
	}
	for _, set := range pl.graph.Sets() {
		facts, state := pl.getFacts(set), pl.getState(set)
		for _, expr := range set.TypeExprs {
			pl.anchors[set] = append(pl.anchors[set], expr)
		}
		for _, use := range facts.uses {
			pl.anchors[set] = append(pl.anchors[set], use)
		}
		anchors := pl.anchors[set]
		state.block(set, facts.diagnostic)
		if len(anchors) > 0 && (facts.ignored || pl.created[set] && !selected[set]) {
			state.block(set, &Diagnostic{Reason: linked, Pos: anchors[0].Pos()})
		}
		for _, anchor := range anchors {
			state.block(set, pl.selection.Vetoes[anchor])
		}
		state.isSelected = state.isSelected || selected[set] || !state.hasHandle && pl.selection.Leftovers && (len(anchors) == 0 || slices.ContainsFunc(anchors, pl.selectsLeftover))
	}
	// An IMsgBusApiBase is ported with the last of the handles that it holds.
	for _, w := range pl.widenings {
		if into := pl.getState(w.Into); !into.hasHandle && pl.isPorted(w.From) {
			into.isSelected = true
		}
	}
	for changed := true; changed; {
		changed = false
		for _, w := range pl.widenings {
			if !pl.isPorted(w.From) && pl.getState(w.Into).blocker == nil {
				pl.getState(w.Into).block(w.From.Find(), &Diagnostic{Reason: linked, Pos: w.Value.Pos()})
				changed = true
			}
		}
	}
}

func (pl *portPlanner) buildUnits() []Unit {
	p := pl.program
	dependent, rewrites := maps.Clone(pl.groups), map[*alias.Set][]Rewrite{}
	for _, w := range pl.widenings {
		from := w.From.Find()
		switch {
		case !pl.isPorted(from):
		case !pl.isPorted(w.Into):
			rewrites[from] = append(rewrites[from], WrapEndpoint{w.Value, true})
		case pl.nilTested[w.Into.Find()] && mayBeNil(p, w.Value):
			rewrites[from] = append(rewrites[from], WrapEndpoint{Value: w.Value})
			fallthrough
		default:
			dependent.union(from, w.Into.Find())
		}
	}
	byMethod := map[*types.Func][]binding{}
	var methods []*types.Func
	for _, b := range pl.bindings {
		b.set = b.set.Find()
		byMethod[b.method], methods = append(byMethod[b.method], b), append(methods, b.method)
	}
	for _, method := range deduplicate(methods) {
		planned := pl.planCallback(byMethod[method], pl.isPorted)
		var first *alias.Set
		for _, b := range byMethod[method] {
			if own, ok := planned[b.set]; ok {
				if first == nil {
					first = b.set
				}
				dependent.union(first, b.set)
				rewrites[b.set] = append(rewrites[b.set], own...)
				delete(planned, b.set)
			}
		}
	}

	var units []Unit
	ported := slices.DeleteFunc(pl.graph.Sets(), func(set *alias.Set) bool { return !pl.isPorted(set) })
	for _, sets := range dependent.partition(ported) {
		var unit Unit
		for _, set := range sets {
			unit.Anchors = append(unit.Anchors, pl.anchors[set]...)
			unit.Rewrites = slices.Concat(unit.Rewrites, pl.getFacts(set).rewrites, rewrites[set])
		}
		if len(unit.Rewrites) > 0 {
			units = append(units, unit)
		}
	}
	return units
}
