package cyclone

// #include "glue.h"
import "C"

import (
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"
)

func describeCode(code int) string { return C.GoString(C.dds_strretcode(C.dds_return_t(code))) }

// IsDenied reports whether err is DDS Security's refusal of a topic, reader or writer.
func IsDenied(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Code == C.DDS_RETCODE_NOT_ALLOWED_BY_SECURITY
}

func check(op string, result C.dds_return_t) error {
	if result >= 0 {
		return nil
	}
	return &Error{Op: op, Code: int(result)}
}

// maxLogLines is how many of Cyclone's lines are logged each second. A peer that sends malformed
// packets causes one for each.
const maxLogLines = 10

// sendFailureInterval is how often a failure to send is logged. While a host has no network, each
// announcement fails for every port of every peer.
const sendFailureInterval = time.Minute

var cycloneLog struct {
	sync.Mutex
	captured     *[]string // set while a call's diagnostics are collected
	second       time.Time
	lines        int
	sendFailedAt time.Time
}

// diagnosed runs a call whose return code says little, and adds Cyclone's log to its error. The
// caller holds the domains lock.
func diagnosed(op string, call func() C.dds_entity_t) (C.dds_entity_t, error) {
	capture := func(into *[]string) {
		cycloneLog.Lock()
		defer cycloneLog.Unlock()
		cycloneLog.captured = into
	}
	var lines []string
	capture(&lines)
	entity := call()
	capture(nil)
	if entity < 0 {
		return 0, &Error{Op: op, Code: int(entity), Diagnostic: strings.Join(lines, "; ")}
	}
	for _, line := range lines {
		logLine(line)
	}
	return entity, nil
}

func logLine(line string) {
	attrs := []any{"text", line}
	if isRejectedKey(line) {
		hasRejectedKey.Store(true)
		attrs = append(attrs, "cause", RejectedKeyCause, "fix", RejectedKeyFix+`; "ddsbus doctor" lists the enclaves in order`)
	}
	slog.Warn("ddsbus: Cyclone DDS reports", attrs...)
}

//export goLog
func goLog(text *C.char, size C.size_t) {
	line := strings.TrimSpace(C.GoStringN(text, C.int(size)))
	cycloneLog.Lock()
	defer cycloneLog.Unlock()
	if cycloneLog.captured != nil {
		*cycloneLog.captured = append(*cycloneLog.captured, line)
		return
	}
	if strings.Contains(line, "ddsi_udp_conn_write to") {
		if time.Since(cycloneLog.sendFailedAt) < sendFailureInterval {
			return
		}
		cycloneLog.sendFailedAt = time.Now()
	}
	if time.Since(cycloneLog.second) > time.Second {
		cycloneLog.second, cycloneLog.lines = time.Now(), 0
	}
	if cycloneLog.lines++; cycloneLog.lines <= maxLogLines {
		go logLine(line) // the user's log handler must not run under Cyclone's locks
	}
}
