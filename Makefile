# Every target does its own set-up. Environments live in the user's cache, named by the hash of
# the file that describes them, so checkouts share them and an edited file makes a new one.

PREFIX ?= /usr/local
PRESET ?= release
WEIR_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/weir

environment = $(WEIR_CACHE)/$(1)-$(shell sha256sum $(2) | cut -c1-12)
BUILD_ENV := $(call environment,build,environment.yml)
TEST_ENV := $(call environment,test,tests/environment.yml)
CLIENTS_ENV := $(call environment,clients,tests/clients.yml)
FUZZ_ENV := $(call environment,fuzz,tests/fuzz/environment.yml)
ENGINES_ENV := $(call environment,engines,tests/engines.yml)
LINT_ENV := $(call environment,lint,.ci/environment.yml)
DEPLOY_ENV := $(call environment,deploy,deploy/environment.yml)

BUILD := build/$(PRESET)
WEIR := $(CURDIR)/$(BUILD)/weir
WITH_BUILD_ENV := WEIR_BUILD_ENV="$(BUILD_ENV)" WEIR_FUZZ_ENV="$(FUZZ_ENV)" \
	PATH="$(BUILD_ENV)/bin:$$PATH" \
	CCACHE_BASEDIR="$(CURDIR)" CCACHE_NOHASHDIR=1 \
	CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
WITH_TEST_ENV := WEIR_BINARY="$(WEIR)" WEIR_CACHE="$(WEIR_CACHE)" \
	PATH="$(TEST_ENV)/bin:$(CLIENTS_ENV)/bin:$$PATH" JAVA_HOME="$(TEST_ENV)/lib/jvm"
export TSAN_OPTIONS ?= suppressions=$(CURDIR)/tests/tsan.supp ignore_interceptors_accesses=1 \
	atexit_sleep_ms=0

.PHONY: all targets demo cluster-demo test test-unit test-e2e test-cluster test-long test-engines \
	fuzz simulate simulate-bugs soak bench bench-peers view-coverage lint lint-deploy format \
	install package test-install clean
.NOTPARALLEL:

all:
	@$(MAKE) --no-print-directory targets TARGETS=weir

# The lock makes two builds of one checkout take turns.
targets: $(BUILD_ENV)/.ready
	@mkdir -p $(BUILD)
	@$(WITH_BUILD_ENV) flock build/.lock sh -c \
		'grep -qsF "$(BUILD_ENV)" $(BUILD)/build.ninja || cmake --fresh --preset $(PRESET) && \
		 cmake --build $(BUILD) --parallel $$(nproc) --target $(or $(TARGETS),all) -- -k 0'

demo: all
	@tools/demo.sh "$(WEIR)" "$(FILE)"

cluster-demo: all $(TEST_ENV)/.ready
	@$(WITH_TEST_ENV) python -m tools.cluster_demo $(ARGS)

test: test-unit test-e2e

test-unit: targets
	$(WITH_BUILD_ENV) ctest --test-dir $(BUILD) --parallel $$(nproc) --output-on-failure

test-e2e: all $(TEST_ENV)/.ready
	$(WITH_TEST_ENV) pytest -m "not long" $(or $(ARGS),tests/e2e)

# The same tests, with three nodes in place of each server.
test-cluster: all $(TEST_ENV)/.ready
	WEIR_TEST_CLUSTER=1 $(WITH_TEST_ENV) pytest -m "not long" $(or $(ARGS),tests/e2e)

test-long: all $(TEST_ENV)/.ready $(CLIENTS_ENV)/.ready
	$(WITH_TEST_ENV) pytest -m long $(or $(ARGS),tests/e2e)

fuzz: $(FUZZ_ENV)/.ready
	@$(MAKE) --no-print-directory targets PRESET=fuzz TARGETS=weir_fuzz
	tools/fuzz.sh build/fuzz/weir_fuzz $(or $(SECONDS_EACH),600) $(ARGS)

simulate:
	@$(MAKE) --no-print-directory targets TARGETS=simulation_test
	WEIR_SEEDS=$(or $(SEEDS),0-199) $(BUILD)/simulation_test --gtest_filter='*.KeepsItsPromises*'

simulate-bugs: $(TEST_ENV)/.ready
	@$(MAKE) --no-print-directory targets TARGETS=simulation_test
	$(WITH_BUILD_ENV) $(TEST_ENV)/bin/python -m tools.plant_bugs $(BUILD)

test-engines: all $(TEST_ENV)/.ready $(ENGINES_ENV)/.ready
	WEIR_ENGINES="$(ENGINES_ENV)" $(WITH_TEST_ENV) pytest $(or $(ARGS),tests/e2e/engines)

bench: all $(TEST_ENV)/.ready $(CLIENTS_ENV)/.ready
	$(WITH_TEST_ENV) python -m bench $(ARGS)

bench-peers: all $(TEST_ENV)/.ready $(CLIENTS_ENV)/.ready
	$(WITH_TEST_ENV) python -m bench.peers $(ARGS)

soak: all $(TEST_ENV)/.ready
	$(WITH_TEST_ENV) python -m bench.soak --minutes $(or $(MINUTES),60) --seed $(or $(SEED),0)

view-coverage: all $(TEST_ENV)/.ready
	$(WITH_TEST_ENV) python -m bench.view_coverage > docs/views-coverage.md

lint: $(TEST_ENV)/.ready $(LINT_ENV)/.ready
	@$(MAKE) --no-print-directory targets TARGETS=build.ninja
	PATH="$(LINT_ENV)/bin:$(TEST_ENV)/bin:$$PATH" WEIR_CACHE="$(WEIR_CACHE)" \
		python -m tools.lint --build $(BUILD) $(ARGS)

lint-deploy: $(DEPLOY_ENV)/.ready
	WEIR_PASSWORD=unused $(DEPLOY_ENV)/bin/docker-compose -f deploy/compose.yaml config --quiet
	$(DEPLOY_ENV)/bin/kubernetes-validate --strict deploy/kubernetes/*.yaml

format: $(TEST_ENV)/.ready $(LINT_ENV)/.ready
	PATH="$(LINT_ENV)/bin:$(TEST_ENV)/bin:$$PATH" python -m tools.lint --format $(ARGS)

install: all
	$(WITH_BUILD_ENV) cmake --install $(BUILD) --prefix "$(PREFIX)"

# One archive, to unpack anywhere: the program, its libraries and the files for running it.
PACKAGE = weir-$$($(WEIR) --version | cut -d' ' -f2)-linux-$$(uname -m)
package: all
	rm -rf $(BUILD)/package
	$(WITH_BUILD_ENV) cmake --install $(BUILD) --prefix "$(BUILD)/package/$(PACKAGE)"
	tar -C $(BUILD)/package --owner=0 --group=0 -czf "$(BUILD)/$(PACKAGE).tar.gz" "$(PACKAGE)"
	@echo "Made $(BUILD)/$(PACKAGE).tar.gz"

test-install: package $(TEST_ENV)/.ready
	$(WITH_TEST_ENV) pytest tests/install

clean:
	rm -rf build

$(BUILD_ENV)/.ready:
	@tools/create-environment.sh environment.yml "$(@D)"
$(TEST_ENV)/.ready:
	@tools/create-environment.sh tests/environment.yml "$(@D)"
$(CLIENTS_ENV)/.ready:
	@tools/create-environment.sh tests/clients.yml "$(@D)"
$(FUZZ_ENV)/.ready:
	@tools/create-environment.sh tests/fuzz/environment.yml "$(@D)"
$(ENGINES_ENV)/.ready:
	@tools/create-environment.sh tests/engines.yml "$(@D)"
$(LINT_ENV)/.ready:
	@tools/create-environment.sh .ci/environment.yml "$(@D)"
$(DEPLOY_ENV)/.ready:
	@tools/create-environment.sh deploy/environment.yml "$(@D)"
