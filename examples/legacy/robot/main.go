// Robot is a simulated warehouse robot whose parts talk through the legacy API, in the mixed
// styles of a codebase that many people have worked on. It is something to try migrate-lint on.
//
// The simulation takes a step only when a velocity command arrives, so each run prints the same:
//
//	drivers -> localization -> navigation -> safety -> drivers
package main

import (
	"fmt"
	"log"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/drivers"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/events"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/localization"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/monitor"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/msgs"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/navigation"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/params"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/safety"
)

var (
	warehouse = msgs.Map{Rows: []string{
		"......",
		".##...",
		"......",
		"......",
	}}
	dock    = msgs.Point{X: 0, Y: 0}
	shelves = []msgs.Goal{
		{Name: "shelf A", Target: msgs.Point{X: 5, Y: 2}},
		{Name: "shelf B", Target: msgs.Point{X: 2, Y: 1}},
		{Name: "shelf C", Target: msgs.Point{X: 1, Y: 3}},
	}
)

func main() {
	datacenter.MBApiFactory.SetNodeName("robot")
	defer datacenter.MBApiFactory.Clear()

	console, err := monitor.NewConsole()
	check(err)
	dashboard, err := monitor.NewDashboard()
	check(err)
	recorder, err := monitor.NewRecorder()
	check(err)
	check(events.Init())

	check(params.Serve(map[string]params.Value{
		"max_speed":  {Number: 1, Unit: "m/s"},
		"slow_speed": {Number: 0.5, Unit: "m/s"},
	}))
	check(navigation.PublishMap(warehouse))
	check(navigation.StartPlanner())
	check(localization.Start())
	check(safety.Start())
	navigator, err := navigation.NewNavigator()
	check(err)
	defer navigator.Close()

	check(drivers.InitBattery())
	lidar, err := drivers.NewLidar(warehouse)
	check(err)
	base, err := drivers.NewBase(dock, lidar)
	check(err)
	defer base.Close()

	check(setInitialPose(dock))
	base.PowerOn()
	check(runMission(append(shelves, msgs.Goal{Name: "the dock", Target: dock})))

	events.Shutdown()
	console.Wait()
	fmt.Println(dashboard.At(base.Tick()))
	fmt.Println(recorder.Summary(base.Tick() + 1))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
