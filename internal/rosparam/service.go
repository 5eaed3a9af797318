package rosparam

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/rcl"
)

// The parameter services, whose names follow the node's, and the topic of events.
const (
	DescribeService      = "describe_parameters"
	GetService           = "get_parameters"
	GetTypesService      = "get_parameter_types"
	ListService          = "list_parameters"
	SetService           = "set_parameters"
	SetAtomicallyService = "set_parameters_atomically"
	EventTopic           = "/parameter_events"
)

// MaxMessageSize bounds a request and a reply. A small request could otherwise name a large value many times.
const MaxMessageSize = 64 << 20

// EncodeParameters returns the messages of parameters, which share their memory.
func EncodeParameters(parameters []Parameter) []rcl.Parameter {
	messages := make([]rcl.Parameter, len(parameters))
	for i, p := range parameters {
		messages[i] = rcl.Parameter{Name: p.Name, Value: EncodeValue(p.Value)}
	}
	return messages
}

// mapEntries returns a result for each name. As in rclcpp and rclpy, it returns none if one name is not declared.
// It does the same if the results would exceed MaxMessageSize.
func mapEntries[Result any](s *Store, names []string, convert func(*entry) (result Result, size int)) (results []Result) {
	s.mu.Lock() // so that the results are of one moment
	defer s.mu.Unlock()
	totalSize := 0
	for _, name := range names {
		e := s.entries[name]
		if e == nil {
			return nil
		}
		result, size := convert(e)
		if totalSize += size; totalSize > MaxMessageSize {
			return nil
		}
		results = append(results, result)
	}
	return results
}

// messageOverhead is at least the encoded size of an empty value or descriptor.
const messageOverhead = 80

// ServeDescribe answers DescribeService.
func (s *Store) ServeDescribe(request rcl.DescribeParameters_Request) rcl.DescribeParameters_Response {
	return rcl.DescribeParameters_Response{Descriptors: mapEntries(s, request.Names, func(e *entry) (rcl.ParameterDescriptor, int) {
		return e.ParameterDescriptor, messageOverhead + len(e.Name) + len(e.Description) + len(e.AdditionalConstraints)
	})}
}

// ServeGet answers GetService. The reply's slices must only be read.
func (s *Store) ServeGet(request rcl.GetParameters_Request) rcl.GetParameters_Response {
	return rcl.GetParameters_Response{Values: mapEntries(s, request.Names, func(e *entry) (rcl.ParameterValue, int) {
		m := EncodeValue(e.value)
		size := messageOverhead + len(m.StringValue) + len(m.ByteArrayValue) + len(m.BoolArrayValue) +
			8*(len(m.IntegerArrayValue)+len(m.DoubleArrayValue)+len(m.StringArrayValue))
		for _, text := range m.StringArrayValue {
			size += len(text)
		}
		return m, size
	})}
}

// ServeGetTypes answers GetTypesService.
func (s *Store) ServeGetTypes(request rcl.GetParameterTypes_Request) rcl.GetParameterTypes_Response {
	return rcl.GetParameterTypes_Response{Types: mapEntries(s, request.Names, func(e *entry) (uint8, int) { return e.Type, 1 })}
}

// ServeList answers ListService.
func (s *Store) ServeList(request rcl.ListParameters_Request) (response rcl.ListParameters_Response) {
	requestedPrefixes, parents := map[string]bool{}, map[string]bool{}
	for _, prefix := range request.Prefixes {
		requestedPrefixes[prefix] = true
	}
	s.mu.Lock()
	names := slices.Sorted(maps.Keys(s.entries))
	s.mu.Unlock()
	for _, name := range names {
		if isListed(name, requestedPrefixes, request.Depth) {
			response.Result.Names = append(response.Result.Names, name)
			if lastDot := strings.LastIndexByte(name, '.'); lastDot >= 0 {
				parents[name[:lastDot]] = true
			}
		}
	}
	response.Result.Prefixes = slices.Sorted(maps.Keys(parents))
	return response
}

// isListed reports whether name has at most depth parts after one of prefixes, or in all if there is none.
func isListed(name string, prefixes map[string]bool, depth uint64) bool {
	for removedCount := uint64(0); depth == rcl.ListParameters_Request_DEPTH_RECURSIVE || removedCount <= depth; removedCount++ {
		lastDot := strings.LastIndexByte(name, '.')
		if prefixes[name] {
			return true
		}
		if lastDot < 0 {
			return len(prefixes) == 0 && (depth == rcl.ListParameters_Request_DEPTH_RECURSIVE || removedCount < depth)
		}
		name = name[:lastDot]
	}
	return false
}

// ServeSet answers SetService.
func (s *Store) ServeSet(request rcl.SetParameters_Request) (response rcl.SetParameters_Response) {
	for messages := range slices.Chunk(request.Parameters, 1) {
		response.Results = append(response.Results, s.setMessages(messages))
	}
	return response
}

// ServeSetAtomically answers SetAtomicallyService.
func (s *Store) ServeSetAtomically(request rcl.SetParametersAtomically_Request) rcl.SetParametersAtomically_Response {
	return rcl.SetParametersAtomically_Response{Result: s.setMessages(request.Parameters)}
}

func (s *Store) setMessages(messages []rcl.Parameter) rcl.SetParametersResult {
	parameters := make([]Parameter, len(messages))
	for i, m := range messages {
		value, err := DecodeValue(m.Value)
		if err != nil {
			return newResult(WrapError(m.Name, err))
		}
		parameters[i] = Parameter{m.Name, value}
	}
	return newResult(s.Set(parameters...))
}

func newResult(err error) rcl.SetParametersResult {
	if err == nil {
		return rcl.SetParametersResult{Successful: true}
	}
	// A validator's text may quote the value, and the client prints it.
	return rcl.SetParametersResult{Reason: quote.Lines(fmt.Sprintf("%.2000s", err))}
}
