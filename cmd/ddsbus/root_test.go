package main

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAMistypedCommandIsAnErrorWithASuggestion(t *testing.T) {
	execute := func(line string) error {
		root := newRootCommand()
		root.SetArgs(strings.Fields(line))
		root.SetOut(io.Discard)
		return root.Execute()
	}
	for line, meant := range map[string]string{"kesy": "keys", "help kesy": "keys", "completion fissh": "fish", "help completion bsh": "bash"} {
		assert.ErrorContains(t, execute(line), `did you mean "`+meant+`"?`, line)
	}
	for _, line := range []string{"help", "help keys", "completion", "completion bash"} {
		assert.NoError(t, execute(line), line)
	}
}
