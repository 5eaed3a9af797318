package main

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"time"
)

// This file has a robot's mix of traffic. Its processes form a ring, in which each subscribes to the topics of
// the one before it.

const (
	robotProcessCount = 20
	smallSize         = 64
)

type robotTopic struct {
	name      string
	publisher int // the index of its process
	size, hz  int
}

// listRobotTopics returns 100 small topics, and those of two cameras and a lidar. The rates leave two slow
// cores some idle time, without which every stack would take all of both.
func listRobotTopics() (topics []robotTopic) {
	add := func(publisher, size, hz int) {
		topics = append(topics, robotTopic{fmt.Sprintf("robot/t%03d", len(topics)), publisher, size, hz})
	}
	for publisher := range robotProcessCount {
		fastest := []int{20, 20, 50, 100}[publisher%4]
		if publisher == robotProcessCount-1 {
			fastest = 1000
		}
		for _, hz := range []int{10, 10, 10, 10, fastest} {
			add(publisher, smallSize, hz)
		}
	}
	add(0, frameSize, 30)
	add(5, frameSize, 30)
	add(10, 2*mib, 10)
	return topics
}

// playRobotProcess reports on each round with a tally for each of its topics: those that it publishes, and
// those that it subscribes to.
func playRobotProcess(j job) {
	var (
		stacks     = map[int]stack{} // by the size of their messages
		publishers = map[robotTopic]publisher{}
		received   = map[string]<-chan tally{}
	)
	for _, topic := range listRobotTopics() {
		isPublisher, isSubscriber := topic.publisher == j.Index, (topic.publisher+1)%robotProcessCount == j.Index
		sized := j.forTopic(topic)
		if stacks[topic.size] == nil && (isPublisher || isSubscriber) {
			stacks[topic.size] = newStack(sized)
		}
		if isPublisher {
			publishers[topic] = stacks[topic.size].publish(topic.name, 1)
		} else if isSubscriber {
			received[topic.name] = count(sized, stacks[topic.size], topic.name)
		}
	}
	for _, p := range publishers {
		p.await()
	}
	emit(tally{})
	for d := range requests() {
		var (
			result  = tally{Topics: map[string]*tally{}}
			running sync.WaitGroup
		)
		for topic, p := range publishers {
			t := new(tally)
			result.Topics[topic.name] = t
			running.Go(func() {
				time.Sleep(rand.N(time.Second / time.Duration(topic.hz))) // so that the topics are not in phase
				t.Start = now()
				sendRound(j.forTopic(topic), p, t, func() bool { return t.Count == 0 || time.Duration(now()-t.Start) < d })
			})
		}
		running.Wait()
		for name, rounds := range received {
			result.Topics[name] = new(<-rounds)
		}
		emit(result)
	}
}

func (j job) forTopic(topic robotTopic) job {
	j.Size, j.Hz = topic.size, topic.hz
	return j
}

// measureRobot returns the CPU time of all processes, and the latencies of the small messages.
func measureRobot(c *crew) (figures, error) {
	for index := range robotProcessCount {
		c.start(job{Role: "robot", Index: index})
	}
	for _, w := range c.workers {
		w.next() // it is ready
	}
	return repeatRounds(c, func(d time.Duration) (figures, error) {
		cpu, start := c.cpuTime(), time.Now()
		for _, w := range c.workers {
			w.tell(d)
		}
		var reports []tally
		for _, w := range c.workers {
			reports = append(reports, w.next())
		}
		result := figures{cpuShare: 100 * (c.cpuTime() - cpu).Seconds() / time.Since(start).Seconds()}
		if err := c.err(); err != nil {
			return nil, err
		}
		var latencies []int64
		for _, topic := range listRobotTopics() {
			sent, received := reports[topic.publisher].Topics[topic.name], reports[(topic.publisher+1)%robotProcessCount].Topics[topic.name]
			ofTopic, err := listLatencies(*sent, *received)
			if err != nil {
				return nil, err
			}
			if topic.size == smallSize {
				latencies = append(latencies, ofTopic...)
			}
		}
		result.addLatencies(latencies)
		return result, nil
	})
}
