package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
)

func TestFetchedTypesThatCannotBeGeneratedAreRefused(t *testing.T) {
	const message = "module p { module msg { @topic @ros2 @final struct M { "
	for expected, schemas := range map[string][]string{
		"is not an identifier":          {"@topic struct M { long \"a`; func init() {}\"; };"},
		"has two different definitions": {message + "long a; }; }; };", message + "long b; }; }; };"},
		"is not a ROS 2 type":           {"enum E { A };" + message + "::E a; }; }; };"},
	} {
		var roots []schema.Type
		for _, text := range schemas {
			root, err := idl.ParseDescription(text)
			require.NoError(t, err)
			roots = append(roots, root)
		}
		_, err := assembleFetched(roots)
		assert.ErrorContains(t, err, expected)
	}
}
