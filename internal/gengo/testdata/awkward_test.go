package scratch

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/scratch/nested"
	"github.com/ddsbus/ddsbus/scratch/nested/every"
	"github.com/ddsbus/ddsbus/scratch/nested/odd_msgs"
	"github.com/ddsbus/ddsbus/scratch/nested/other_msgs"
	"github.com/ddsbus/ddsbus/scratch/nested/outer"
	"github.com/ddsbus/ddsbus/tests/gentest"
)

func TestRoundTrip(t *testing.T) {
	for _, s := range subjects(t) {
		t.Run(s.Schema.String(), func(t *testing.T) {
			s.RoundTrip(t, 30)
			s.AgreesWithDynamic(t, 30)
		})
	}
}

func TestValuesSurviveQuoting(t *testing.T) {
	k := odd_msgs.NewKeywords()
	assert.Equal(t, "a=b \"c\" `d`", odd_msgs.Keywords_TRICKY)
	assert.Equal(t, "x # y = 'z' \"q\" `t`", k.Text)
	assert.Equal(t, []string{"a,b", "c"}, k.Names)
	assert.Equal(t, [3]float32{0.1, 0, 3}, k.Gains)
	assert.True(t, math.Signbit(float64(k.Gains[1])))
	assert.True(t, math.IsNaN(odd_msgs.Keywords_NOTHING))
	assert.True(t, math.IsInf(float64(odd_msgs.Keywords_LIMIT), -1))
	assert.True(t, math.IsInf(float64(k.Far), 1))
	assert.True(t, k.Enabled)
	assert.Equal(t, odd_msgs.Keywords_MODE, k.Mode)
	assert.Equal(t, other_msgs.Keywords{Value: 5}, k.Other)
}

func TestNamesThatClash(t *testing.T) {
	assert.NotZero(t, odd_msgs.Keywords{AppendCDR_: true, A1: 1, A1_: 2, Type: 3})
	assert.Equal(t, odd_msgs.Nothing{}, odd_msgs.NewNothing_())
	assert.Equal(t, "odd_msgs/srv/SelfTest", odd_msgs.SelfTest_Service.Name)
	assert.Equal(t, "odd_msgs/action/SelfTest", odd_msgs.SelfTest_Action.Name)
	assert.Equal(t, [2]int8{1, 2}, [2]int8{odd_msgs.SelfTest_Goal_DONE, odd_msgs.SelfTest_Result_DONE})
	assert.Equal(t, "pong::Ball", new(nested.Pong_Ball).CDRType().Name)
	assert.Equal(t, "outer::inner::Part", new(outer.Part).CDRType().Name)
}

func TestNilStandsForTheDefault(t *testing.T) {
	var back every.Pointers
	assert.NoError(t, back.DecodeCDR(gentest.Encode(t, new(every.Pointers))))
	assert.Equal(t, every.Mode_OFF, *back.Mode)
	assert.EqualValues(t, 9, *back.Nine)
	assert.EqualValues(t, 3, back.Pair.X)
	assert.Nil(t, back.Number)
}
