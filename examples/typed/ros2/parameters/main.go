// Parameters is a node with parameters, which prints each change until it is interrupted. To try it:
//
//	go run ./examples/typed/ros2/parameters --ros-args -p max_speed:=1.5 &
//	ros2 param set /driver max_speed 0.25
//	ddsbus param dump /driver > driver.yaml
//	go run ./examples/typed/ros2/parameters --ros-args --params-file driver.yaml
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/parameter"
)

func checkMode(mode string) error {
	if mode != "manual" && mode != "auto" {
		return errors.New("the mode must be manual or auto")
	}
	return nil
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	node, err := wrapper.NewNode("driver", wrapper.WithRos2(), wrapper.WithRos2Args(os.Args))
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	maxSpeed, err := parameter.Declare(node, "max_speed", 0.5, parameter.WithRange(0, 2), parameter.WithDescription("In m/s"))
	if err != nil {
		log.Fatal(err)
	}
	mode, err := parameter.Declare(node, "mode", "manual", parameter.WithValidator(checkMode))
	if err != nil {
		log.Fatal(err)
	}
	port, err := parameter.Declare(node, "serial.port", "/dev/ttyUSB0", parameter.AsReadOnly())
	if err != nil {
		log.Fatal(err)
	}

	maxSpeed.OnChange(func(speed float64) { fmt.Println("max_speed is now", speed) })
	mode.OnChange(func(mode string) { fmt.Println("mode is now", mode) })
	fmt.Printf("driving on %s in %s mode, at up to %g m/s\n", port.Get(), mode.Get(), maxSpeed.Get())
	<-ctx.Done()
}
