package idlinterop_test

import (
	"crypto/md5"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/keysample"
	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/tests/gentest"
	c "github.com/ddsbus/ddsbus/tests/idlinterop/constructs"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// A mirror is testdata/mirror.c, and a node that can reach it.
type mirror struct {
	*testenv.Process
	program string
	isXCDR2 bool // it writes only XCDR2, and so does its publisher
	bus     *testenv.Bus
	node    *wrapper.Node
}

func (m *mirror) start(encoding string, types ...string) {
	m.isXCDR2 = encoding == "xcdr2"
	m.Process = m.bus.Exec(m.program, append([]string{encoding}, types...)...)
}

func topic(typeName, suffix string) string {
	return strings.ReplaceAll(typeName, "::", "/") + "/" + suffix
}

func publish[T any](t *testing.T, m *mirror, typeName string, opts ...wrapper.Option) *wrapper.Publisher[T] {
	opts = append(opts, wrapper.WithTypeName(typeName), wrapper.WithDurability(), wrapper.WithDepth(1))
	pub, err := wrapper.NewPublisher[T](m.node, topic(typeName, "in"), opts...)
	require.NoError(t, err)
	return pub
}

func subscribe[T any](t *testing.T, m *mirror, typeName, suffix string) <-chan T {
	messages := make(chan T, 100)
	sub, err := wrapper.NewSubscriber(m.node, topic(typeName, suffix), func(msg T) { messages <- msg },
		wrapper.WithTypeName(typeName), wrapper.WithDurability())
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.Zero(t, sub.Stats().DecodeErrors)
		assert.Empty(t, messages)
	})
	return messages
}

// reflects sends random messages through the mirror, and compares Cyclone's key hashes with ours. It then
// sends a disposal through it.
func reflects[T any](t *testing.T, m *mirror) {
	codec, err := cdr.For[T]()
	require.NoError(t, err)
	info, subject := codec.Info(), gentest.Of[T](t)
	representation := wrapper.XCDR1
	needsXCDR2 := info.XCDR2 && (cyclone.IsVersion010 || !layout.ReachesCyclone11InXCDR1(subject.Schema))
	if _, err := codec.Appender(cdr.Version1); err != nil || m.isXCDR2 || needsXCDR2 {
		representation = wrapper.XCDR2
	}
	reflections, pub := subscribe[T](t, m, info.Name, "out"), publish[T](t, m, info.Name, wrapper.WithRepresentation(representation))
	var msg *T
	for seed := range uint64(20) {
		msg = any(subject.Random(seed)).(*T)
		require.NoError(t, pub.PubMsg(*msg))
		reflection := receive(t, reflections)
		if info.Keyed {
			cycloneHash, cycloneMD5, _ := strings.Cut(m.Line(), " ")
			hash, err := codec.KeyHash(msg)
			fits := layout.KeyFits(subject.Schema)
			if representation == wrapper.XCDR1 { // Cyclone aligns a key as its sample
				key, _ := codec.AppendKey(nil, msg)
				hash, err = keysample.New(subject.Schema).HashInXCDR1(key)
				fits = layout.KeyFitsInXCDR1(subject.Schema)
				if layout.Extensibility(subject.Schema) == schema.Mutable { // Cyclone 11 then takes the MD5 of a short key too
					hash, fits = md5.Sum(key), false
				}
			}
			require.NoError(t, err)
			// RTPS takes the MD5 if any key of the type is too long. Cyclone 0.10 asks only if this one is.
			if !fits {
				cycloneHash = cycloneMD5
			}
			require.Equal(t, cycloneHash, fmt.Sprintf("%x", hash), "the key hash of %+v", *msg)
		}
		require.Equal(t, *msg, reflection)
	}
	if info.Keyed {
		reflectDisposal(t, m, codec, pub, msg)
	}
}

// reflectDisposal needs msg to be the last message that the mirror has repeated.
func reflectDisposal[T any](t *testing.T, m *mirror, codec *cdr.Codec[T], pub *wrapper.Publisher[T], msg *T) {
	updates := subscribeToStates[T](t, m.node, topic(codec.Info().Name, "out"), wrapper.WithDurability())
	for history := receive(t, updates); !assert.ObjectsAreEqual(*msg, history.msg); {
		history = receive(t, updates)
	}
	require.NoError(t, pub.Dispose(*msg))
	notice := receive(t, updates)
	for notice.state == wrapper.InstanceAlive { // the history is in no order of keys
		notice = receive(t, updates)
	}
	require.Equal(t, wrapper.InstanceDisposed, notice.state)
	expected, _ := codec.KeyHash(msg)
	actual, err := codec.KeyHash(&notice.msg)
	require.NoError(t, err)
	require.Equal(t, expected, actual)
}

var everyType = map[string]func(*testing.T, *mirror){
	"interop::Primitives":         reflects[c.Primitives],
	"interop::Enumerations":       reflects[c.Enumerations],
	"interop::Collections":        reflects[c.Collections],
	"interop::ByLong":             reflects[c.ByLong],
	"interop::ByEnum":             reflects[c.ByEnum],
	"interop::Unions":             reflects[c.Unions],
	"interop::Derived":            reflects[c.Derived],
	"interop::Externals":          reflects[c.Externals],
	"interop::Second":             reflects[c.Second],
	"interop::Optionals":          reflects[c.Optionals],
	"interop::Older":              reflects[c.Older],
	"interop::Newer":              reflects[c.Newer],
	"interop::Loose":              reflects[c.Loose],
	"interop::Looser":             reflects[c.Looser],
	"interop::Hashed":             reflects[c.Hashed],
	"interop::Tree":               reflects[c.Tree],
	"interop::Listed":             reflects[c.Listed],
	"interop::keyed::Fitting":     reflects[c.Fitting],
	"interop::keyed::Text":        reflects[c.Text],
	"interop::keyed::BoundedText": reflects[c.BoundedText],
	"interop::keyed::Aligned":     reflects[c.Aligned],
	"interop::keyed::Scalars":     reflects[c.Scalars],
	"interop::keyed::Nested":      reflects[c.Nested],
	"interop::keyed::Growing":     reflects[c.Growing],
	"interop::keyed::Reordered":   reflects[c.Reordered],
	"interop::keyed::Inherited":   reflects[c.Inherited],
}

func TestAgainstIDLC(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	program := buildPeer(t, "testdata/mirror.c", dir,
		idlc(t, dir, "testdata/parts.idl"), idlc(t, dir, "testdata/constructs.idl"),
		idlc(t, dir, "testdata/listed.idl"), idlc(t, dir, "testdata/recursive.idl", "-t"))
	for name, test := range map[string]func(*testing.T, *mirror){
		"every construct":          func(t *testing.T, m *mirror) { everyConstruct(t, m, "xcdr1") },
		"every construct in XCDR2": func(t *testing.T, m *mirror) { everyConstruct(t, m, "xcdr2") },
		"values written in C":      valuesWrittenInC,
		"other versions":           otherVersions,
		"history per instance":     historyPerInstance,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := &mirror{program: program}
			m.bus, m.node = newBus(t)
			test(t, m)
			m.Finish()
		})
	}
}

func everyConstruct(t *testing.T, m *mirror, encoding string) {
	types := slices.Sorted(maps.Keys(everyType))
	m.start(encoding, types...)
	for _, name := range types {
		t.Run(name, func(t *testing.T) { everyType[name](t, m) })
	}
}

// valuesWrittenInC shows that each field means the same at both ends, which a reflection cannot.
func valuesWrittenInC(t *testing.T, m *mirror) {
	m.start("xcdr1")
	assert.Equal(t, c.Primitives{
		Flag: true, Real: -0.5, Letter: 'q', Huge: math.MinInt64, Raw: 0xfe, Single: 1.25, Tiny: -3,
		Most: math.MaxUint64, Little: 4, Brief: -5, More: 6, Some: 7, Whole: -8,
	}, receive(t, subscribe[c.Primitives](t, m, "interop::Primitives", "own")))
	assert.Equal(t, c.Loose{
		Raw: 1, Brief: 2, Hue: c.Color_BLUE, Real: 3.5, Text: new("from C"),
		Path: c.Route{{Tag: 1, X: 1.5}, {Tag: 2, X: 2.5}}, Line: c.Row{4, 5, 6}, Names: [2]string{"a", "b"},
		Grown:  c.Older{ID: 7, Where: c.Point{Tag: 8, X: 9}},
		Choice: c.ByEnum{Discriminator: c.Medium_EAST, Inner: &c.ByLong{Discriminator: 4, Pair: &[2]int16{10, 11}}},
		Bits:   c.Mask8_A7,
	}, receive(t, subscribe[c.Loose](t, m, "interop::Loose", "own")))
}

// through sends a message to a mirror that knows it as another version of its type.
func through[T any](t *testing.T, m *mirror, version string, msg T) T {
	reflections := subscribe[T](t, m, version, "out")
	require.NoError(t, publish[T](t, m, version).PubMsg(msg))
	return receive(t, reflections)
}

func otherVersions(t *testing.T, m *mirror) {
	m.start("xcdr1", "interop::Older", "interop::Newer", "interop::Loose", "interop::FewerMembers")
	assert.Equal(t, c.Newer{ID: 1}, through(t, m, "interop::Older", c.Newer{ID: 1, Note: "lost"}))
	assert.Equal(t, c.Older{ID: 2}, through(t, m, "interop::Newer", c.Older{ID: 2}))

	few := c.FewerMembers{Real: 3, Hue: c.Color_GREEN}
	assert.Equal(t, few, through(t, m, "interop::Loose", few))
	assert.Equal(t, c.Loose{Real: 3, Hue: c.Color_GREEN},
		through(t, m, "interop::FewerMembers", c.Loose{Real: 3, Hue: c.Color_GREEN, Brief: 4, Longs: []int32{5}}))
}

func historyPerInstance(t *testing.T, m *mirror) {
	const name = "interop::keyed::Text"
	pub := publish[c.Text](t, m, name)
	latest := []c.Text{{Name: "a", Value: 2}, {Name: "b", Value: 1}}
	for _, msg := range []c.Text{{Name: "a", Value: 1}, latest[1], latest[0]} {
		require.NoError(t, pub.PubMsg(msg))
	}
	m.start("xcdr1", name)
	for range 2 { // the second subscriber joins the mirror late, as that joined the publisher
		reflections := subscribe[c.Text](t, m, name, "out")
		assert.ElementsMatch(t, latest, []c.Text{receive(t, reflections), receive(t, reflections)})
	}
	assert.Len(t, m.Finish(), len(latest), "one key hash for each sample that reached the mirror")
}
