package mcap

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

const (
	// typeTimeout bounds how long a publisher's messages wait for the definition of their type.
	typeTimeout = 5 * time.Second
	// maxPublisherIndex bounds the channels of one durable topic. Further publishers share the last.
	maxPublisherIndex = 255
)

// A recorderChannels finds the channel of each publisher that a recorder receives from.
type recorderChannels struct {
	node        *wrapper.Node
	output      *outputChannels
	queue       *recordQueue
	resolver    *dynamic.Resolver
	failedTypes sync.Map
	lookups     sync.WaitGroup
	warnOfLimit sync.Once
	startTime   time.Time

	mu     sync.Mutex
	owners map[Channel][]string // the endpoint ID of each PublisherIndex
}

func newRecorderChannels(node *wrapper.Node, output *outputChannels, queue *recordQueue, includeDirectories []string) *recorderChannels {
	return &recorderChannels{
		node: node, output: output, queue: queue, resolver: dynamic.NewResolver(node, typeTimeout, includeDirectories...), owners: map[Channel][]string{},
		startTime: time.Now(),
	}
}

// newHandler is a monitor's NewHandler.
func (r *recorderChannels) newHandler(_ string, publisher wrapper.EndpointInfo, graph wrapper.Graph) func([]byte, wrapper.MessageInfo) {
	channel := Channel{Topic: publisher.Topic, Wire: publisher.Wire, ROS2: publisher.ROS2, Type: publisher.Type, QoS: publisher.QoS}
	if publisher.Participant.Foreign {
		channel.QoS.Partition, _, _ = strings.Cut(channel.QoS.Partition, ",")
		channel.QoS.Backlog = wrapper.DefaultQoS().Backlog
	}
	if channel.Wire == wrapper.LegacyWire && channel.Type.Codec == "" {
		channel.Type = inferLegacyType(channel.Topic, graph)
	}
	// A history that expires, as on /rosout, is not worth a channel for each publisher.
	if channel.QoS.Durability == wrapper.TransientLocal && channel.QoS.Lifespan == 0 {
		channel.PublisherIndex = r.assignPublisherIndex(channel, publisher.ID, graph)
	}
	source := &recordSource{topic: channel.Topic}
	if channel.Wire == wrapper.LegacyWire || channel.Type.Schema != "" {
		r.resolveSource(source, &channel)
	} else {
		r.lookups.Go(func() {
			channel.Type.Schema = r.findSchema(channel.Type)
			r.resolveSource(source, &channel)
		})
	}
	return func(data []byte, info wrapper.MessageInfo) {
		// A reader sorts by this time, so it follows the monotonic clock. Two readings of the wall clock
		// disagree by nanoseconds, which reorders a batch, and by any amount after the clock is set.
		info.ReceiveTime = r.startTime.Add(info.ReceiveTime.Sub(r.startTime))
		r.queue.push(source, data, &info)
	}
}

func (r *recorderChannels) resolveSource(source *recordSource, channel *Channel) {
	id, err := r.output.register(channel)
	if err != nil {
		r.warnOfLimit.Do(func() { r.node.Logger().Warn("ddsbus: the recorder cannot add more topics", "cause", err) })
	}
	r.queue.resolve(source, id)
}

// inferLegacyType is for a publisher of the legacy API, which advertises no type. It returns that of the
// topic's typed endpoints, if they agree on the codec. It returns no gob type, whose decoder would hide the
// fields that only the publisher has.
func inferLegacyType(topic string, graph wrapper.Graph) (inferred wrapper.MessageType) {
	for i := range graph.Endpoints {
		e := &graph.Endpoints[i]
		isOfTopic := e.Topic == topic && !e.Subtree && (e.Role == wrapper.RolePublisher || e.Role == wrapper.RoleSubscriber)
		switch {
		case !isOfTopic || e.Type.Codec == "" || e.Type.Codec == "raw":
		case inferred.Codec == "":
			inferred = e.Type
		case inferred.Codec != e.Type.Codec:
			return wrapper.MessageType{}
		}
	}
	if inferred.Codec == adapters.Gob().Name() {
		return wrapper.MessageType{}
	}
	return inferred
}

// assignPublisherIndex reuses the index of a publisher that has left, since its history has ended too.
func (r *recorderChannels) assignPublisherIndex(channel Channel, publisherID string, graph wrapper.Graph) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	owners := r.owners[channel]
	index := slices.Index(owners, publisherID)
	if index < 0 {
		index = slices.IndexFunc(owners, func(owner string) bool {
			return !slices.ContainsFunc(graph.Endpoints, func(e wrapper.EndpointInfo) bool { return e.ID == owner })
		})
	}
	if index >= 0 {
		owners[index] = publisherID
		return index
	}
	if len(owners) < maxPublisherIndex && len(r.owners) < maxChannelCount {
		r.owners[channel] = append(owners, publisherID)
	}
	return len(owners)
}

// findSchema returns "" for a type whose definition cannot be found.
func (r *recorderChannels) findSchema(advertised wrapper.MessageType) string {
	t, err := r.resolver.Resolve(advertised)
	if err == nil {
		return t.Info().Schema
	}
	if _, hasFailedBefore := r.failedTypes.LoadOrStore(advertised, nil); !hasFailedBefore {
		r.node.Logger().Warn("ddsbus: recording a type without its definition", "type", advertised.Name, "cause", err)
	}
	return ""
}

// waitForTypes returns when every source has been resolved.
func (r *recorderChannels) waitForTypes() { r.lookups.Wait() }
