// Package params serves the robot's settings. A request is a name, and a reply is JSON.
package params

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/ddsbus/ddsbus/compat/datacenter"
)

const (
	service    = "params/get"
	serverName = "param_server"
)

type Value struct {
	Number float64 `json:"number"`
	Unit   string  `json:"unit,omitempty"`
}

type store map[string]Value

func (s store) OnRequest(name datacenter.STRING, ctx *datacenter.RequestContext) {
	value, found := s[name]
	if !found {
		return // the caller times out
	}
	text, _ := json.Marshal(value)
	datacenter.Get[datacenter.IServiceServerApi](serverName).RepMsg(string(text), ctx)
}

func Serve(values map[string]Value) error {
	server := datacenter.Create[datacenter.IServiceServerApi](serverName, store(values))
	if !server.Connect(service) {
		return errors.New("params: cannot serve")
	}
	return nil
}

func Get(name string) (Value, error) {
	client := datacenter.MBApiFactory.CreateServiceClientApi("param_client_"+name, nil)
	defer client.Release()

	var (
		text  datacenter.STRING
		value Value
	)
	if !client.Connect(service) || !client.ReqMsgSync(name, &text, 2000) {
		return value, fmt.Errorf("params: no value for %q", name)
	}
	err := json.Unmarshal([]byte(text), &value)
	return value, err
}
