# Each target installs the system packages that it needs; see scripts/install-deps.sh.

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
DIST ?= dist
PREFIX ?= /usr/local
ARCH := $(shell go env GOARCH 2>/dev/null)
TESTFLAGS ?= -race -timeout 30m
BENCHFLAGS ?=
GOLANGCI_LINT ?= $(or $(shell PATH="$$PATH:$$(go env GOPATH)/bin" command -v golangci-lint),\
	go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0)

# These must build without a C compiler or Cyclone DDS.
PURE_GO = ./cmd/... ./migrate/... ./internal/schema/... ./wrapper/cdr/... ./wrapper/rosmsgs/...

RELEASE = ddsbus-$(VERSION)-linux-$(ARCH)
RELEASE_FLAGS = -trimpath -buildvcs=false -ldflags '-s -w -X github.com/ddsbus/ddsbus/internal/version.release=$(VERSION)'
DDSBUS = CGO_ENABLED=0 GOARCH= go run -buildvcs=false ./cmd/ddsbus
DEPS = deps-build deps-gateway deps-cpp deps-demo deps-test deps-bench deps-dist deps-cross deps-test-arm64

.PHONY: help demo test test-faults test-arm64 test-bench bench lint install install-cpp dist clean $(DEPS)
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile

demo: deps-demo ## Run a ZeroMQ publisher, a C++ legacy subscriber and a migrated Go subscriber on one topic
	@scripts/demo.sh

test: deps-test ## Run the tests, with the race detector
	go test $(TESTFLAGS) ./...

test-faults: deps-test ## Run the long form of the tests of many hosts and of faults
	DDSBUS_FAULTS=full go test -count=1 -timeout 90m ./tests/faults/...

test-arm64: deps-test-arm64 ## Cross-build and bundle for arm64, and run the results under qemu
	DDSBUS_TEST_ARM64=1 go test -count=1 -timeout 60m -run '^TestArm64$$' ./tests/install

test-bench: deps-bench ## Check that the benchmarks work
	go -C tests/bench test ./...

bench: deps-bench ## Measure ddsbus beside libzmq, iceoryx, ddsperf and Fast DDS (BENCHFLAGS=-h lists options)
	go -C tests/bench build -o ../../bin/bench .
	bin/bench $(BENCHFLAGS)
	$(if $(BENCHFLAGS),,go -C tests/bench test -run '^$$' -bench . -benchtime 200ms ./codec/...)

lint: deps-bench ## Run go vet and golangci-lint on both modules, and build without cgo
	go vet ./...
	go -C tests/bench vet ./...
	CGO_ENABLED=0 go build $(PURE_GO)
	$(GOLANGCI_LINT) run ./...
	cd tests/bench && $(GOLANGCI_LINT) run ./...

install: deps-gateway ## Install ddsbus, ddsbus-zmq and migrate-lint, as go install does
	go install ./cmd/...

install-cpp: deps-cpp ## Install the C++ headers and library in PREFIX (/usr/local)
	scripts/install-cpp.sh '$(DESTDIR)$(PREFIX)'

dist: deps-dist $(if $(filter arm64,$(ARCH)),deps-cross) ## Build a release archive in dist/ (ARCH=arm64 cross-builds)
	rm -rf '$(DIST)/$(RELEASE)'
	$(DDSBUS) cross --arch $(ARCH) --package libzmq3-dev go build $(RELEASE_FLAGS) -o '$(DIST)/$(RELEASE)/bin/' ./cmd/ddsbus ./cmd/ddsbus-zmq
	CGO_ENABLED=0 GOARCH=$(ARCH) go build $(RELEASE_FLAGS) -o '$(DIST)/$(RELEASE)/bin/' ./cmd/migrate-lint
	$(DDSBUS) bundle -o '$(DIST)/$(RELEASE)' '$(DIST)/$(RELEASE)'/bin/*
	cp -R LICENSE README.md docs '$(DIST)/$(RELEASE)'
	cd '$(DIST)' && tar --owner=0 --group=0 -czf '$(RELEASE).tar.gz' '$(RELEASE)' && rm -r '$(RELEASE)'
	cd '$(DIST)' && sha256sum '$(RELEASE).tar.gz' > '$(RELEASE).tar.gz.sha256'

clean: ## Remove bin/ and dist/
	rm -rf bin dist

# Modules are fetched first because many tests run where there is no network.
$(DEPS): deps-%:
	@command -v go >/dev/null || { echo 'Install Go 1.27 or later: https://go.dev/dl' >&2; exit 1; }
	@scripts/install-deps.sh $*
	@go $(if $(filter bench,$*),-C tests/bench) mod download
