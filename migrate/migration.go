package migrate

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"

	"github.com/ddsbus/ddsbus/migrate/internal/analysis"
	"github.com/ddsbus/ddsbus/migrate/internal/patch"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
	"github.com/ddsbus/ddsbus/migrate/internal/tidy"
	"github.com/ddsbus/ddsbus/migrate/internal/transform"
)

// A migration takes a program through the passes. Every version that it keeps has passed the type
// checker, but for unused variables and imports, which go last.
type migration struct {
	workspace *source.Workspace
	current   version
}

// A version is a program, with the text of each file in which it differs from the original.
type version struct {
	program *source.Program
	texts   map[string][]byte
	unused  []source.Error
}

// A rejection is the type checker's complaint about rewritten code.
type rejection struct {
	err error
	// declaration is the name of the top-level declaration that the complaint is about, if known.
	declaration string
}

// check returns the current version with new texts for some files.
func (m *migration) check(texts map[string][]byte) (version, *rejection) {
	if len(texts) == 0 {
		return m.current, nil
	}
	program, errs := m.workspace.Recheck(m.current.program, texts)
	if index := slices.IndexFunc(errs, func(e source.Error) bool { return !e.IsUnused() }); index >= 0 {
		rejected := &rejection{err: errs[index].Err}
		if complaint, ok := errors.AsType[types.Error](rejected.err); ok {
			rejected.declaration = nameDeclarationAt(errs[index].File, complaint.Pos)
		}
		return version{}, rejected
	}
	program.Index()
	next := version{program, maps.Clone(m.current.texts), errs}
	maps.Copy(next.texts, texts)
	return next, nil
}

func (m *migration) try(units []analysis.Unit) (version, *rejection) {
	texts, err := transform.Apply(m.current.program, units)
	if err != nil {
		return version{}, &rejection{err: err}
	}
	return m.check(texts)
}

// bisect returns accepted with those of the candidates that compile beside it, and reports the others.
func (m *migration) bisect(ctx context.Context, accepted, candidates []analysis.Unit, reject func(analysis.Unit, *rejection)) []analysis.Unit {
	for _, half := range [][]analysis.Unit{candidates[:len(candidates)/2], candidates[len(candidates)/2:]} {
		if len(half) == 0 || ctx.Err() != nil {
			continue
		}
		together := slices.Concat(accepted, half)
		if _, rejected := m.try(together); rejected == nil {
			accepted = together
		} else if len(half) == 1 {
			reject(half[0], rejected)
		} else {
			accepted = m.bisect(ctx, accepted, half, reject)
		}
	}
	return accepted
}

// port moves the selection to the typed API. It declines the handles whose rewrite does not compile.
func (m *migration) port(ctx context.Context, survey *analysis.Survey, selection analysis.Selection) (*analysis.PortPlan, error) {
	selection.Vetoes = map[ast.Node]*analysis.Diagnostic{}
	for {
		plan := survey.PlanPort(selection)
		next, rejected := m.try(plan.Units)
		if rejected == nil {
			m.current = next
			return plan, nil
		}
		vetoCount := len(selection.Vetoes)
		m.bisect(ctx, nil, plan.Units, func(unit analysis.Unit, rejected *rejection) { m.veto(selection.Vetoes, unit, rejected) })
		if len(selection.Vetoes) == vetoCount {
			return nil, errors.Join(ctx.Err(), fmt.Errorf("the rewritten code would not compile: %w", rejected.err))
		}
	}
}

// veto blames the part of a unit that lies in the rejected declaration, or else all of it.
func (m *migration) veto(vetoes map[ast.Node]*analysis.Diagnostic, unit analysis.Unit, rejected *rejection) {
	detail := rejected.err.Error()
	if complaint, ok := errors.AsType[types.Error](rejected.err); ok {
		detail = complaint.Msg // Its position is in text that will not be written.
	}
	anchors := slices.DeleteFunc(slices.Clone(unit.Anchors), func(anchor ast.Node) bool {
		return nameDeclarationAt(m.current.program.FileAt(anchor.Pos()), anchor.Pos()) != rejected.declaration
	})
	if len(anchors) == 0 {
		anchors = unit.Anchors
	}
	for _, anchor := range anchors {
		vetoes[anchor] = &analysis.Diagnostic{Reason: analysis.DoesNotCompile, Pos: anchor.Pos(), Detail: detail}
	}
}

// improve runs the passes on the endpoints of the editable creations.
func (m *migration) improve(ctx context.Context, editable map[analysis.CreationID]bool, reject func(analysis.Unit, *rejection)) {
	var endpoints *analysis.Endpoints
	for _, passes := range analysis.Passes {
		if endpoints == nil {
			endpoints = analysis.FindEndpoints(m.current.program, func(id analysis.CreationID) bool { return editable[id] })
		}
		var units []analysis.Unit
		for _, pass := range passes {
			units = append(units, pass(endpoints)...)
		}
		if m.apply(ctx, units, reject) {
			endpoints = nil
		}
	}
}

// apply makes the edits of those units that compile, and reports whether there were any.
func (m *migration) apply(ctx context.Context, units []analysis.Unit, reject func(analysis.Unit, *rejection)) bool {
	next, rejected := m.try(units)
	if rejected != nil {
		next, _ = m.try(m.bisect(ctx, nil, units, reject))
	}
	isChanged := next.program != m.current.program
	m.current = next
	return isChanged
}

// maxTidyRounds bounds a chain of leftovers, each of which was only used by the one before.
const maxTidyRounds = 32

// tidy removes what the rewrites have left unused. spellsAlias selects the files in which
// datacenter.STRING becomes string, apart from those that are edited anyway.
func (m *migration) tidy(used tidy.Used, spellsAlias func(*source.File) bool) error {
	for range maxTidyRounds {
		program, edits := m.current.program, patch.NewSet(m.current.program)
		if errs := tidy.Errors(program, edits, m.current.unused); len(errs) > 0 {
			return fmt.Errorf("the rewritten code would not compile: %w", errs[0])
		}
		tidy.Orphans(program, edits, used)
		for _, file := range program.Files {
			if (m.current.texts[file.Name] != nil || spellsAlias(file)) && program.IsEditable(file.Syntax) {
				tidy.Alias(program, edits, file, source.LegacyPath, "STRING", "string")
			}
		}
		texts, err := edits.Apply()
		if err != nil || len(texts) == 0 {
			return err
		}
		next, rejected := m.check(texts)
		if rejected != nil {
			return fmt.Errorf("the rewritten code would not compile: %w", rejected.err)
		}
		m.current = next
	}
	return errors.New("too many leftovers")
}

// nameDeclarationAt identifies the top-level declaration at pos in every version of a file.
func nameDeclarationAt(file *source.File, pos token.Pos) string {
	for _, decl := range file.Syntax.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok && fn.Pos() <= pos && pos < fn.End() {
			return file.Name + " " + fn.Name.Name
		}
	}
	return file.Name
}
