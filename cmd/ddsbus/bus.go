//go:build cgo

package main

import (
	"github.com/spf13/cobra"

	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli"
)

func newTypeFetcher(cmd *cobra.Command) typeFetcher { return cli.NewTypeFetcher(cmd) }

func busCommands() []*cobra.Command { return cli.Commands() }
