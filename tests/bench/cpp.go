package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// The stacks of cpp/worker.cpp.
const (
	cppAPI    stackName = "cpp"
	cppZMQIPC stackName = "cpp-zmq-ipc"
	cppZMQTCP stackName = "cpp-zmq-tcp"
)

// libzmqTransports maps those on libzmq to the Go stacks whose addresses they use.
var libzmqTransports = map[stackName]stackName{cppZMQIPC: zmqIPC, cppZMQTCP: zmqTCP}

func (s stackName) isCpp() bool { return s == cppAPI || libzmqTransports[s] != "" }

func runTool(program string, args ...string) (output string, err error) {
	out, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%.2000s", program, err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

var findModuleRoot = sync.OnceValues(func() (string, error) {
	return runTool("go", "list", "-m", "-f", "{{.Dir}}", "github.com/ddsbus/ddsbus")
})

// compileWorker compiles a C++ source, whose path is relative to this directory.
func compileWorker(program, source string, flags ...string) error {
	root, err := findModuleRoot()
	if err != nil {
		return err
	}
	directory := filepath.Join(root, "tests/bench")
	_, err = runTool("g++", slices.Concat([]string{"-std=c++17", "-O2", "-pthread", "-I" + directory, "-o", program, filepath.Join(directory, source)}, flags)...)
	return err
}

// buildCppWorker installs the C++ library in the checkout's bin/, and returns the worker built on it.
var buildCppWorker = sync.OnceValues(func() (string, error) {
	root, err := findModuleRoot()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(root, "bin/bench-cpp")
	if _, err := runTool(filepath.Join(root, "scripts/install-cpp.sh"), prefix); err != nil {
		return "", err
	}
	program := filepath.Join(prefix, "worker")
	return program, compileWorker(program, "cpp/worker.cpp", "-I"+prefix+"/include", "-L"+prefix+"/lib", "-Wl,-rpath,$ORIGIN/lib", "-ldatacenter", "-lzmq")
})

// startCppWorker is crew.start for a stack in C++.
func (c *crew) startCppWorker(role string) *worker {
	transport := "ddsbus"
	if stack, isLibzmq := libzmqTransports[c.run.Stack]; isLibzmq {
		transport = zmqStack{job{run: run{Stack: stack}, Domain: c.domain}}.address("data")
	} else if c.run.KeepAll {
		transport = "ddsbus-keep-all"
	}
	return c.startCppWorkerOn(role, transport)
}

func (c *crew) startCppWorkerOn(role, transport string) *worker {
	program, err := buildCppWorker()
	if err != nil {
		c.fail(err)
	}
	return c.exec(role, []string{"DDSBUS_DOMAIN=" + strconv.Itoa(c.domain)},
		program, role, transport, strconv.Itoa(c.run.Size), strconv.Itoa(c.run.variants()))
}
