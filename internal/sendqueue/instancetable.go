package sendqueue

import (
	"container/list"

	"github.com/ddsbus/ddsbus/internal/cyclone"
)

// A writer reuses no instance until it has retainedInstances, or they could hold retainedBytes. Within
// these limits a foreign reader that falls behind can still get the last Depth samples of every key.
const (
	retainedInstances = 1 << 14
	retainedBytes     = 256 << 20
)

// An instanceTable maps keys to a reusable set of instances in a writer's cache. Cyclone keeps about
// 490 bytes for each instance until it is unregistered, which readers would see. The zero value is empty.
type instanceTable struct {
	byKey   map[instanceKey]*list.Element
	byStamp list.List // of *writerInstance, the least recently written first
	size    int64     // the sum of the instances' sizes
}

type instanceKey struct {
	key  [16]byte
	page uint32
}

type writerInstance struct {
	instanceKey
	index uint32
	stamp int64 // of its last sample
	size  int64 // of a full history of samples like its last
}

// assignInstance returns the Page under which to write a sample. It may take over the instance of
// another key whose last sample has a stamp of at most obsoleteStamp.
func (t *instanceTable) assignInstance(key instanceKey, size, stamp, obsoleteStamp int64) uint32 {
	element := t.byKey[key]
	if element == nil {
		if t.byKey == nil {
			t.byKey = map[instanceKey]*list.Element{}
		}
		element = t.byStamp.Front()
		full := t.byStamp.Len() >= retainedInstances || t.size > retainedBytes
		if full && element.Value.(*writerInstance).stamp <= obsoleteStamp {
			delete(t.byKey, element.Value.(*writerInstance).instanceKey)
		} else {
			element = t.byStamp.PushBack(&writerInstance{index: uint32(t.byStamp.Len())})
		}
		t.byKey[key] = element
	}
	t.byStamp.MoveToBack(element)
	instance := element.Value.(*writerInstance)
	t.size += size - instance.size
	instance.instanceKey, instance.stamp, instance.size = key, stamp, size
	return cyclone.SharedPage | instance.index
}
