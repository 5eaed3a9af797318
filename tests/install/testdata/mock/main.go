// Mock stands for a unit test of code that names both APIs. It also prints why it cannot join a bus.
package main

import (
	"fmt"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/wrapper"
)

var (
	_ *wrapper.Publisher[int]
	_ = wrapper.WithCodec(adapters.Msgpack())
)

type mockPublisher struct {
	datacenter.IPubApi
	messageCount int
}

func (m *mockPublisher) PubMsg(string, datacenter.STRING) bool {
	m.messageCount++
	return true
}

func main() {
	mock := &mockPublisher{}
	datacenter.IPubApi(mock).PubMsg("topic", "message")
	fmt.Println("the mock got", mock.messageCount, "message")

	pub := datacenter.MBApiFactory.CreatePubApi("real")
	fmt.Println(pub.Connect("label"), pub.LastError())
}
