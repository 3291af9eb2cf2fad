# `make test` needs only Go. Targets that need Redis, Valkey or the linter
# install them under $(QUOIT_PEERS) with micromamba.

QUOIT_PEERS ?= $(CURDIR)/.peers
export QUOIT_PEERS

REDIS_VERSION  := 8.8.0
VALKEY_VERSION := 9.1.0
LINT_VERSION   := 2.12.2

LINT     := $(QUOIT_PEERS)/lint/bin/golangci-lint
FUZZTIME ?= 10s

# Everything but the tools that only drive other processes.
RACE_PACKAGES = $(shell go list ./... | grep -v -e /bench -e /internal/testkit)

# $(call install,FOLDER,PACKAGE,VERSION) does nothing if that version is there.
install = @ls "$(QUOIT_PEERS)/$(1)/conda-meta/$(2)-$(3)-"*.json >/dev/null 2>&1 || \
	micromamba create --yes --quiet --prefix "$(QUOIT_PEERS)/$(1)" --override-channels --channel conda-forge $(2)=$(3)

.PHONY: build test race interop peers linter lint vet bench profile fuzz

build:
	CGO_ENABLED=0 go build -o quoit ./cmd/quoit

test:
	go test ./...

# The checked build keeps data in Go's memory, where the race detector sees it.
race:
	go test -race -tags checked $(RACE_PACKAGES)

# Go's test cache cannot tell when a peer has changed.
interop: peers
	go test -count=1 -tags interop ./...

peers:
	$(call install,redis,redis-server,$(REDIS_VERSION))
	$(call install,valkey,valkey-server,$(VALKEY_VERSION))

linter:
	$(call install,lint,golangci-lint,$(LINT_VERSION))

# A tag and its absence select different files, so it takes two runs to see them all.
lint: linter
	"$(LINT)" run ./...
	"$(LINT)" run --build-tags interop,checked ./...

vet:
	for platform in linux/amd64 linux/arm64 darwin/arm64; do \
		export CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/}; \
		go build -pgo=off ./... && go vet -tags interop ./... || exit 1; \
	done

# For example: make bench BENCHFLAGS='-only GET -rounds 5'
bench: peers
	go run ./bench $(BENCHFLAGS)

# Records the profile that the compiler uses to inline the hot path.
profile:
	go test ./internal/engine -run '^$$' -bench Loops/loops=1 -benchtime 20000000x -o /dev/null -cpuprofile cmd/quoit/default.pgo

# Go fuzzes one target at a time.
fuzz:
	for package in $$(go list ./...); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) $$package || exit 1; \
		done; \
	done
