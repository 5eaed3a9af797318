package parameter_test

import (
	"errors"
	"math"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/parameter"
)

func TestBadDeclarationsNameTheCause(t *testing.T) {
	node := newNode(t, "driver")
	declareDouble := func(name string, opts ...parameter.Option) error {
		_, err := parameter.Declare(node, name, 0.5, opts...)
		return err
	}
	_, fractionalBounds := parameter.Declare(node, "count", 1, parameter.WithRange(0.5, 2))
	_, rangeOfString := parameter.Declare(node, "label", "", parameter.WithRange(0, 1))
	_, invalidText := parameter.Declare(node, "label", "\xff")
	_, nilNode := parameter.Declare(nil, "label", "")
	for cause, err := range map[string]error{
		"the name is empty":                     declareDouble(""),
		"already declared":                      declareDouble("use_sim_time"),
		"the default: 0.5 is outside the range": declareDouble("x", parameter.WithRange(1, 2)),
		"from 2 to 1 is empty":                  declareDouble("x", parameter.WithRange(2, 1)),
		"to NaN is empty":                       declareDouble("x", parameter.WithRange(0, math.NaN())),
		"the step -1":                           declareDouble("x", parameter.WithSteppedRange(0, 1, -1)),
		"a validator of string":                 declareDouble("x", parameter.WithValidator(func(string) error { return nil })),
		"needs a value from -p":                 declareDouble("x", parameter.AsRequired()),
		"float64 does not apply":                fractionalBounds,
		"does not apply to the type string":     rangeOfString,
		"must be UTF-8":                         invalidText,
		"the node is nil":                       nilNode,
	} {
		assertInvalid(t, err, cause)
	}
	assert.NoError(t, declareDouble("x"), "a failed declaration must not take the name")
}

func TestRangesAndSteps(t *testing.T) {
	node := newNode(t, "driver")
	count := declare(t, node, "count", -5, parameter.WithSteppedRange(-5, 6, 5))
	for value, isValid := range map[int]bool{-10: false, -5: true, -4: false, 0: true, 5: true, 6: true, 10: false} {
		assert.Equal(t, isValid, count.Set(value) == nil, value)
	}
	wide := declare(t, node, "wide", int64(0), parameter.WithSteppedRange[int64](math.MinInt64, math.MaxInt64, 4))
	assert.NoError(t, wide.Set(math.MaxInt64-3))
	assert.Error(t, wide.Set(math.MaxInt64-2))

	gain := declare(t, node, "gain", 0.1, parameter.WithSteppedRange(0.1, 1000.05, 0.1))
	for value, isValid := range map[float64]bool{0: false, 0.3: true, 0.35: false, 999.9: true, 1000.05: true, math.NaN(): false} {
		assert.Equal(t, isValid, gain.Set(value) == nil, value)
	}
	weights := declare(t, node, "weights", []float64{0}, parameter.WithRange(0, 1))
	assertInvalid(t, weights.Set([]float64{1, 1.5}), "1.5 is outside the range from 0 to 1")
	assert.Equal(t, []float64{0}, weights.Get())
}

func TestSlicesAreCopied(t *testing.T) {
	values := []string{"a"}
	p := declare(t, newNode(t, "driver"), "names", values)
	values[0], p.Get()[0] = "changed", "changed"
	assert.Equal(t, []string{"a"}, p.Get())
	require.NoError(t, p.Set(values))
	values[0] = "changed again"
	assert.Equal(t, []string{"changed"}, p.Get())
}

func TestLookup(t *testing.T) {
	node := newNode(t, "driver", withRosArguments("-p", "use_sim_time:=true"))
	usesSimTime, err := parameter.Lookup[bool](node, "use_sim_time")
	require.NoError(t, err)
	assert.True(t, usesSimTime.Get())
	_, err = parameter.Lookup[int](node, "use_sim_time")
	assertInvalid(t, err, "its type is bool, not integer")
	_, err = parameter.Lookup[int](node, "missing")
	assert.ErrorIs(t, err, parameter.ErrNotDeclared)
}

func TestNodeValidatorSeesTheWholeChange(t *testing.T) {
	node := newNode(t, "driver")
	low, high := declare(t, node, "low", 0), declare(t, node, "high", 10)
	require.NoError(t, parameter.AddValidator(node, func(values map[string]any) error {
		if values["low"].(int64) > values["high"].(int64) {
			return errors.New("low exceeds high")
		}
		return nil
	}))
	assertInvalid(t, low.Set(20), "low exceeds high")
	assertInvalid(t, parameter.SetAtomically(node, map[string]any{"low": 6, "high": 4}), "low exceeds high")
	assertInvalid(t, parameter.SetAtomically(node, map[string]any{"low": 1, "high": float32(2)}), "Go type float32")
	assert.Equal(t, []int{0, 10}, []int{low.Get(), high.Get()})
	require.NoError(t, parameter.SetAtomically(node, map[string]any{"low": 20, "high": 30}))
	assert.Equal(t, []int{20, 30}, []int{low.Get(), high.Get()})
	assertInvalid(t, parameter.AddValidator(node, func(map[string]any) error { return errors.New("never valid") }), "never valid")
	assert.NoError(t, low.Set(21))
}

func TestOnChangeMaySetAndPanic(t *testing.T) {
	log, logger := testenv.NewLog(t)
	node := newNode(t, "driver", wrapper.WithLogger(logger))
	radius, diameter := declare(t, node, "radius", 1), declare(t, node, "diameter", 2)
	var diameters []int
	radius.OnChange(func(int) { panic("test panic") })
	cancel := radius.OnChange(func(r int) { assert.NoError(t, diameter.Set(2*r)) })
	diameter.OnChange(func(d int) { diameters = append(diameters, d) })
	require.NoError(t, radius.Set(5))
	cancel()
	require.NoError(t, radius.Set(6))
	assert.Equal(t, []int{10}, diameters)
	log.Expect("test panic")
}

func TestOnChangeFollowsTheOrderOfConcurrentChanges(t *testing.T) {
	var validated, notified []int
	p := declare(t, newNode(t, "driver"), "count", 0, parameter.WithValidator(func(n int) error {
		validated = append(validated, n)
		return nil
	}))
	p.OnChange(func(n int) { notified = append(notified, n) })
	var setters sync.WaitGroup
	for setter := range 4 {
		setters.Go(func() {
			for i := range 50 {
				assert.NoError(t, p.Set(100*setter+i))
			}
		})
	}
	setters.Wait()
	require.Len(t, notified, 200)
	assert.Equal(t, validated[1:], notified)
	assert.Equal(t, p.Get(), notified[199])
}
