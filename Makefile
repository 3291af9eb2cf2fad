# `make test` needs only Go. Targets that need Redis, Valkey or the linter
# install them under $(QUOIT_PEERS) with micromamba. `make apps` needs Debian.

QUOIT_PEERS ?= $(CURDIR)/.peers
export QUOIT_PEERS

REDIS_VERSION  := 8.8.0
REDIS7_VERSION := 7.0.12
VALKEY_VERSION := 9.1.0
LINT_VERSION   := 2.12.2

LINT     := $(QUOIT_PEERS)/lint/bin/golangci-lint
FUZZTIME ?= 10s
SEED     ?= 1
SEEDS    ?= 100000
FAULTS   ?= 108

# With its profile, cmd/quoit compiles every package it imports a second time, for
# each set of flags and even to be vetted. Only `build` and `bench` gain from that.
NO_PGO := -pgo=off

# The value types start no goroutines, so they need only the checked build, which is much quicker.
TYPE_PACKAGES = $(addprefix ./internal/store/,hash list set stream zset)

# These have one goroutine and no arena, or only drive other processes.
NO_RACE = /bench /testkit /test/crash /test/faults /test/layout /test/process /test/simulation /internal/lua /internal/admin \
	/control/votes /control/topology /control/shard /control/move /nodesconf /glob /number /resp /slot /spec
RACE_PACKAGES = $(shell go list ./... | grep -v $(NO_RACE:%=-e %) $(TYPE_PACKAGES:.%=-e %))

# These repeat at length what others do under the race detector. `make test` runs them.
LONG_TESTS = ^Test(CrashBeforeEveryChange|EvictionKeepsWhatThePolicyFavours|TLSCarriesValuesOfEverySize|QueryBufferLimit|LargeValue)$$

# The packages whose tests the tag changes: it adds files, and plays transcripts on Redis.
INTEROP_PACKAGES = $(sort $(dir $(shell grep -rlE --include='*_test.go' --exclude-dir='.?*' \
	'^//go:build .*interop|/testkit/transcript"' .)))

# $(call install,FOLDER,PACKAGE,VERSION) does nothing if that version is there.
install = @ls "$(QUOIT_PEERS)/$(1)/conda-meta/$(2)-$(3)-"*.json >/dev/null 2>&1 || \
	micromamba create --yes --quiet --prefix "$(QUOIT_PEERS)/$(1)" --override-channels --channel conda-forge $(2)=$(3)

.PHONY: build test race interop peers apps linter lint vet bench profile fuzz simulate teeth faults

build:
	CGO_ENABLED=0 go build -o quoit ./cmd/quoit

test:
	go test $(NO_PGO) ./...

# The checked build keeps data in Go's memory, where the race detector sees it.
race:
	go test $(NO_PGO) -vet=off -race -tags checked -skip '$(LONG_TESTS)' $(RACE_PACKAGES)
	go test $(NO_PGO) -vet=off -tags checked $(TYPE_PACKAGES)

# Go's test cache cannot tell when a peer has changed.
interop: peers apps
	go test $(NO_PGO) -vet=off -count=1 -tags interop $(INTEROP_PACKAGES)

# For example: make simulate SEED=100001 SEEDS=5000
simulate:
	QUOIT_SEED=$(SEED) QUOIT_SEEDS=$(SEEDS) QUOIT_NODES=1000 QUOIT_KILLS=500 go test $(NO_PGO) -count=1 -timeout 0 -v ./test/simulation

# Takes each safety rule out in turn, and demands that the simulation fails.
teeth:
	go test $(NO_PGO) -count=1 -tags interop -v ./test/simulation/teeth

# For example: make faults SEED=7 FAULTS=1000
faults:
	QUOIT_SEED=$(SEED) QUOIT_FAULTS=$(FAULTS) go test $(NO_PGO) -count=1 -timeout 0 -tags interop -v ./test/faults

peers:
	$(call install,redis,redis-server,$(REDIS_VERSION))
	$(call install,redis7,redis-server,$(REDIS7_VERSION))
	$(call install,valkey,valkey-server,$(VALKEY_VERSION))

apps:
	@test/apps/install.sh

linter:
	$(call install,lint,golangci-lint,$(LINT_VERSION))

# A tag and its absence select different files, so it takes two runs to see them all.
lint: linter
	"$(LINT)" run $(sort $(dir $(shell grep -rlE --include='*.go' --exclude-dir='.?*' '^//go:build .*!(interop|checked)' .)))
	"$(LINT)" run --build-tags interop,checked ./...

# Nothing that is built for another system is run, so it is not optimised. Only the loop has
# code for Linux on arm64 that neither of the other two covers.
CROSS_VET = CGO_ENABLED=0 GOARCH=arm64 go vet $(NO_PGO) -gcflags='all=-N -l'
vet:
	go build $(NO_PGO) ./... && go vet $(NO_PGO) -tags interop ./...
	GOOS=darwin $(CROSS_VET) -tags interop ./...
	GOOS=linux $(CROSS_VET) ./internal/netloop

# For example: make bench BENCHFLAGS='-only GET -rounds 5'
bench: peers
	go run ./bench $(BENCHFLAGS)

# Records the profile that the compiler uses to inline the hot path.
profile:
	go test ./internal/engine -run '^$$' -bench 'Loops/(loops=1|cluster)' -benchtime 10000000x -o /dev/null -cpuprofile cmd/quoit/default.pgo

# Go fuzzes one target at a time.
fuzz:
	for package in $$(go list ./...); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x $$package || exit 1; \
		done; \
	done
