# make               build build/localdb
# make demo          install what is missing, build, and run a short MCP exchange
# make test          run the tests under ASan and UBSan; T=json runs only tests/test_json.c
# make test-threads  run the tests of the threaded frontends under ThreadSanitizer
# make soak          run the crash, fault and live-writer tests at their full size
# make fuzz          run each target in tests/fuzz for FUZZ_SECONDS; T=sql runs only fuzz_sql.c
# make test-clients  drive the server with the official MCP client libraries
# make test-console  drive the console's page in Chromium
# make test-servers  read from a MariaDB and a PostgreSQL that it installs and starts
# make bench         measure speed against baselines and other servers; see docs/performance.md
# make lint          check format and style; F="src/base/log.c" checks only those C files
# make install       install under PREFIX (/usr/local), below DESTDIR if that is set
# make dist          pack a release for this system in build/dist; see docs/internals/releasing.md
# make dist-windows  cross-build localdb.exe with mingw-w64; make test-windows tests it under Wine
#
# WERROR=1 turns warnings into errors. SQLITE_ORIGIN and SQLITE_SRC select the SQLite to link: see
# docs/install.md. Written for GNU make 3.81, which macOS ships.

BUILD ?= build
CFLAGS ?= -O2 -g
PREFIX ?= /usr/local
JOBS ?= 2
FUZZ_SECONDS ?= 60
SYSTEM := $(if $(filter Darwin,$(shell uname -s)),macos,linux)
ifeq ($(origin CC),default)
CC := $(shell third_party/compiler)
endif
FAMILY := $(if $(filter windows,$(SYSTEM)),windows,posix)

# Expanded on first use, which is after third_party/install has run.
pkg_config = $(shell third_party/pkg-config $(1))
LIBRARIES := libcjson libsodium
find_cflags = $(eval FOUND_CFLAGS := $(call pkg_config,--cflags $(LIBRARIES) libmicrohttpd odbc))
LIBRARY_CFLAGS = $(if $(FOUND_CFLAGS),,$(find_cflags))$(FOUND_CFLAGS)
LIBRARY_LIBS = $(SQLITE_LIBS) $(call pkg_config,--libs $(LIBRARIES)) -lm -ldl -pthread $(LIBS_$(SYSTEM))
LIBS_macos := -liconv

WARNINGS := -Wall -Wextra $(if $(WERROR),-Werror)
# cJSON's pkg-config file names the header's own directory, but the sources include <cjson/cJSON.h>.
LANGUAGE = -std=c23 -D_DEFAULT_SOURCE -DSQLITE_ENABLE_PREUPDATE_HOOK -Iinclude \
	$(patsubst -I%,-isystem %,$(patsubst %/cjson,%,$(SQLITE_INCLUDES) $(LIBRARY_CFLAGS)))
TEST_LANGUAGE = -Itests -DLOCALDB_BINARY='"$(abspath $(BUILD))/localdb"' \
	$(call pkg_config,--cflags cmocka)
SANITIZE := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all

MAIN := $(BUILD)/src/cli/main.o
SOURCES := $(filter-out src/base/%,$(wildcard src/*/*.c src/*/*/*.c)) \
	$(wildcard src/base/*.c src/base/$(FAMILY)/*.c)
OBJECTS := $(filter-out $(MAIN),$(patsubst %.c,$(BUILD)/%.o,$(sort $(SOURCES))))
# The console page is linked last, so that it shares no memory pages with data that an MCP server
# reads.
ARCHIVES := $(BUILD)/liblocaldb.a $(BUILD)/libpage.a
PAGE := src/console/page
find_page_entries = $(if $(wildcard $(PAGE)),$(sort $(shell find $(PAGE) -type $(1) ! -name '.*')))
SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c tests/support/$(FAMILY)/*.c))
# usage: $(call find_tests,NAMES,PREFIXES)
# Expands to the existing files PREFIX_NAME.c. A name that matches no file is an error.
find_tests = $(foreach name,$(1),$(or $(wildcard $(2:%=%_$(name).c)),\
	$(error No file matches the test name '$(name)': expected $(2:%=%_$(name).c))))
# The same check for use in a recipe: expands to nothing.
require_tests = $(if $(call find_tests,$(1),$(2)),)
TEST_SOURCES := $(call find_tests,$(or $(T),*),tests/test tests/fuzz/fuzz tests/windows/test)
REPLAYS := $(patsubst %.c,$(BUILD)/%,$(filter tests/fuzz/%,$(TEST_SOURCES)))
TESTS := $(patsubst %.c,$(BUILD)/%,$(filter tests/test_%,$(TEST_SOURCES))) $(REPLAYS)
SERVER_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/servers/test_*.c))
THREADED := console worker protocol elicitation cli_terminal cli_tools
SOAKED := faults corruption migration effect live kills limits fts_merge_model serial_oracle
F ?= $(filter-out $(WINDOWS_FILES),$(wildcard include/*/*.h include/*/*/*.h src/*/*.[ch] \
	src/*/*/*.[ch] tests/*.[ch] tests/*/*.[ch] tests/support/*/*.c))

PRETTIER := tests/console/node_modules/.bin/prettier --log-level warn '{src,tests}/**/*.{js,mjs}'

.PHONY: all demo test soak run-tests fuzz run-fuzzers test-clients bench lint lint-c format clean
.SECONDARY: $(TESTS:%=%.o) $(SERVER_TESTS:%=%.o) $(BUILD)/tests/fuzz/replay.o $(BUILD)/tests/fuzz/engine.o
.DELETE_ON_ERROR:
# Otherwise a built-in rule would build the directory src/console/page from page.c.
.SUFFIXES:

all: $(BUILD)/localdb

include third_party/sqlite/sqlite.mk

$(BUILD)/localdb: $(MAIN) $(ARCHIVES)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARY_LIBS)

TEST_ARCHIVES := $(BUILD)/libsupport.a $(ARCHIVES)
LINK_TEST = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARY_LIBS) $(call pkg_config,--libs cmocka)

$(BUILD)/tests/test_%: $(BUILD)/tests/test_%.o $(TEST_ARCHIVES)
	$(LINK_TEST)

$(BUILD)/tests/test_extension: | $(BUILD)/tests/sample.so
$(BUILD)/tests/sample.so: tests/extension/sample.c $(SQLITE_STAMP)
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -shared -fPIC -o $@ $<

$(SERVER_TESTS): %: %.o $(TEST_ARCHIVES)
	$(LINK_TEST)

$(REPLAYS): %: %.o $(BUILD)/tests/fuzz/replay.o $(TEST_ARCHIVES)
	$(LINK_TEST)

$(REPLAYS:%=%.fuzzer): %.fuzzer: %.o $(BUILD)/tests/fuzz/engine.o $(TEST_ARCHIVES)
	$(LINK_TEST) -fsanitize=fuzzer

# Archives, so that each test links only what it uses.
$(BUILD)/liblocaldb.a: $(OBJECTS)
$(BUILD)/libpage.a: $(BUILD)/page_files.o
$(BUILD)/libsupport.a: $(SUPPORT)
$(BUILD)/%.a:
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/tests/%.o: EXTRA = $(TEST_LANGUAGE)
$(BUILD)/%.o: %.c $(SQLITE_STAMP)
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(LANGUAGE) $(EXTRA) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(MODULE_CFLAGS) -MMD -MP -c -o $@ $<

# Directories are prerequisites too, so that deleting a file triggers a rebuild.
$(BUILD)/page_files.o: src/console/embed src/console/page.h $(call find_page_entries,f) $(call find_page_entries,d) \
		| $(BUILD)/compiler-checked
	@mkdir -p $(@D)
	@echo "EMBED $(PAGE)"
	@src/console/embed $(PAGE) $(call find_page_entries,f) >$(@:.o=.c)
	@$(CC) -std=c23 -Isrc/console --embed-dir=$(PAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $(@:.o=.c)

$(BUILD)/compiler-checked:
	@third_party/compiler $(CC) || { \
		echo "localdb is C23, and needs GCC 16 or clang 19 or newer."; \
		echo "Run third_party/install build, or set CC to such a compiler."; exit 1; }
	@mkdir -p $(@D) && touch $@

# A sub-make runs JOBS jobs in parallel, unless it inherits the parent's jobserver.
PARALLEL = --no-print-directory $(if $(findstring -j,$(MAKEFLAGS)),,-j$(JOBS))

demo:
	@third_party/install build
	@$(MAKE) $(PARALLEL) all
	@$(BUILD)/localdb demo

test:
	@third_party/install build test
	@$(MAKE) $(PARALLEL) BUILD=$(BUILD)/sanitized CFLAGS="$(SANITIZE)" run-tests

# Reports go to files, because a test may discard a child's stderr or expect the child to fail.
RACE_REPORT := $(abspath $(BUILD))/threads/race-report
.PHONY: test-threads
test-threads:
	@third_party/install build test threads
	@rm -f $(RACE_REPORT).*
	@TSAN_OPTIONS="halt_on_error=1 atexit_sleep_ms=0 log_path=$(RACE_REPORT)" \
		$(MAKE) $(PARALLEL) BUILD=$(BUILD)/threads SQLITE_DIRECTORY=$(SQLITE_DIRECTORY) \
		CFLAGS="-O0 -g -fsanitize=thread" T="$(or $(T),$(THREADED))" run-tests; \
	status=$$?; ! cat $(RACE_REPORT).* 2>/dev/null && exit $$status

# Without sanitizers, which would make it take hours.
soak:
	@third_party/install build test
	@SOAK=1 $(MAKE) $(PARALLEL) T="$(if $(T),$(T),$(SOAKED))" run-tests

# Two programs per job, because the tests spend much of their time waiting for syncs and locks.
run-tests: $(BUILD)/localdb $(TESTS)
	$(call require_tests,$(T),tests/test tests/fuzz/fuzz)
	@JOBS=$$((2 * $(JOBS))) tests/support/run $(TESTS)

fuzz:
	@third_party/install build test fuzz
	@third_party/llvm $(MAKE) $(PARALLEL) BUILD=$(BUILD)/fuzz CC=clang \
		CFLAGS="$(SANITIZE) -fsanitize=fuzzer-no-link" run-fuzzers

run-fuzzers: $(REPLAYS:%=%.fuzzer)
	$(call require_tests,$(T),tests/fuzz/fuzz)
	@tests/fuzz/run $(FUZZ_SECONDS) $(abspath $^)

test-clients:
	@third_party/install build clients
	@$(MAKE) $(PARALLEL) all
	cd tests/clients && LOCALDB_BINARY="$(abspath $(BUILD))/localdb" node --test

.PHONY: test-console
test-console:
	@third_party/install build page browser
	@$(MAKE) $(PARALLEL) all
	cd tests/console && LOCALDB_BINARY="$(abspath $(BUILD))/localdb" \
		node --test --test-concurrency=$(JOBS)

.PHONY: test-servers run-server-tests
test-servers:
	@third_party/install build test servers
	@$(MAKE) $(PARALLEL) BUILD=$(BUILD)/sanitized CFLAGS="$(SANITIZE)" run-server-tests

# One at a time, since some of them restart a server.
run-server-tests: $(BUILD)/localdb $(SERVER_TESTS)
	@JOBS=1 tests/servers/with-servers tests/support/run $(SERVER_TESTS)

bench:
	@third_party/install build bench page browser servers
	@$(MAKE) $(PARALLEL) all $(BUILD)/tests/bench/baseline >&2
	@BUILD="$(BUILD)" node tests/bench/main.js

$(BUILD)/tests/bench/baseline: tests/bench/baseline.c $(SQLITE_STAMP)
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CFLAGS) $(LDFLAGS) -o $@ $< $(LIBRARY_LIBS)

lint:
	@third_party/install build test lint clients page
	@$(MAKE) $(PARALLEL) all
	$(call require_tests,$(THREADED) $(SOAKED) $(WINDOWS_TESTS),tests/test)
	tests/support/layers $(BUILD)
	tests/support/hint-names
	@$(MAKE) --no-print-directory lint-c $(if $(wildcard /etc/debian_version),lint-windows)
	cd tests/clients && npx --no-install eslint .
	cd tests && clients/node_modules/.bin/eslint --config clients/eslint.config.js bench windows
	tests/console/node_modules/.bin/eslint --config tests/console/eslint.config.js \
		src/console/page tests/console
	cd tests/console && npx --no-install tsc
	$(PRETTIER) --check

lint-c: $(SQLITE_STAMP)
	@third_party/llvm clang-format --dry-run -Werror $(F)
	@printf '%s\n' $(filter %.c,$(F)) | xargs -P $(JOBS) -I FILE \
		third_party/llvm clang-tidy --quiet FILE -- $(LANGUAGE) $(TEST_LANGUAGE) $(WARNINGS)

format:
	@third_party/install lint page
	third_party/llvm clang-format -i $(F)
	$(PRETTIER) --write

clean:
	rm -rf $(BUILD)

include $(sort $(wildcard src/release/*.mk))

-include $(wildcard $(BUILD)/src/*/*.d $(BUILD)/src/*/*/*.d $(BUILD)/tests/*.d $(BUILD)/tests/*/*.d \
	$(BUILD)/tests/*/*/*.d)
