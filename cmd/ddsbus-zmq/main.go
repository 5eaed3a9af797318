//go:build cgo

// Ddsbus-zmq joins programs that are still on ZeroMQ to the legacy wire. See docs/gateway.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/ddsbus/ddsbus/adapters/zmq"
	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/internal/version"
	"github.com/ddsbus/ddsbus/wrapper"
)

const commandName = "ddsbus-zmq"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once
	root := &cobra.Command{
		Use:           commandName,
		Short:         "A gateway between ZeroMQ programs and ddsbus",
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(addUsageHint)
	root.AddCommand(newRunCommand(), newCheckCommand(), newInspectCommand())
	if err := root.ExecuteContext(ctx); err != nil {
		message := err.Error()
		if _, ok := errors.AsType[*zmq.FileError](err); !ok { // editors follow a leading FILE:LINE
			message = commandName + ": " + message
		}
		fmt.Fprintln(os.Stderr, quote.Lines(message))
		os.Exit(1)
	}
}

func addUsageHint(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nRun '%s --help' for usage", err, cmd.CommandPath())
}

func requireOneArgument(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return addUsageHint(cmd, fmt.Errorf("expected %q, but got %d arguments", cmd.Use, len(args)))
	}
	return nil
}

func newRunCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "run FILE",
		Short: "Forward the topics and services that a route file names",
		Long: `Forward the topics and services that a route file names, until SIGINT or SIGTERM.

socket is the gateway's own end, and each route has either bind or connect:

  framing: multipart # or prefix, or payload; a route may override it
  routes:
    - {socket: sub, connect: "tcp://127.0.0.1:5555", topics: ["robot/"]} # from a ZeroMQ publisher
    - {socket: pub, bind: "tcp://127.0.0.1:5556", topics: ["robot/"]}    # to ZeroMQ subscribers
    - {socket: req, connect: "ipc:///run/planner", service: plan}        # to a ZeroMQ server
    - {socket: rep, bind: "ipc:///run/map", service: map}                # from ZeroMQ clients

It joins the bus as any ddsbus program does, under DDSBUS_DOMAIN, DDSBUS_NETWORK and the like.`,
		Args: requireOneArgument,
		RunE: func(cmd *cobra.Command, args []string) error { return runGateway(cmd.Context(), args[0]) },
	}
}

func runGateway(ctx context.Context, path string) error {
	routes, err := zmq.LoadRoutes(path)
	if err != nil {
		return err
	}
	node, err := wrapper.NewNode(commandName)
	if err != nil {
		return err
	}
	defer node.Close()
	gateway, err := zmq.Start(node, routes...)
	if err != nil {
		return err
	}
	slog.Info("ddsbus: the gateway is running", "routes", len(routes))
	defer context.AfterFunc(ctx, gateway.Stop)()
	<-gateway.Done()
	for i, stats := range gateway.Stats() {
		fmt.Printf("%s: %d forwarded, %d dropped, %d malformed\n", routes[i].Name(), stats.Forwarded, stats.Dropped, stats.Malformed)
	}
	return gateway.Err()
}

func newCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check FILE",
		Short: "Print a route file as the gateway reads it, without opening a socket",
		Args:  requireOneArgument,
		RunE: func(_ *cobra.Command, args []string) error {
			routes, err := zmq.LoadRoutes(args[0])
			if err != nil {
				return err
			}
			fmt.Println("routes:")
			for _, route := range routes {
				fmt.Println("  -", route)
			}
			return nil
		},
	}
}

func newInspectCommand() *cobra.Command {
	var options zmq.InspectOptions
	var duration time.Duration
	cmd := &cobra.Command{
		Use:   "inspect ENDPOINT",
		Short: "Print what a ZeroMQ publisher sends, and propose a route",
		Long: `Print what a ZeroMQ publisher sends, and propose a route. For a server, a client or
a subscriber it only proposes the route. The output is a route file.`,
		Example: "  ddsbus-zmq inspect tcp://127.0.0.1:5555 > routes.yaml",
		Args:    requireOneArgument,
		RunE: func(cmd *cobra.Command, args []string) error {
			if duration <= 0 {
				return addUsageHint(cmd, fmt.Errorf("--duration is %v, and must be positive", duration))
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), duration)
			defer cancel()
			return zmq.Inspect(ctx, os.Stdout, args[0], options)
		},
	}
	cmd.Flags().BoolVar(&options.Bind, "bind", false, "listen on ENDPOINT, for a publisher that connects")
	cmd.Flags().IntVarP(&options.MessageCount, "count", "n", 20, "stop after this many messages")
	cmd.Flags().DurationVar(&duration, "duration", 3*time.Second, "stop after this long")
	return cmd
}
