package bus

import (
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/problem"
)

// A legacySubscriber is a session's subscriptions on the legacy wire.
type legacySubscriber struct {
	*session
	subscribed map[string]func() // each one's function to end it; guarded by topicsMu
}

func (l *legacySubscriber) close() {
	for _, end := range l.subscribed {
		end()
	}
}

func (l *legacySubscriber) subscribe(topic string, kind discovery.Type) error {
	l.consumer.Subscribe(topic, l.config.labelled() && isSubtree(topic))
	ends := []func(){l.watchForMismatches(topic, plainNames(discovery.RoleSubscriber, topic)), l.advertiseType(topic, kind)}
	if l.config.labelled() && !isSubtree(topic) && !l.config.Observer {
		ends = append(ends, l.watchForNearMisses(topic))
	}
	l.subscribed[topic] = joinFuncs(ends...)
	return nil
}

func (l *legacySubscriber) unsubscribe(topic string) {
	l.subscribed[topic]()
	delete(l.subscribed, topic)
	l.consumer.Unsubscribe(topic, isSubtree(topic))
}

// watchForNearMisses logs topics that ZeroMQ's prefix rule would have given a subscription.
func (l *legacySubscriber) watchForNearMisses(subscription string) (cancel func()) {
	return l.participant.Cache.Watch(&discovery.Watcher{Name: subscription, IncludesLonger: true, OnAdvert: func(a *discovery.Advert, isPresent bool) {
		if !isPresent || !l.matchesAdvert(a) || len(a.Topic) <= len(subscription) {
			return
		}
		// As a callback, so that subscriptions made along with this one count.
		l.consumer.Post(func() {
			if !l.consumer.IsSubscribed(string(a.Topic)) {
				l.logNow(problem.NearMiss, subscription, "a publisher has the topic "+string(a.Topic))
			}
		})
	}})
}
