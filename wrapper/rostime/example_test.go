package rostime_test

import (
	"fmt"
	"time"

	"github.com/ddsbus/ddsbus/wrapper/rostime"
)

// A test can drive code that takes a Clock, with no node.
func ExampleSource() {
	source := rostime.NewSource()
	defer source.Close()
	source.SetSimulated(true)
	source.SetTime(time.Unix(100, 0))

	timer := source.Clock().NewTimer(time.Minute)
	source.SetTime(time.Unix(160, 0))
	fmt.Println((<-timer.C).Unix())
	// Output: 160
}
