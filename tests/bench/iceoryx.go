package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// iceoryxConfig gives the daemon eight chunks, whose size is a multiple of 8.
const iceoryxConfig = `[general]
version = 1
[[segment]]
[[segment.mempool]]
size = %d
count = 8
`

// buildIceoryxWorker returns the path of the worker, in the checkout's bin/.
var buildIceoryxWorker = sync.OnceValues(func() (string, error) {
	root, err := findModuleRoot()
	if err != nil {
		return "", err
	}
	flags := []string{"-liceoryx_binding_c"}
	directories, _ := filepath.Glob("/usr/include/iceoryx/v2*") // fails only for a bad pattern
	for _, directory := range directories {
		flags = append(flags, "-I"+directory)
	}
	program := filepath.Join(root, "bin/bench-iceoryx")
	return program, errors.Join(os.MkdirAll(filepath.Dir(program), 0o755), compileWorker(program, "iceoryx/worker.cpp", flags...))
})

// measureIceoryx runs a publisher and a subscriber beside iceoryx's daemon, whose CPU time counts too.
func measureIceoryx(c *crew, program string) (figures, error) {
	config := program + ".toml"
	if err := os.WriteFile(config, fmt.Appendf(nil, iceoryxConfig, (c.run.Size+7)&^7), 0o644); err != nil {
		return nil, err
	}
	daemon := c.exec("iox-roudi", nil, "iox-roudi", "--log-level", "error", "--monitoring-mode", "off", "--config-file", config)
	for line := ""; !strings.Contains(line, "RouDi is ready"); {
		var err error
		if line, err = daemon.stdout.ReadString('\n'); err != nil {
			return nil, errors.New("iox-roudi did not start; a host can run only one")
		}
	}
	start := func(role string) *worker {
		return c.exec(role, nil, program, role, strconv.Itoa(c.run.Size), strconv.Itoa(c.run.variants()), strconv.Itoa(c.run.Hz))
	}
	subscriber, publisher := start("subscriber"), start("publisher")
	subscriber.next() // each is ready
	publisher.next()
	result, err := repeatRounds(c, func(d time.Duration) (figures, error) { return runRound(c, publisher, []*worker{subscriber}, d) })
	for _, w := range []*worker{publisher, subscriber} { // the daemon would otherwise kill them
		w.stdin.Close()
		<-w.exited
	}
	return result, errors.Join(err, daemon.cmd.Process.Signal(syscall.SIGINT))
}
