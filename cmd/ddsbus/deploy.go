package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/deploy"
)

func newCrossCommand() *cobra.Command {
	var (
		architectureName string
		extraPackages    []string
	)
	cmd := &cobra.Command{
		Use:   "cross [flags] COMMAND...",
		Short: "Run a build for another architecture",
		Long: `Run COMMAND with the variables that make go, CMake and pkg-config build for another
architecture. The first run downloads that architecture's Cyclone DDS from this
system's Debian or Ubuntu release to your cache directory. It needs the cross
compiler, and neither needs root nor changes the system's packages.`,
		Example: `  ddsbus cross go build -o robot .
  ddsbus cross go test -exec qemu-aarch64 ./...
  ddsbus cross --package libzmq3-dev go build ./gateway`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usageError(cmd, errors.New("name the command to run, such as: go build"))
			}
			architecture, err := deploy.ParseArchitecture(architectureName)
			if err != nil {
				return usageError(cmd, err)
			}
			program, err := exec.LookPath(args[0])
			if err != nil {
				return err
			}
			variables, err := deploy.PrepareCrossBuild(architecture, extraPackages, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			// Environ keeps the last value of each variable.
			environment := (&exec.Cmd{Env: slices.Concat(os.Environ(), variables)}).Environ()
			return fmt.Errorf("run %s: %w", program, syscall.Exec(program, args, environment))
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&architectureName, "arch", "arm64", "the target architecture: arm64 or amd64")
	cmd.Flags().StringSliceVar(&extraPackages, "package", nil, "another Debian `package` that the build needs; may be repeated")
	return cmd
}

func newBundleCommand() *cobra.Command {
	var outputDirectory string
	cmd := &cobra.Command{
		Use:   "bundle -o DIR PROGRAM...",
		Short: "Copy programs with the libraries that they need",
		Long: `Copy the programs to DIR/bin, and the shared libraries that they need to DIR/lib,
with Cyclone's security plugins. DIR then runs on a machine that has only glibc,
wherever it is put. It takes programs in Go or C++, native or from "ddsbus cross".`,
		Example: `  ddsbus bundle -o robot-bundle robot && scp -r robot-bundle robot1:`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if outputDirectory == "" || len(args) == 0 {
				return usageError(cmd, errors.New("name the output directory with -o, and at least one program"))
			}
			summary, err := deploy.WriteBundle(outputDirectory, args)
			if err != nil {
				return err
			}
			requirement := "Linux on " + summary.Architecture
			if summary.GlibcVersion != "" {
				requirement += " with glibc " + summary.GlibcVersion + " or later"
			}
			fmt.Fprintf(cmd.OutOrStdout(), "bundled %d libraries in %s, which needs %s\n", len(summary.Libraries), outputDirectory, requirement)
			return nil
		},
	}
	cmd.Flags().StringVarP(&outputDirectory, "output", "o", "", "the `directory` to write")
	return cmd
}
