package golden

import (
	"crypto/md5"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/tests/gentest"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
)

func subjects(tb testing.TB) []gentest.Subject {
	return []gentest.Subject{
		gentest.Of[Point](tb), gentest.Of[Cart](tb), gentest.Of[Reading](tb), gentest.Of[Version2](tb),
		gentest.Of[Settings](tb), gentest.Of[Tree](tb), gentest.Of[Reach_FeedbackMessage](tb),
		gentest.Of[Command](tb), gentest.Of[Route](tb),
	}
}

func TestRoundTrip(t *testing.T) {
	for _, s := range subjects(t) {
		t.Run(s.Schema.String(), func(t *testing.T) {
			s.RoundTrip(t, 50)
			s.AgreesWithDynamic(t, 50)
		})
	}
}

func FuzzDecode(f *testing.F) {
	all := subjects(f)
	for i, s := range all {
		for seed := range uint64(4) {
			f.Add(uint8(i), gentest.Encode(f, s.Random(seed)))
		}
	}
	for _, sample := range foreignSettings {
		f.Add(uint8(4), gentest.Hex(f, sample))
	}
	f.Fuzz(func(t *testing.T, which uint8, sample []byte) { all[int(which)%len(all)].Survive(t, sample) })
}

func TestDefaultsAndConstants(t *testing.T) {
	cart := NewCart()
	assert.Equal(t, Color_BLUE, cart.Color)
	assert.Equal(t, Point{Weight: 1.5}, cart.Corners[WHEELS-1])
	assert.Equal(t, Reach_Goal{Height: 0.5}, NewReach_SendGoal_Request().Goal)
	assert.Equal(t, `say "hi"`, GREETING)
	assert.Equal(t, 0.5, HALF.Float64())
	assert.Equal(t, "HIGH", Level_HIGH.String())
	assert.Equal(t, "Level(7)", Level(7).String())
}

func TestSizeClasses(t *testing.T) {
	assert.Equal(t, cdr.Plain, new(Point).CDRType().Class)
	assert.Equal(t, 4+24, new(Point).CDRType().MaxSize)
	assert.Equal(t, cdr.Bounded, new(Version1).CDRType().Class)
	assert.Equal(t, cdr.Unbounded, new(Cart).CDRType().Class)
}

func TestEncodingRefusesWhatTheTypeLacks(t *testing.T) {
	for want, spoil := range map[string]func(*Cart){
		"field name: bound exceeded: the length is 9, and at most 8":    func(c *Cart) { c.Name = "123456789" },
		"field label: bound exceeded: the length is 18, and at most 16": func(c *Cart) { c.Label = "😀😀😀😀😀😀😀😀😀" },
		"field label: invalid value: a wstring must be valid UTF-8":     func(c *Cart) { c.Label = "\xff" },
		"field code: bound exceeded: the length is 5, and at most 4":    func(c *Cart) { c.Code = make([]byte, 5) },
		"field color: invalid value: demo::Color has no value 0":        func(c *Cart) { c.Color = 0 },
		"field faults: invalid value: demo::Faults has no value 2":      func(c *Cart) { c.Faults = 2 },
		"field paint[0][1]: invalid value":                              func(c *Cart) { c.Paint = map[string][]Color{"": {Color_RED, 9}} },
	} {
		cart := NewCart()
		spoil(&cart)
		dst, err := cart.AppendCDR([]byte("kept"))
		assert.ErrorContains(t, err, want)
		assert.Equal(t, "kept", string(dst))
		assert.Zero(t, cart.SizeCDR())
	}
}

func TestDecodingRefusesWhatTheTypeLacks(t *testing.T) {
	for want, sample := range map[string]string{
		"field name: bound exceeded":                         "00010000 0a000000 313233343536373839 00",
		"field name: invalid value: the string has no term":  "00010000 01000000 61",
		"field loaded: invalid value: boolean has no value":  "00010000 01000000 00 00 0000 02",
		"field color: invalid value: demo::Color has no val": "00010000 01000000 00 00 0000 01 000000 04000000",
		"the sample is @appendable XCDR2, but the type is":   "00090000 00000000",
		"the header 0x7b22 is not that of CDR":               "7b226122",
	} {
		assert.ErrorContains(t, new(Cart).DecodeCDR(gentest.Hex(t, sample)), want)
	}
}

func TestUnion(t *testing.T) {
	var r Reading
	r.SetCount(7)
	assert.Equal(t, "count", r.Case())
	assert.Equal(t, gentest.Hex(t, "00010000 01000000 07000000"), gentest.Encode(t, &r))

	r.Words = &[]string{"lost"}
	_, err := r.AppendCDR(nil)
	assert.EqualError(t, err, "field words: invalid value: the case is set, but the union's discriminator does not select it")

	r.SetWhere(NewPoint())
	assert.Equal(t, Color_BLUE, r.Discriminator)
	assert.Equal(t, gentest.Encode(t, &r), gentest.Encode(t, new(NewReading())), "nil stands for the case's default")
}

func TestAppendableEvolves(t *testing.T) {
	older, newer := Version1{ID: 1, Flag: 2}, Version2{ID: 1, Flag: 2, Added: 3, Note: new("x")}
	assert.Equal(t, gentest.Hex(t, "00090000 05000000 01000000 02"), gentest.Encode(t, &older))

	var asOlder Version1
	require.NoError(t, asOlder.DecodeCDR(gentest.Encode(t, &newer)))
	assert.Equal(t, older, asOlder)

	for sample, want := range map[string]Version2{
		"00090000 05000000 01000000 02 000000":                        {ID: 1, Flag: 2, Added: 7},
		"00010000 01000000 02 ffffff":                                 {ID: 1, Flag: 2, Added: 7},
		"00000000 00000001 02 000000 00000003 0003 0000":              {ID: 1, Flag: 2, Added: 3},
		"00010000 01000000 02 000000 03000000 0300 0600 020000007800": newer,
	} {
		var got Version2
		require.NoError(t, got.DecodeCDR(gentest.Hex(t, sample)), sample)
		assert.Equal(t, want, got, sample)
	}
}

// foreignSettings holds one value as other writers frame it. Each has a member 9 that Settings lacks.
var foreignSettings = map[string]string{
	"XCDR2, with lengths shared with the members": `000b0000 30000000
		204e0060 02000000 01000000 02000000  09000050 01000000 00 000000  010000a0 2a000000  06000030 000000000000f83f`,
	"XCDR2, big-endian": `000a0000 0000002c
		a0000001 0000002a  00000009 ff 000000  30000006 3ff8000000000000  60004e20 00000002 00000001 00000002`,
	"XCDR1 parameters": `00030000
		0140 0400 2a000000  0900 0100 ff 000000  0600 0800 000000000000f83f  0180 0400 ffffffff
		017f 0800 204e0000 0c000000 02000000 01000000 02000000  027f 0000`,
}

func TestMutableEvolves(t *testing.T) {
	want := Settings{ID: 42, Mode: "auto", Gain: new(1.5), Limits: []int32{1, 2}}
	for name, sample := range foreignSettings {
		got := Settings{Mode: "stale"}
		require.NoError(t, got.DecodeCDR(gentest.Hex(t, sample)), name)
		assert.Equal(t, want, got, name)
	}
	err := new(Settings).DecodeCDR(gentest.Hex(t, "000b0000 08000000 090000a0 01000000"))
	assert.ErrorContains(t, err, "the writer requires member 9")
}

func TestKeyHash(t *testing.T) {
	carts, err := cdr.For[*Cart]()
	require.NoError(t, err)
	hash, err := carts.KeyHash(new(&Cart{Name: "ab", Number: 0x102, Loaded: true}))
	require.NoError(t, err)
	assert.Equal(t, [16]byte{0, 0, 0, 3, 'a', 'b', 0, 0, 1, 2}, hash)

	settings, err := cdr.For[Settings]()
	require.NoError(t, err)
	for name, sample := range foreignSettings {
		hash, err := settings.SampleKeyHash(gentest.Hex(t, sample))
		require.NoError(t, err, name)
		assert.Equal(t, [16]byte{3: 42}, hash, name)
	}
}

func keyHash[T any](t *testing.T, msg T) [16]byte {
	codec, err := cdr.For[T]()
	require.NoError(t, err)
	hash, err := codec.KeyHash(&msg)
	require.NoError(t, err)
	return hash
}

func TestKeyedUnionIsKeyedByItsDiscriminatorAlone(t *testing.T) {
	var command Command
	command.SetSpeed(2.5)
	assert.Equal(t, [16]byte{0xff, 0xff}, keyHash(t, command))
}

func TestKeyOfUnionsMapsAndPointers(t *testing.T) {
	route := Route{Stops: map[string]int32{"b": 2, "a": 1}, Length: cdr.LongDoubleOf(1), Lanes: new(int32(4))}
	route.Reading.SetCount(7)
	route.Command.SetSpeed(2.5)
	want := md5.Sum(gentest.Hex(t, "00000001 00000007 ffff0000"+
		"00000002 00000002 61000000 00000001 00000002 62000000 00000002"+
		"3fff0000 00000000 00000000 00000000 00000004"))
	assert.Equal(t, want, keyHash(t, route))

	route.Lanes = nil
	assert.Equal(t, want, keyHash(t, route), "nil stands for the default")

	route.Reading.SetWhere(NewPoint())
	want, route.Reading.Where = keyHash(t, route), nil
	assert.Equal(t, want, keyHash(t, &route), "a nil case stands for its default")
}

func TestEmptyOptionalSequenceStaysPresent(t *testing.T) {
	route := NewRoute()
	route.Detours = new([]int32)
	require.NoError(t, route.DecodeCDR(gentest.Encode(t, &route)))
	payload, err := adapters.Msgpack().Append(nil, &route)
	require.NoError(t, err)
	var back Route
	require.NoError(t, adapters.Msgpack().Decode(payload, &back))
	assert.NotNil(t, back.Detours)
}

func TestNestingIsLimited(t *testing.T) {
	nested := func(depth int) *Tree {
		var tree Tree
		for range depth - 1 {
			tree = Tree{Children: []Tree{tree}}
		}
		return &tree
	}
	deepest := gentest.Encode(t, nested(cdr.MaxDepth))
	require.NoError(t, new(Tree).DecodeCDR(deepest))

	_, err := nested(cdr.MaxDepth + 1).AppendCDR(nil)
	assert.ErrorIs(t, err, cdr.ErrLimit)
	assert.Less(t, len(err.Error()), 400)

	length := binary.LittleEndian.AppendUint32(nil, uint32(len(deepest)))
	deeper := slices.Concat(deepest[:8], length, []byte{1, 0, 0, 0}, deepest[4:])
	assert.ErrorIs(t, new(Tree).DecodeCDR(deeper), cdr.ErrLimit)
}

func TestNoAllocations(t *testing.T) {
	cart, point := NewCart(), NewPoint()
	cart.Label, cart.Route = "é😀", make([]Point, 3)
	cart.Paint = map[string][]Color{"roof": {Color_RED}, "door": nil}
	settings := Settings{Gain: new(1.0), Limits: []int32{1}}
	tree := Tree{Reading: new(NewReading()), Children: make([]Tree, 2)}
	buffer, sample := make([]byte, 1024), gentest.Encode(t, &point)
	for _, msg := range []cdr.Message{&cart, &settings, &tree} {
		assert.Zero(t, testing.AllocsPerRun(10, func() { _, _ = msg.AppendCDR(buffer[:0]) }), "%T", msg)
		assert.Zero(t, testing.AllocsPerRun(10, func() { msg.SizeCDR() }), "%T", msg)
	}
	assert.Zero(t, testing.AllocsPerRun(10, func() { _ = point.DecodeCDR(sample) }))
}

func TestOtherFormats(t *testing.T) {
	gentest.Of[Cart](t).Text(t)

	for _, s := range subjects(t)[:5] {
		msg, back := s.Random(2), s.New()
		packed, err := adapters.Msgpack().Append(nil, msg)
		require.NoError(t, err)
		require.NoError(t, adapters.Msgpack().Decode(packed, back))
		assert.Equal(t, msg, back)
	}
}

func TestInsidePlainStructs(t *testing.T) {
	type tagged struct {
		Point // its methods are promoted, and must not be used
		Tag   string
		Prefs []Settings
		Cart  Cart `cdr:"key"`
	}
	codec, err := cdr.For[tagged]()
	require.NoError(t, err)
	assert.Equal(t, "tagged", codec.Info().Name)
	assert.True(t, codec.Info().XCDR2)

	msg := tagged{Point{X: 1}, "kept", []Settings{NewSettings()}, NewCart()}
	msg.Cart.Number = 5
	sample, err := codec.Append(nil, &msg)
	require.NoError(t, err)
	var back tagged
	require.NoError(t, codec.Decode(sample, &back))
	assert.Equal(t, msg, back)

	hash, err := codec.SampleKeyHash(sample)
	require.NoError(t, err)
	assert.Equal(t, [16]byte{3: 1, 7: 5}, hash)

	msg.Cart.Name = "far too long"
	_, err = codec.Append(nil, &msg)
	assert.ErrorContains(t, err, "field Cart.name: bound exceeded")
}

func TestActionCodecsStandInForTheDerivedTypes(t *testing.T) {
	assert.Equal(t, "arm_msgs/action/Reach", Reach_Action.Name)
	codecs, err := Reach_Action.Codecs()
	require.NoError(t, err)

	id, stamp, goal := rosmsgs.UUID{UUID: [16]byte{1, 2}}, rosmsgs.Time{Sec: 3}, Reach_Goal{Height: 4}
	standsIn(t, codecs.SendGoalRequest, rosmsgs.SendGoalRequest[Reach_Goal]{GoalID: id, Goal: goal}, &Reach_SendGoal_Request{id, goal})
	standsIn(t, codecs.SendGoalResponse, rosmsgs.SendGoalResponse{Accepted: true, Stamp: stamp}, &Reach_SendGoal_Response{true, stamp})
	standsIn(t, codecs.GetResultRequest, rosmsgs.GetResultRequest{GoalID: id}, &Reach_GetResult_Request{id})
	standsIn(t, codecs.GetResultResponse, rosmsgs.GetResultResponse[Reach_Result]{Status: 4}, &Reach_GetResult_Response{Status: 4})
	standsIn(t, codecs.FeedbackMessage, rosmsgs.FeedbackMessage[Reach_Feedback]{GoalID: id}, &Reach_FeedbackMessage{GoalID: id})

	mixed := Reach_Action
	mixed.FeedbackMessage = mixed.SendGoalRequest
	_, err = mixed.Codecs()
	assert.ErrorContains(t, err, "is not laid out as arm_msgs::action::dds_::Reach_SendGoal_Request_ is")
}

func standsIn[T any](t *testing.T, codec *cdr.Codec[T], msg T, derived cdr.Message) {
	t.Helper()
	assert.Equal(t, derived.CDRType().TypeInfo, codec.Info())
	sample, err := codec.Append(nil, &msg)
	require.NoError(t, err)
	assert.Equal(t, gentest.Encode(t, derived), sample)
}
