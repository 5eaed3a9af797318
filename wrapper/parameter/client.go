package parameter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/internal/rosparam"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/rcl"
)

// A Client reads and sets the parameters of one ROS 2 node. Its methods are safe to call from any goroutine.
//
// Each request waits for the node and its reply until ctx ends, or for five seconds if ctx has no deadline, and fails
// as [wrapper.Client.Request] does. If several nodes have the name, each gets every request, and the first reply counts.
type Client struct {
	nodeName      string
	list          *wrapper.Client[rcl.ListParameters_Request, rcl.ListParameters_Response]
	get           *wrapper.Client[rcl.GetParameters_Request, rcl.GetParameters_Response]
	describe      *wrapper.Client[rcl.DescribeParameters_Request, rcl.DescribeParameters_Response]
	set           *wrapper.Client[rcl.SetParameters_Request, rcl.SetParameters_Response]
	setAtomically *wrapper.Client[rcl.SetParametersAtomically_Request, rcl.SetParametersAtomically_Response]
	endpoints     []wrapper.Endpoint
}

// NewClient returns a client on node for the node called remoteName, which is relative to node's namespace unless
// it starts with a slash. Its endpoints are in ROS 2 mode. It does not wait for the remote node: requests do. The
// error is InvalidArgument for a bad name, and NotConnected if node is closed.
func NewClient(node *wrapper.Node, remoteName string) (*Client, error) {
	if remoteName == "" || remoteName == "/" {
		return nil, wrapInvalidArgument(errors.New("the remote node's name is empty"))
	}
	c := &Client{nodeName: remoteName}
	err := cmp.Or(
		c.connect(&c.list, node, rosparam.ListService),
		c.connect(&c.get, node, rosparam.GetService),
		c.connect(&c.describe, node, rosparam.DescribeService),
		c.connect(&c.set, node, rosparam.SetService),
		c.connect(&c.setAtomically, node, rosparam.SetAtomicallyService),
	)
	if err != nil {
		c.Stop()
		return nil, err
	}
	service, _ := node.ResolveRos2Service(remoteName + "/" + rosparam.GetService) // it has connected, so the name is valid
	c.nodeName = path.Dir(service)
	return c, nil
}

func (c *Client) connect[Req, Resp any](client **wrapper.Client[Req, Resp], node *wrapper.Node, service string) (err error) {
	if *client, err = wrapper.NewClient[Req, Resp](node, c.nodeName+"/"+service, wrapper.WithRos2Compat(true)); err == nil {
		c.endpoints = append(c.endpoints, *client)
	}
	return err
}

// Stop disconnects, and ends pending requests with NotConnected. It may be repeated. Closing the node does the same.
func (c *Client) Stop() {
	for _, endpoint := range c.endpoints {
		endpoint.Stop()
	}
}

// List returns the sorted names of the node's parameters. Given prefixes, it returns only the names that equal one,
// or start with one and a dot.
func (c *Client) List(ctx context.Context, prefixes ...string) ([]string, error) {
	reply, err := c.list.Request(ctx, rcl.ListParameters_Request{Prefixes: prefixes})
	slices.Sort(reply.Result.Names)
	return reply.Result.Names, err
}

// Get returns the value of one parameter. The error is InvalidArgument if its type is not T, and also ErrNotDeclared
// if it is not declared or not set.
func (c *Client) Get[T Value](ctx context.Context, name string) (result T, err error) {
	values, err := c.GetValues(ctx, name)
	if err != nil {
		return result, err
	}
	if values[name] == nil {
		return result, newParameterError(name, ErrNotDeclared)
	}
	if result, err = convertValue[T](values[name]); err != nil {
		return result, newParameterError(name, err)
	}
	return result, nil
}

// GetValues returns the values of parameters by name. One that is not declared or not set is nil.
func (c *Client) GetValues(ctx context.Context, names ...string) (map[string]any, error) {
	messages, err := requestEach(names, func(names []string) ([]rcl.ParameterValue, error) {
		reply, err := c.get.Request(ctx, rcl.GetParameters_Request{Names: names})
		return reply.Values, err
	})
	if err != nil {
		return nil, err
	}
	values := make(map[string]any, len(names))
	for i, name := range names {
		if values[name], err = rosparam.DecodeValue(messages[i]); err != nil {
			return nil, fmt.Errorf("%w: %w", wrapper.DecodeError, rosparam.WrapError(name, err))
		}
	}
	return values, nil
}

// Describe returns a descriptor for each name, in order. The error is ErrNotDeclared if the node has none for one.
func (c *Client) Describe(ctx context.Context, names ...string) ([]Descriptor, error) {
	messages, err := requestEach(names, func(names []string) ([]rcl.ParameterDescriptor, error) {
		reply, err := c.describe.Request(ctx, rcl.DescribeParameters_Request{Names: names})
		return reply.Descriptors, err
	})
	if err != nil {
		return nil, err
	}
	descriptors := make([]Descriptor, len(names))
	for i, m := range messages {
		if m.Name == "" && Type(m.Type) == NotSet {
			return nil, newParameterError(names[i], ErrNotDeclared)
		}
		m.Name = names[i] // some nodes leave it empty
		descriptors[i] = convertDescriptor(m)
	}
	return descriptors, nil
}

// requestEach returns a result for each name, which is zero if the node has none. A ROS 2 node answers with no
// results at all if one name is unknown, so the names are then asked for in halves.
func requestEach[Result any](names []string, request func(names []string) ([]Result, error)) ([]Result, error) {
	results, err := request(names)
	if err != nil || len(results) == len(names) {
		return results, err
	}
	if len(names) <= 1 {
		return make([]Result, len(names)), nil
	}
	first, err := requestEach(names[:len(names)/2], request)
	if err != nil {
		return nil, err
	}
	second, err := requestEach(names[len(names)/2:], request)
	return append(first, second...), err
}

// Set changes one parameter. value must be a [Value]. The error is ErrRejected if the node refuses.
func (c *Client) Set(ctx context.Context, name string, value any) error {
	parameters, err := listParameters(map[string]any{name: value})
	if err != nil {
		return err
	}
	reply, err := c.set.Request(ctx, rcl.SetParameters_Request{Parameters: rosparam.EncodeParameters(parameters)})
	if err != nil {
		return err
	}
	if len(reply.Results) != 1 {
		return fmt.Errorf("%w: %s answered one parameter with %d results", wrapper.DecodeError, c.nodeName, len(reply.Results))
	}
	return checkResult(reply.Results[0])
}

// SetAtomically changes several parameters, or none. Each value must be a [Value]. The error is ErrRejected if the
// node refuses.
func (c *Client) SetAtomically(ctx context.Context, values map[string]any) error {
	parameters, err := listParameters(values)
	if err != nil {
		return err
	}
	reply, err := c.setAtomically.Request(ctx, rcl.SetParametersAtomically_Request{Parameters: rosparam.EncodeParameters(parameters)})
	if err != nil {
		return err
	}
	return checkResult(reply.Result)
}

func checkResult(result rcl.SetParametersResult) error {
	if result.Successful {
		return nil
	}
	return wrapInvalidArgument(fmt.Errorf("%w: %s", ErrRejected, quote.Name(cmp.Or(result.Reason, "it gave no reason"))))
}

// Dump returns all of the node's parameters as a file for --params-file, which gives them the same values and types.
func (c *Client) Dump(ctx context.Context) ([]byte, error) {
	names, err := c.List(ctx)
	if err != nil {
		return nil, err
	}
	values, err := c.GetValues(ctx, names...)
	if err != nil {
		return nil, err
	}
	return formatFile(c.nodeName, values), nil
}
