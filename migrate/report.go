package migrate

import (
	"cmp"
	"fmt"
	"go/token"
	"go/types"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/migrate/internal/analysis"
	"github.com/ddsbus/ddsbus/migrate/internal/pattern"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// A Report shows how far a module's migration has come.
type Report struct {
	Packages []Progress `json:"packages"`
	Topics   []Topic    `json:"topics"`
}

// Progress counts one package's typed endpoints, and its legacy handles by what Plan does with them.
type Progress struct {
	Package string `json:"package"`
	// Migrated endpoints have types for all their messages, and MigratedRaw ones carry some as bytes.
	Migrated    int `json:"migrated"`
	MigratedRaw int `json:"migratedRaw"`
	Typed       int `json:"typed"`
	Raw         int `json:"raw"`
	Declined    int `json:"declined"`
	// Skipped handles are ignored, or not selected.
	Skipped int `json:"skipped"`
}

// A Topic is a topic or a service, with the ends that the module has of it.
type Topic struct {
	Name    string     `json:"name"`
	Service bool       `json:"service"`
	Ends    []TopicEnd `json:"ends"`
	// Disagree is set if two ends differ in codec, or in the fields of their types.
	Disagree bool `json:"disagree"`
	// Ready is set if the topic can move to the native wire: it has a sender and a receiver, all
	// ends are typed and agree, CDR can carry the types, the name is one that DDS accepts, no
	// other end may use it through a subtree or a computed name, and OrderedWith is empty.
	Ready bool `json:"ready"`
	// OrderedWith lists the topics that share an endpoint or a group with this one. Their order
	// relative to it holds only on the legacy wire.
	OrderedWith []string `json:"orderedWith,omitempty"`
}

// A TopicEnd is one endpoint or handle of a Topic.
type TopicEnd struct {
	End
	Position Position `json:"position"`
	Kind     string   `json:"kind"`
	// Layer is "legacy", "typed", or "native" for a typed endpoint on the native wire.
	Layer string `json:"layer"`

	found analysis.End
}

// A reportBuilder collects the endpoints and handles of a module.
type reportBuilder struct {
	*outcome
	packages map[string]*Progress
	topics   map[string]*Topic
	// streams holds the topics of each endpoint, or of each group.
	streams map[any][]*Topic
}

func (o *outcome) buildReport() Report {
	b := &reportBuilder{o, map[string]*Progress{}, map[string]*Topic{}, map[any][]*Topic{}}
	summaries := o.indexSummaries()
	for i, h := range o.survey.Handles {
		summary := summaries[o.ids[h.Creation]]
		switch progress := b.getProgress(h.Creation.Pos()); {
		case !o.isListed(i):
			progress.Skipped++
		case !o.port.Ported[i]:
			progress.Declined++
		case len(summary.RawReasons) > 0:
			progress.Raw++
		default:
			progress.Typed++
		}
		if summary.Creation, summary.Role = h.Creation, h.Role; !o.port.Ported[i] {
			summary.Ends = listLegacyEnds(h)
		}
		b.addEnds(summary, "legacy")
	}
	for _, summary := range o.before {
		if progress := b.getProgress(summary.Creation.Pos()); len(summary.RawReasons) > 0 {
			progress.MigratedRaw++
		} else {
			progress.Migrated++
		}
		b.addEnds(summary, map[bool]string{true: "native", false: "typed"}[summary.Native])
	}
	b.addOrderedTopics()

	report := Report{Packages: []Progress{}, Topics: []Topic{}}
	for _, path := range slices.Sorted(maps.Keys(b.packages)) {
		report.Packages = append(report.Packages, *b.packages[path])
	}
	wildcards := b.listWildcards()
	for _, key := range slices.Sorted(maps.Keys(b.topics)) {
		topic := b.topics[key]
		slices.SortStableFunc(topic.Ends, func(a, b TopicEnd) int { return a.Position.compare(b.Position) })
		topic.Disagree = topic.Name != "*" && topic.disagrees()
		topic.Ready = !topic.Disagree && len(topic.OrderedWith) == 0 && topic.isReady() && !slices.ContainsFunc(wildcards[topic.Service], pattern.Pattern{topic.Name}.Overlaps)
		report.Topics = append(report.Topics, *topic)
	}
	return report
}

func (b *reportBuilder) getProgress(pos token.Pos) *Progress {
	path := b.program.FileAt(pos).Pkg.Path()
	b.packages[path] = cmp.Or(b.packages[path], &Progress{Package: path})
	return b.packages[path]
}

func (b *reportBuilder) addEnds(summary analysis.Summary, layer string) {
	var stream any = summary.Creation
	if summary.Group != "" {
		stream = summary.Group
	}
	for _, end := range summary.Ends {
		key := fmt.Sprint(summary.Role.IsService(), end.Topic)
		b.topics[key] = cmp.Or(b.topics[key], &Topic{Name: end.Topic, Service: summary.Role.IsService()})
		b.topics[key].Ends = append(b.topics[key].Ends, TopicEnd{describeEnd(summary.Role, end), b.getPosition(summary.Creation.Pos()), formatRole(summary.Role), layer, end})
		if !summary.Native && !summary.Role.IsService() {
			b.streams[stream] = append(b.streams[stream], b.topics[key])
		}
	}
}

func (b *reportBuilder) addOrderedTopics() {
	for _, topics := range b.streams {
		for _, topic := range topics {
			for _, other := range topics {
				if other != topic {
					topic.OrderedWith = append(topic.OrderedWith, other.Name)
				}
			}
		}
	}
	for _, topic := range b.topics {
		slices.Sort(topic.OrderedWith)
		topic.OrderedWith = slices.Compact(topic.OrderedWith)
	}
}

// listWildcards returns the subtrees and computed names, of topics and of services. Their ends
// would no longer meet a topic that moved.
func (b *reportBuilder) listWildcards() map[bool][]pattern.Pattern {
	wildcards := map[bool][]pattern.Pattern{}
	for _, topic := range b.topics {
		name := topic.Name
		if !topic.Service && (name == "" || strings.HasSuffix(name, "/")) {
			name += "*"
		}
		if strings.Contains(name, "*") {
			wildcards[topic.Service] = append(wildcards[topic.Service], pattern.Parse(name))
		}
	}
	return wildcards
}

func (t *Topic) disagrees() bool {
	requests, replies := map[string]bool{}, map[string]bool{}
	for _, end := range t.Ends {
		if shape := shapeOf(end.found.Request); shape != "" {
			requests[shape] = true
		}
		if shape := shapeOf(end.found.Reply); shape != "" {
			replies[shape] = true
		}
	}
	return len(requests) > 1 || len(replies) > 1
}

// shapeOf is equal for types that put the same fields on the wire, whatever they are called. It is
// empty if the type says nothing.
func shapeOf(m analysis.Message) string {
	if m.Type == nil || types.IsInterface(m.Type) || source.TypeName(m.Type, source.TypedPath) != "" {
		return ""
	}
	var shape func(t types.Type, within []types.Type) string
	shape = func(t types.Type, within []types.Type) string {
		if slices.Contains(within, t) {
			return "..."
		}
		within = append(within, t)
		switch t := t.Underlying().(type) {
		case *types.Pointer:
			return shape(t.Elem(), within)
		case *types.Map:
			return "map[" + shape(t.Key(), within) + "]" + shape(t.Elem(), within)
		case interface{ Elem() types.Type }:
			return "[]" + shape(t.Elem(), within)
		case *types.Struct:
			var fields []string
			for i := range t.NumFields() {
				name, _, _ := strings.Cut(reflect.StructTag(t.Tag(i)).Get(string(m.Format)), ",")
				if field := t.Field(i); field.Exported() && name != "-" {
					fields = append(fields, cmp.Or(name, field.Name())+" "+shape(field.Type(), within))
				}
			}
			slices.Sort(fields)
			return "{" + strings.Join(fields, "; ") + "}"
		default:
			return t.String()
		}
	}
	return string(m.Format) + " " + shape(m.Type, nil)
}

var nativeName = regexp.MustCompile(`^[A-Za-z_/][A-Za-z0-9_/]*$`)

func (t *Topic) isReady() bool {
	kinds := map[string]bool{}
	for _, end := range t.Ends {
		kinds[end.Kind] = true
		if end.Layer != "typed" || !isNativeMessage(end.found.Request) || t.Service && !isNativeMessage(end.found.Reply) {
			return false
		}
	}
	return len(kinds) == 2 && nativeName.MatchString(t.Name)
}

func isNativeMessage(m analysis.Message) bool {
	if m.Type == nil || m.IsDynamic {
		return false
	}
	_, isStruct := source.Pointee(m.Type).Underlying().(*types.Struct)
	return isStruct && fitsCDR(source.Pointee(m.Type), nil)
}

// fitsCDR errs on the side of no: it accepts numbers, strings, and arrays, slices and structs of them.
func fitsCDR(t types.Type, within []types.Type) bool {
	if slices.Contains(within, t) {
		return false
	}
	within = append(within, t)
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return t.Info()&(types.IsBoolean|types.IsInteger|types.IsFloat|types.IsString) != 0 && t.Kind() != types.Uintptr
	case *types.Slice, *types.Array:
		return fitsCDR(source.Element(t), within)
	case *types.Struct:
		return !slices.ContainsFunc(slices.Collect(t.Fields()), func(f *types.Var) bool { return !f.Exported() || !fitsCDR(f.Type(), within) })
	}
	return false
}
