package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/status"
	"github.com/ddsbus/ddsbus/internal/wakeup"
)

// Shutdown is Stop after the queued work is complete, and waits for the last callback. If ctx ends
// first, the endpoint stops as with Stop, and the teardown continues in the background.
func (e *Endpoint) Shutdown(ctx context.Context) error {
	unflushedCount := e.unflushedCount.Load()
	var err error
	if s := e.session.Load(); s != nil {
		err = s.drain(ctx)
	}
	var last *session
	stopErr := runUntilDone(ctx, &e.mu, func() {
		var wasConnected bool
		if last, wasConnected = e.beginStop(); wasConnected {
			go last.finish()
		}
	})
	if err = cmp.Or(err, stopErr); err == nil && last != nil {
		err = wakeup.WaitContext(ctx, last.done)
	}
	if err == nil && e.unflushedCount.Load() != unflushedCount {
		err = status.Errorf(status.Timeout, "a peer did not acknowledge all that was sent to it")
	}
	return status.Wrap("shut down", e.name, err)
}

// drain completes the session's outgoing work, and then runs the callbacks that are queued. It
// leaves the session stopped, so that no later callback starts and is then interrupted.
func (s *session) drain(ctx context.Context) error {
	if err := s.drainOutgoing(ctx); err != nil && !s.isDrained.Load() {
		return err
	}
	s.consumer.Post(func() {
		s.waitForHandlers()
		s.isDrained.Store(!s.stopped.Load())
		s.markStopped()
	})
	if err := wakeup.WaitContext(ctx, s.stopping); err != nil || s.isDrained.Load() {
		return err
	}
	return status.Errorf(status.NotConnected, "the endpoint was stopped before its queue was empty")
}

// reportFlush logs a flush at Stop that gave up on a receiver, and counts it for Shutdown.
func (s *session) reportFlush(isFlushed bool) {
	if !isFlushed {
		s.unflushedCount.Add(1)
		s.logNow(problem.Unflushed, "", "")
	}
}

// drainCalls refuses new calls, and waits until none is pending.
func (k *calling) drainCalls(ctx context.Context) error {
	k.mu.Lock()
	if k.drained == nil {
		if k.drained = make(chan struct{}); k.pending.len() == 0 {
			close(k.drained)
		}
	}
	drained := k.drained
	k.mu.Unlock()
	return wakeup.WaitContext(ctx, drained)
}

// drainOutgoing completes the outgoing work of each child.
func (c *children) drainOutgoing(ctx context.Context) error {
	for _, child := range c.list() {
		if s := child.session.Load(); s != nil {
			if err := s.drainOutgoing(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// waitForHandlers takes every slot of a concurrent server, unless the server stops first.
func (v *serving) waitForHandlers() {
	for range cap(v.slots) {
		select {
		case v.slots <- struct{}{}:
		case <-v.stopping:
			return
		}
	}
}

// Shutdown shuts down the node's endpoints and closes it. Receivers go first and publishers last,
// because handlers may make calls and publish.
func (n *Node) Shutdown(ctx context.Context) error {
	var errs []error
	if err := runUntilDone(ctx, &n.mu, func() { n.Endpoints() }); err != nil {
		go n.Close()
		return fmt.Errorf("shut down node: %w", err)
	}
	for _, roles := range [][]discovery.Role{{discovery.RoleSubscriber, discovery.RoleServer}, {discovery.RoleClient}, {discovery.RolePublisher}} {
		errs = append(errs, shutDownAll(ctx, n.Endpoints(), roles))
	}
	n.closed.Store(true)
	closeErr := status.Wrap("shut down node", n.Name(), wakeup.WaitContext(ctx, runInBackground(n.Close)))
	return cmp.Or(errors.Join(errs...), closeErr)
}

// shutDownAll concurrently shuts down the endpoints that have one of roles, unless they are built in. They may
// be repeated.
func shutDownAll(ctx context.Context, endpoints []*Endpoint, roles []discovery.Role) error {
	var running sync.WaitGroup
	errs, isStarted := make([]error, len(endpoints)), map[*Endpoint]bool{}
	for i, e := range endpoints {
		if slices.Contains(roles, e.role) && !isStarted[e] && !e.isBuiltin {
			isStarted[e] = true
			running.Go(func() { errs[i] = e.Shutdown(ctx) })
		}
	}
	running.Wait()
	return errors.Join(errs...)
}
