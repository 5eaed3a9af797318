package rosmsgs

import "time"

// TimeOf returns t as a time stamp. ROS 2 counts seconds in 32 bits, which last from 1901 to 2038.
// The zero [time.Time] gives the zero stamp.
func TimeOf(t time.Time) Time {
	if t.IsZero() {
		return Time{}
	}
	return Time{Sec: int32(t.Unix()), Nanosec: uint32(t.Nanosecond())}
}

// AsTime returns the stamp as a time since the Unix epoch, in the local zone.
func (m Time) AsTime() time.Time { return time.Unix(int64(m.Sec), int64(m.Nanosec)) }
