// Package msgs holds the robot's message types. Distances are in metres, and a tick is a second.
package msgs

type Point struct{ X, Y float64 }

// A Map has a character for each square metre. A '#' is a rack.
type Map struct{ Rows []string }

// Free reports whether the robot can stand on the square that holds p.
func (m Map) Free(p Point) bool {
	x, y := int(p.X), int(p.Y)
	return p.X >= 0 && p.Y >= 0 && y < len(m.Rows) && x < len(m.Rows[y]) && m.Rows[y][x] != '#'
}

type Imu struct {
	Tick    int     `msgpack:"tick"`
	Heading float64 `msgpack:"heading"` // degrees
}

type Odometry struct {
	Tick  int   `msgpack:"tick"`
	Moved Point `msgpack:"moved"`
}

type Scan struct {
	Tick   int
	Ranges []float32 // to each rack
}

type Battery struct {
	Tick    int `json:"tick"`
	Percent int `json:"percent"`
}

type Pose struct {
	Point
	Tick    int
	Heading float64
}

type Twist struct {
	Tick      int
	Direction Point // of length 1
	Speed     float64
}

type Ack struct{ Text string }

type Goal struct {
	Name   string
	Target Point
}

type GoalResult struct {
	Reached bool
	Tick    int
	Reason  string `msgpack:",omitempty"`
}

type PlanRequest struct{ From, To Point }

type Plan struct{ Waypoints []Point }
