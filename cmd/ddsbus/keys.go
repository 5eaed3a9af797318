package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/ddsbus/ddsbus/internal/keystore"
	"github.com/ddsbus/ddsbus/internal/keystore/authority"
)

func newKeysCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "keys DIR [ENCLAVE]...",
		Short: "Make a keystore for DDS Security, or add identities to one",
		Long: `Make a keystore in DIR, in SROS2's layout, or add to the one that is there.

Each ENCLAVE is an identity, such as /robot1, that may use every topic. With none,
the identity is /, which programs use by default. No file is ever replaced.

Programs use the keystore when DDSBUS_KEYSTORE names it, and DDSBUS_ENCLAVE picks
their identity. They need only their folder below DIR/enclaves. Keep DIR/private
off the robots: whoever has it can make identities.`,
		Example: `  ddsbus keys ~/keys
  ddsbus keys ~/keys /robot1 /robot2 /console`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || args[0] == "" {
				return usageError(cmd, errors.New("name the keystore's folder"))
			}
			return makeKeys(cmd.OutOrStdout(), args[0], args[1:])
		},
	}
}

func makeKeys(out io.Writer, dir string, enclaves []string) (err error) {
	if len(enclaves) == 0 {
		enclaves = []string{keystore.RootEnclave}
	}
	for i := range enclaves {
		if enclaves[i], err = keystore.EnclaveName(enclaves[i]); err != nil {
			return err
		}
	}
	store, err := authority.Open(dir)
	if err != nil {
		return err
	}
	for _, name := range enclaves {
		added, err := store.AddEnclave(name)
		if err != nil {
			return err
		}
		outcome := "kept"
		if added {
			outcome = "created"
		}
		fmt.Fprintf(out, "%s enclave %s in %s\n", outcome, name, dir)
	}
	return nil
}
