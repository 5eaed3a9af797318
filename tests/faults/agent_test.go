package faults

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

// An order is a line that a test sends to an agent, which is a process with endpoints.
type order struct {
	Do    string
	Spec  spec          `json:",omitzero"`
	ID    int           `json:",omitzero"` // of the endpoint
	Count int           `json:",omitzero"`
	Size  int           `json:",omitzero"`
	Time  time.Duration `json:",omitzero"` // between notes, or for a call
}

// A report answers an order.
type report struct {
	Err     string
	ID      int
	Reply   string // who answered a call
	Sent    uint64
	Matched int
	tally
	Stats wrapper.Stats `json:",omitzero"`
	Usage usage         `json:",omitzero"`
}

// A tally is what an endpoint has received.
type tally struct {
	From     map[string]uint64 // how many notes
	Last     map[string]uint64 // the newest note's number
	Bytes    int
	Repeated int // or out of order
	Corrupt  int
}

// A post is an endpoint in an agent.
type post struct {
	*endpoint
	label   string
	sent    atomic.Uint64
	halt    atomic.Bool
	sending sync.WaitGroup
	sendErr error

	mu sync.Mutex
	tally
}

func (p *post) receive(n Note) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n.Seq <= p.Last[n.From] {
		p.Repeated++
	}
	if !bytes.Equal(n.Body, bodyOf(len(n.Body))) {
		p.Corrupt++
	}
	p.From[n.From]++
	p.Last[n.From] = n.Seq
	p.Bytes += len(n.Body)
}

// send publishes numbered notes. It tries again when keep-all has no room, as a program would.
func (p *post) send(o order) error {
	body := bodyOf(o.Size)
	for end := p.sent.Load() + uint64(o.Count); p.sent.Load() < end && !p.halt.Load(); time.Sleep(o.Time) {
		err := p.publish(Note{From: p.label, Seq: p.sent.Load() + 1, Body: body})
		if err == nil {
			p.sent.Add(1)
		} else if !errors.Is(err, wrapper.Timeout) {
			return err
		}
	}
	return nil
}

func (p *post) obey(o order, r *report) (err error) {
	switch o.Do {
	case "send":
		err = p.send(o)
	case "stream":
		p.sending.Go(func() { p.sendErr = p.send(o) })
	case "halt":
		p.halt.Store(true)
		p.sending.Wait()
		p.halt.Store(false)
		err = p.sendErr
	case "call":
		var reply Note
		request := Note{From: p.label, Seq: p.sent.Add(1), Body: bodyOf(o.Size)}
		if reply, err = p.call(request, o.Time); err == nil && (reply.Seq != request.Seq || !bytes.Equal(reply.Body, request.Body)) {
			err = errors.New("the reply is not this request's")
		}
		r.Reply = reply.From
	case "release":
		p.release()
	}
	r.Sent, r.Matched, r.Stats = p.sent.Load(), int(p.matched.Load()), p.stats()
	p.mu.Lock()
	defer p.mu.Unlock()
	r.tally = p.tally
	r.From, r.Last = maps.Clone(p.From), maps.Clone(p.Last)
	return err
}

func runAgent([]string) error {
	var posts []*post
	for line := range testenv.Input() {
		var (
			o order
			r report
		)
		err := json.Unmarshal([]byte(line), &o)
		switch {
		case err != nil:
		case o.Do == "connect":
			p := &post{label: o.Spec.Label, From: map[string]uint64{}, Last: map[string]uint64{}}
			p.endpoint, err = connect(o.Spec, p.receive)
			r.ID, posts = len(posts), append(posts, p)
		case o.Do == "openDescriptors":
			err = openDescriptors(o.Count)
		case o.Do == "limitDescriptors":
			err = limitDescriptors(o.Count)
		case o.Do == "setUser":
			err = syscall.Setuid(o.ID)
		case o.Do == "usage":
			r.Usage, err = measureUsage()
		default:
			err = posts[o.ID].obey(o, &r)
		}
		if err != nil {
			r.Err = err.Error()
		}
		if err := json.NewEncoder(os.Stdout).Encode(r); err != nil {
			return err
		}
	}
	wrapper.Clear()
	return nil
}
