package idlinterop_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/schema/schematest"
	"github.com/ddsbus/ddsbus/tests/gentest"
	c "github.com/ddsbus/ddsbus/tests/idlinterop/constructs"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

// checkPortableIDL checks that the type that FormatIDL defines reads T's samples, and writes them again.
func checkPortableIDL[T any](t *testing.T) {
	original, err := dynamic.TypeOf[T]()
	require.NoError(t, err)
	name, text := original.FormatIDL()
	require.NotRegexp(t, `[ <(]::|#pragma|struct \w+ :`, text)
	loaded, err := dynamic.Load([]string{filepath.Join(schematest.Tree(t, map[string]string{"a.idl": text}), "a.idl")})
	require.NoError(t, err, text)
	portable, err := loaded.Type(name)
	require.NoError(t, err)
	subject := gentest.Of[T](t)
	for seed := range uint64(10) {
		expected := gentest.Encode(t, subject.Random(seed))
		var m dynamic.Message
		require.NoError(t, portable.Decode(expected, &m), text)
		actual, err := portable.Append(nil, &m)
		require.NoError(t, err)
		require.Equal(t, expected, actual, text)
	}
}

func TestPortableIDLKeepsTheEncoding(t *testing.T) {
	for _, check := range []func(*testing.T){
		checkPortableIDL[c.Primitives], checkPortableIDL[c.Enumerations], checkPortableIDL[c.Collections], checkPortableIDL[c.Unions],
		checkPortableIDL[c.Derived], checkPortableIDL[c.Externals], checkPortableIDL[c.Optionals], checkPortableIDL[c.Newer],
		checkPortableIDL[c.Looser], checkPortableIDL[c.Hashed], checkPortableIDL[c.Inherited], checkPortableIDL[c.Listed],
		checkPortableIDL[c.Tree], checkPortableIDL[c.Sum_Event],
	} {
		t.Run("", check)
	}
}
