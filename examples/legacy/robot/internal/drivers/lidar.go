package drivers

import (
	"fmt"
	"math"

	"github.com/vmihailenco/msgpack/v5"

	dc "github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/msgs"
	"github.com/ddsbus/ddsbus/examples/legacy/robot/internal/topics"
)

// A Lidar measures the distance to each rack.
type Lidar struct {
	world msgs.Map
	out   dc.IPubApi
}

func NewLidar(world msgs.Map) (*Lidar, error) {
	out := dc.Create[dc.IPubApi]("lidar")
	out.EnableLockFree()
	out.SetHighWaterMark(1000)
	if !out.Connect(topics.Scan) {
		return nil, fmt.Errorf("%s: cannot connect", out.ServerName())
	}
	return &Lidar{world: world, out: out}, nil
}

func (l *Lidar) sweep(tick int, from msgs.Point) bool {
	scan := &msgs.Scan{Tick: tick}
	for y, row := range l.world.Rows {
		for x, square := range row {
			if square == '#' {
				scan.Ranges = append(scan.Ranges, float32(math.Hypot(float64(x)-from.X, float64(y)-from.Y)))
			}
		}
	}
	return publishScan(l.out, scan)
}

func publishScan(pub dc.IPubApi, scan *msgs.Scan) bool {
	buf, err := msgpack.Marshal(scan)
	if err != nil {
		return false
	}
	return pub.PubMsg(topics.Scan, dc.STRING(buf))
}
