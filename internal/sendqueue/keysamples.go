package sendqueue

// A key sample disposes or unregisters an instance, and is counted and credited as a message is. A reader
// without wire.KeyKeys in its user_data discards it unseen, so the stream credits it on that reader's behalf.
// A reply with cyclone.HasInlineQoS is treated alike, since every ddsbus reader of its keyless topic discards it.

// countKeySample is called for each key sample that is queued.
func (s *stream) countKeySample() {
	for _, r := range s.receivers {
		if r.ignoresKeys {
			r.ignoredCount++
		}
	}
}

// getLastVisibleStamp returns the last stamp that r can credit.
func (s *stream) getLastVisibleStamp(r *receiver) int64 {
	if r.ignoresKeys {
		return min(s.lastMessageStamp, s.last.stamp)
	}
	return s.last.stamp
}

// skipIgnoredKeys treats all that has been written as credited by r, once only key samples are left.
func (s *stream) skipIgnoredKeys(r *receiver) {
	if r.ignoresKeys && r.credited.stamp >= s.lastMessageStamp && r.credited.stamp < s.last.stamp && s.inWrite == nil {
		r.credited, r.slack = s.last, 0
		s.releaseEntries()
	}
}
