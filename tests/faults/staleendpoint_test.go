package faults

import "testing"

// The subscriber's process has lost the publisher's when it deletes its reader, and so does not tell it.
func TestKeepAllContinuesOnceSubscriberEndsInOneWayPartition(t *testing.T) {
	hosts := newLAN(t)
	if hosts == nil {
		return
	}
	talker, listener := hosts[0].agent(lanMode, shortLease()), hosts[1].agent(lanMode, shortLease())
	ending, survivor := listener.subscriber(native, "feed", keepAll), hosts[0].agent(lanMode).subscriber(native, "feed", keepAll)
	f := feed{pub: talker.publisher(native, "feed", keepAll), sub: survivor}
	f.pub.awaitSubscribers(2)
	talker.subscriber(native, "probe")
	probe := listener.publisher(native, "probe")
	probe.awaitSubscribers(1)

	hosts[1].drop("ip saddr " + hosts[0].ip)
	probe.awaitSubscribers(0)
	ending.do(order{Do: "release", ID: ending.id})
	hosts[1].nft("flush ruleset")
	probe.awaitSubscribers(1)

	f.pub.awaitSubscribers(1)
	f.pub.send(500, 20_000) // more than the queue and the window hold
	survivor.expect(from{f.pub.spec.Label: 500})
}
