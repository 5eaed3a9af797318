package zmq

import (
	"slices"
	"strings"
)

// A topicSet is a list of subscriptions under SubMsg's rule: "" or a name that ends in "/" is a
// subtree, and any other name is one topic.
type topicSet []string

func isSubtree(subscription string) bool {
	return subscription == "" || strings.HasSuffix(subscription, "/")
}

// parentSubtree returns the smallest subtree that contains every topic that starts with prefix.
func parentSubtree(prefix string) string { return prefix[:strings.LastIndexByte(prefix, '/')+1] }

// contains reports whether subscription includes name, which is a topic or a subtree.
func contains(subscription, name string) bool {
	return subscription == name || isSubtree(subscription) && strings.HasPrefix(name, subscription)
}

func (s topicSet) contains(name string) bool {
	return slices.ContainsFunc(s, func(subscription string) bool { return contains(subscription, name) })
}

// intersect returns the topics that are in both sets, sorted and without duplicates.
func (s topicSet) intersect(other topicSet) topicSet {
	var common topicSet
	for _, pair := range [][2]topicSet{{s, other}, {other, s}} {
		for _, name := range pair[0] {
			if pair[1].contains(name) {
				common = append(common, name)
			}
		}
	}
	slices.Sort(common)
	return slices.Compact(common)
}

// without returns the subscriptions of s that excluded does not contain entirely.
func (s topicSet) without(excluded topicSet) topicSet {
	return slices.DeleteFunc(slices.Clone(s), excluded.contains)
}

// applyDifference calls add for each name that is only in next, and then remove for each that is only
// in current. In that order, a topic that both lists cover is never unsubscribed. Both are sorted.
func applyDifference(current, next []string, add, remove func(string) error) error {
	applyMissing := func(names, other []string, apply func(string) error) error {
		for _, name := range names {
			if _, found := slices.BinarySearch(other, name); !found {
				if err := apply(name); err != nil {
					return err
				}
			}
		}
		return nil
	}
	if err := applyMissing(next, current, add); err != nil {
		return err
	}
	return applyMissing(current, next, remove)
}
