# Installation and release archives (in build/dist). See docs/internals/releasing.md.

VERSION := $(shell sed -n 's/.*LOCALDB_VERSION "\(.*\)"/\1/p' include/base/version.h)
DIST := $(BUILD)/dist
ARCH := $(shell uname -m)
DIST_NAME := localdb-$(VERSION)-$(SYSTEM)-$(ARCH)
DIST_BINARY := $(BUILD)/release/localdb

CONTROL_FLOW_x86_64 := -fcf-protection
CONTROL_FLOW_aarch64 := -mbranch-protection=standard
# Unwind tables would be 9% of the stripped executable, which never unwinds: it has no exceptions,
# thread cancellation or backtraces.
DIST_CFLAGS_linux := -fPIE -fstack-clash-protection $(CONTROL_FLOW_$(ARCH)) \
	-fno-asynchronous-unwind-tables -fno-unwind-tables
DIST_CFLAGS := -O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong \
	$(DIST_CFLAGS_$(SYSTEM))
DIST_LDFLAGS_linux := -pie -s -Wl,-z,relro,-z,now,-z,noexecstack,--gc-sections,--as-needed
DIST_LDFLAGS_macos := -Wl,-dead_strip,-x

# A release optimizes for size the code that is not on the path of a query or write.
COLD_SOURCES := $(wildcard src/planner/*.c src/planner/*/*.c src/cli/setup/*.c src/cli/demo/*.c \
	src/cli/approve.c src/cli/eval.c src/console/*.c src/http/*.c src/config/config_*.c \
	src/dispatch/approval_*.c src/remote/connection_string*.c src/remote/driver*.c \
	src/remote/dictionary.c src/snapshot/prune*.c)
$(COLD_SOURCES:%.c=$(BUILD)/%.o): MODULE_CFLAGS = $(COLD_CFLAGS)

# usage: $(call pack,EXECUTABLE,SYSTEM-ARCH). A .zip for Windows, and a .tar.gz for the others.
pack = src/release/pack $(1) $(DIST)/localdb-$(VERSION)-$(2)

.PHONY: install dist test-dist dist-mcpb test-mcpb check-macos lint-release test-fresh \
	test-sqlite-build test-shared-sqlite

install: all
	src/release/stage $(BUILD)/localdb "$(DESTDIR)$(PREFIX)"

# Each set of static libraries has its own object directory. make does not track those libraries,
# so the executable is always relinked.
dist:
	@third_party/install build static
	@static=$$(CC="$(CC)" CFLAGS="$(DIST_CFLAGS)" third_party/build-static) && \
	objects=$(BUILD)/release/$${static##*/} && rm -f $$objects/localdb && \
	PKG_CONFIG_PATH="$$static/lib/pkgconfig" $(MAKE) $(PARALLEL) BUILD=$$objects \
		CFLAGS="$(DIST_CFLAGS) -ffunction-sections -fdata-sections" COLD_CFLAGS=-Os \
		SQLITE_CFLAGS="$(DIST_CFLAGS)" LDFLAGS="$(DIST_LDFLAGS_$(SYSTEM))" all && \
	rm -f $(DIST_BINARY) && cp $$objects/localdb $(DIST_BINARY)
	@$(call pack,$(DIST_BINARY),$(SYSTEM)-$(ARCH))

test-dist: dist
	@third_party/install release
	@tests/release/archive $(DIST)/$(DIST_NAME).tar.gz

# Bundles every archive in build/dist.
dist-mcpb:
	@third_party/install build bundle
	@$(MAKE) $(PARALLEL) all
	@node src/release/mcpb/pack.js $(BUILD)/localdb $(DIST)
	@src/release/checksums $(DIST)

test-mcpb: dist
	@third_party/install clients
	@$(MAKE) $(PARALLEL) dist-mcpb
	@BUNDLE=$(abspath $(DIST))/localdb-$(VERSION).mcpb node --test tests/release/mcpb.test.js

test-sqlite-build:
	@third_party/install build sqlite-sqlite.org
	@tests/release/sqlite

test-shared-sqlite:
	@third_party/install build test
	+@tests/release/shared-sqlite $(BUILD)/shared-sqlite $(MAKE) $(PARALLEL)

check-macos:
	@third_party/install build test
	@tests/release/macos $(BUILD)/macos $(MAKE) $(PARALLEL)

lint-release:
	@third_party/install release clients
	git grep -lE '^.(!/bin/sh| shellcheck shell)' | xargs shellcheck --severity=warning
	tests/clients/node_modules/.bin/eslint --config tests/clients/eslint.config.js \
		src/release/mcpb tests/release
	tests/release/conda-tool actionlint .github/workflows/*.yml

test-fresh: dist
	@third_party/install fresh
	@tests/release/fresh $(DIST)/$(DIST_NAME).tar.gz
