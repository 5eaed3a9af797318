package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"golang.org/x/mod/module"

	"github.com/ddsbus/ddsbus/internal/gengo"
	"github.com/ddsbus/ddsbus/internal/outdir"
	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
	"github.com/ddsbus/ddsbus/internal/schema/load"
)

type genOptions struct {
	output     string
	include    []string
	emit       string
	importPath string
	flat       bool
	services   []string

	fromTopics, fromServices, fromActions, typeHashes []string
	fetch                                             typeFetcher
}

func newGenCommand() *cobra.Command {
	var opts genOptions
	cmd := &cobra.Command{
		Use:   "gen -o DIR [-I PATH]... [FILE_OR_FOLDER...]",
		Short: "Generate Go types from .idl, .msg, .srv and .action files",
		Long: `Generate Go types, with their CDR code, from OMG IDL and ROS 2 interface files.

Each ROS 2 package and each IDL module becomes a Go package below DIR. What the
files depend on is sought beside them, in each -I folder and in
AMENT_PREFIX_PATH, and is generated too. If anything fails, DIR is left as it was.

With --from-topic, --from-service or --from-action the types come from running
programs instead: ddsbus ones or, with --ros2, ROS 2 nodes from Iron on.`,
		Example: `  ddsbus gen -o msgs interfaces/robot_msgs
  ddsbus gen -o msgs /opt/ros/jazzy/share/sensor_msgs/msg/Imu.msg
  ddsbus gen -o msgs -I third_party/idl telemetry.idl
  ddsbus gen -o msgs --ros2 --from-topic /imu --from-service /reset
  ddsbus gen --emit idl -o idl interfaces/robot_msgs/srv/Dock.srv`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := opts.check(paths); err != nil {
				return usageError(cmd, err)
			}
			return opts.run(paths, cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&opts.output, "output", "o", "", "write below the folder `DIR`")
	flags.StringArrayVarP(&opts.include, "include", "I", nil, "seek dependencies in the folder `PATH`; may be repeated")
	flags.StringVar(&opts.emit, "emit", "go", "write `LANGUAGE`: go, or idl for C and C++ peers")
	flags.BoolVar(&opts.flat, "flat", false, "put every type in DIR's own package")
	flags.StringVar(&opts.importPath, "import-path", "", "import `PATH` of DIR (default: from the enclosing go.mod)")
	flags.StringArrayVar(&opts.services, "service", nil, "with --emit idl, also give the struct `NAME` the service header; may be repeated")
	flags.StringArrayVar(&opts.fromTopics, "from-topic", nil, "generate the type of the running topic `NAME`; may be repeated")
	flags.StringArrayVar(&opts.fromServices, "from-service", nil, "generate the types of the running service `NAME`; may be repeated")
	flags.StringArrayVar(&opts.fromActions, "from-action", nil, "generate the types of the running action `NAME`; may be repeated")
	flags.StringArrayVar(&opts.typeHashes, "type-hash", nil, "ask for a ROS 2 service or action by the `HASH` RIHS01_...; may be repeated")
	opts.fetch = newTypeFetcher(cmd)
	cobra.CheckErr(errors.Join(
		cmd.MarkFlagDirname("output"),
		cmd.MarkFlagDirname("include"),
		cmd.RegisterFlagCompletionFunc("emit", cobra.FixedCompletions([]string{"go", "idl"}, cobra.ShellCompDirectiveNoFileComp)),
	))
	return cmd
}

func (o *genOptions) check(paths []string) error {
	isFetching := len(o.fromTopics)+len(o.fromServices)+len(o.fromActions) > 0
	switch {
	case len(paths) == 0 && !isFetching:
		return errors.New("name at least one file or folder to generate")
	case isFetching && len(paths)+len(o.include) > 0:
		return errors.New("--from-topic, --from-service and --from-action read no files; generate those in another run")
	case len(o.typeHashes) > 0 && !isFetching:
		return errors.New("--type-hash needs --from-service or --from-action")
	case o.output == "":
		return errors.New("name the output folder with -o")
	case o.emit != "go" && o.emit != "idl":
		return fmt.Errorf("--emit is %q, and must be go or idl", o.emit)
	case o.emit == "go" && len(o.services) > 0:
		return errors.New("--service needs --emit idl; Go endpoints add the header themselves")
	case o.emit == "idl" && (o.flat || o.importPath != ""):
		return errors.New("--flat and --import-path apply only to Go output")
	case o.importPath != "":
		if err := module.CheckImportPath(o.importPath); err != nil {
			return fmt.Errorf("--import-path: %w", err)
		}
	}
	return nil
}

func (o *genOptions) loadSet(paths []string) (*schema.Set, error) {
	if len(paths) > 0 {
		return load.Files(paths, load.Options{Include: o.include})
	}
	roots, err := o.fetch(o.fromTopics, o.fromServices, o.fromActions, o.typeHashes)
	if err != nil {
		return nil, err
	}
	return assembleFetched(roots)
}

func (o *genOptions) run(paths []string, stderr io.Writer) error {
	set, err := o.loadSet(paths)
	if err != nil {
		return err
	}
	for _, warning := range set.Warnings {
		fmt.Fprintln(stderr, quote.Lines(warning.Error()))
	}
	emit := o.emitGo
	if o.emit == "idl" {
		emit = o.emitIDL
	}
	files, err := emit(set)
	if err != nil {
		return err
	}
	return outdir.Write(o.output, files)
}

func (o *genOptions) emitGo(set *schema.Set) ([]outdir.File, error) {
	pkg, err := outdir.FindPackage(o.output)
	if err != nil {
		return nil, err
	}
	if o.importPath != "" {
		pkg.ImportPath = o.importPath
	}
	files, err := gengo.Generate(set, gengo.Options{ImportPath: pkg.ImportPath, Package: pkg.Name, Flat: o.flat})
	if errors.Is(err, gengo.ErrNoImportPath) {
		err = fmt.Errorf("%w: no go.mod encloses %s; run \"go mod init\", or give --import-path", err, o.output)
	}
	return files, err
}

func (o *genOptions) emitIDL(set *schema.Set) ([]outdir.File, error) {
	outputs, err := idl.Emit(set, idl.EmitOptions{Services: o.services})
	files := make([]outdir.File, len(outputs))
	for i, output := range outputs {
		files[i] = outdir.File(output)
	}
	return files, err
}
