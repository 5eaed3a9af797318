package main

import "github.com/ddsbus/ddsbus/wrapper"

// A borrowedStack is the native wire with a subscriber that borrows each message. Its publisher either copies
// the message in, or takes a loan and writes only the number there, as a device would write the rest.
type borrowedStack struct {
	*typedStack[blobMessage]
	job
}

func newBorrowedStack(j job) stack { return borrowedStack{newBlobStack(j), j} }

func (s borrowedStack) publish(topic string, subscribers int) publisher {
	p, result := s.connect(topic, subscribers)
	if s.Stack == typedLoaned {
		result.send = func(n int) {
			loan, err := p.Loan(s.Size)
			must(err)
			loan.Msg.Data[0], loan.Msg.Data[s.Size-1] = byte(n), byte(n)
			must(loan.Publish())
		}
	}
	return result
}

func (s borrowedStack) subscribe(topic string, handle func(int)) {
	_, err := wrapper.NewBorrowingSubscriber(s.node, topic, func(m *blobMessage, _ wrapper.MessageInfo) { handle(s.number(*m)) }, s.options...)
	must(err)
}
