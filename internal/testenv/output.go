package testenv

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"time"
)

var errOutputEnded = errors.New("the process ended")

// output collects what a process prints, so that the process never blocks on a full pipe.
type output struct {
	mu      sync.Mutex
	text    []byte
	read    int // how much of text nextLine has returned
	ended   bool
	changed chan struct{} // holds a token once there is news
}

func newOutput() *output { return &output{changed: make(chan struct{}, 1)} }

func (o *output) Write(p []byte) (int, error) {
	o.update(func() { o.text = append(o.text, p...) })
	return len(p), nil
}

func (o *output) end() { o.update(func() { o.ended = true }) }

func (o *output) update(change func()) {
	o.mu.Lock()
	change()
	o.mu.Unlock()
	select {
	case o.changed <- struct{}{}:
	default:
	}
}

// await calls ready, with the lock held, until it returns true.
func (o *output) await(timeout time.Duration, ready func() bool) error {
	expired := time.After(timeout)
	for {
		o.mu.Lock()
		ok, ended := ready(), o.ended
		o.mu.Unlock()
		if ok {
			return nil
		}
		if ended {
			return errOutputEnded
		}
		select {
		case <-o.changed:
		case <-expired:
			return fmt.Errorf("nothing after %v", timeout)
		}
	}
}

// nextLine consumes a line, if a whole one is there. The caller holds the lock.
func (o *output) nextLine() (string, bool) {
	line, rest, whole := bytes.Cut(o.text[o.read:], []byte("\n"))
	if !whole && (!o.ended || len(line) == 0) {
		return "", false
	}
	o.read = len(o.text) - len(rest)
	return string(line), true
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return string(o.text)
}

// abridged returns the start and end of the output, for a failure message.
func (o *output) abridged() string {
	const keep = 4 << 10
	text := o.String()
	if len(text) > 2*keep {
		return text[:keep] + "\n[...]\n" + text[len(text)-keep:]
	}
	return text
}
