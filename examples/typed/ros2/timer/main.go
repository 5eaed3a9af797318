// Timer logs once for each second of its node's clock, until it is interrupted. To read its log, and to
// make it follow /clock:
//
//	ros2 topic echo /rosout
//	ros2 param set /timer use_sim_time true
package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/ddsbus/ddsbus/wrapper"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	node, err := wrapper.NewNode("timer", wrapper.WithRos2(), wrapper.WithRos2Args(os.Args))
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	logger, clock := node.Ros2Logger(), node.Clock()
	logger.Debug("started", "node", node.Ros2FullName())
	ticker := clock.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case now := <-ticker.C:
			logger.Info("tick", "simulated", clock.IsSimulated(), "seconds", now.Unix())
		case <-ctx.Done():
			logger.Warn("interrupted")
			return
		}
	}
}
