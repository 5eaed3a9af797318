package action

import (
	"encoding/hex"
	"strconv"
	"uuid"

	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
)

// An ID identifies a goal. The client chooses it.
type ID [16]byte

// String returns the ID in hexadecimal, as ROS 2's tools print it.
func (id ID) String() string { return hex.EncodeToString(id[:]) }

func (id ID) uuid() rosmsgs.UUID { return rosmsgs.UUID{UUID: id} }

func newID() ID { return ID(uuid.New()) }

// Status is where a goal stands.
type Status int8

// The statuses, in the order that a goal may have them.
const (
	Unknown   = Status(rosmsgs.GoalStatus_STATUS_UNKNOWN)
	Accepted  = Status(rosmsgs.GoalStatus_STATUS_ACCEPTED)
	Executing = Status(rosmsgs.GoalStatus_STATUS_EXECUTING)
	Canceling = Status(rosmsgs.GoalStatus_STATUS_CANCELING)
	Succeeded = Status(rosmsgs.GoalStatus_STATUS_SUCCEEDED)
	Canceled  = Status(rosmsgs.GoalStatus_STATUS_CANCELED)
	Aborted   = Status(rosmsgs.GoalStatus_STATUS_ABORTED)
)

// String returns the status's name in lower case.
func (s Status) String() string {
	names := [...]string{"unknown", "accepted", "executing", "canceling", "succeeded", "canceled", "aborted"}
	if s < 0 || int(s) >= len(names) {
		return "status " + strconv.Itoa(int(s))
	}
	return names[s]
}

// Ended reports whether the status is a goal's last.
func (s Status) Ended() bool { return s == Succeeded || s == Canceled || s == Aborted }

// err is what a client returns for a goal whose result came with this status.
func (s Status) err() error {
	switch s {
	case Succeeded:
		return nil
	case Canceled:
		return ErrCanceled
	case Aborted:
		return ErrAborted
	}
	return ErrUnknownGoal
}
