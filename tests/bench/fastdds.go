package main

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
)

//go:embed fastdds/worker.cpp
var fastDDSSource []byte

//go:embed cpp/protocol.h
var protocolHeader []byte

// buildFastDDSWorker returns the path of the C++ worker. It is slow to compile, so it is cached.
var buildFastDDSWorker = sync.OnceValues(func() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	program := filepath.Join(cache, "ddsbus", fmt.Sprintf("fastdds-worker-%.8x", sha256.Sum256(slices.Concat(protocolHeader, fastDDSSource))))
	if exec.Command(program).Run() == nil { // it is there, and so are its libraries
		return program, nil
	}
	if err := os.MkdirAll(filepath.Dir(program), 0o755); err != nil {
		return "", err
	}
	return program, compileWorker(program, "fastdds/worker.cpp", "-lfastrtps", "-lfastcdr")
})
