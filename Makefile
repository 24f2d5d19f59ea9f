# make                the commands and plugins, into bin/; with RACE=1, built with -race
# make NAME.so        one plugin of mrapps/, into the current directory
# make demo           count the words of testdata/
# make test           the Go tests of PACKAGES, and scripts/test-mr.sh
# make test-cluster   the tests on Slurm and Spark
# make bench          compare the run time of each workload with other programs; arguments in BENCH
# make soak           send SIGKILL, SIGSTOP and SIGTERM to jobs at random; arguments in SOAK
# make install        into PREFIX, under DESTDIR
# make dist           a tarball, into dist/
# make clean

BIN = bin
PREFIX ?= /usr/local
PACKAGES = ./...

# Each directory of mrapps/ is a program, a test app for scripts/test-mr.sh, or an app.
programs := mergesort pagerank primes
probes := crash earlyexit jobcount overlap
apps := $(filter-out $(programs) $(probes),$(patsubst mrapps/%/,%,$(sort $(dir $(wildcard mrapps/*/*.go)))))
commands := $(notdir $(wildcard cmd/mr*))

race := $(if $(filter 1,$(RACE)),-race)
version := $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
release = mapreduce-$(version)-$(shell go env GOOS)-$(shell go env GOARCH)

# A version control stamp would change the app fingerprint at every commit.
build-untyped = go build $(race) -buildmode=plugin -buildvcs=false -o $@ ./mrapps/$*
# A typed app, whose Map takes an emit function, and an app with stages need code that mrrun adds.
build-typed = go run $(race) ./cmd/mrrun -build $@ ./mrapps/$*
build-plugin = $(if $(shell grep -lsE '^func (Map.*emit func|[A-Z][A-Za-z0-9]*Map)' mrapps/$*/*.go),$(build-typed),$(build-untyped))

# $(call install-into,DIR)
define install-into
install -d "$(1)/bin" "$(1)/lib/mapreduce" "$(1)/share/mapreduce"
install -m 755 $(commands:%=$(BIN)/%) "$(1)/bin"
install -m 644 $(apps:%=$(BIN)/%.so) "$(1)/lib/mapreduce"
install -m 644 scripts/slurm-job.sh scripts/spark-job.py "$(1)/share/mapreduce"
endef

.PHONY: all commands apps demo test test-cluster bench soak install dist clean FORCE

all: commands apps $(probes:%=$(BIN)/%.so)

apps: $(apps:%=$(BIN)/%.so)

# The go command always runs: it tracks the dependencies itself.
commands:
	go build $(race) -ldflags=-X=mapreduce/cmd/internal/cli.release=$(version) -o $(BIN)/ $(commands:%=./cmd/%)

$(BIN)/%.so: FORCE
	$(build-plugin)

%.so: FORCE
	$(build-plugin)

demo: commands $(BIN)/wc.so
	$(BIN)/mrrun -out $(BIN)/demo -overwrite wc testdata/pg-*.txt
	sort -k2,2nr $(BIN)/demo/mr-out-* | sed -n 1,10p

test:
	go test $(race) $(PACKAGES)
	scripts/test-mr.sh

test-cluster: all
	scripts/test-cluster.sh

bench: all
	go run ./scripts/bench $(BENCH)

soak: all
	go run ./scripts/soak $(SOAK)

install: commands apps
	$(call install-into,$(DESTDIR)$(PREFIX))

dist: commands apps
	rm -rf dist/$(release)
	$(call install-into,dist/$(release))
	cp -R README.md CHANGELOG.md docs dist/$(release)
	tar -C dist -czf dist/$(release).tar.gz $(release)
	rm -rf dist/$(release)

clean:
	rm -rf bin dist *.so
