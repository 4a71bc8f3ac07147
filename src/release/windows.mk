# Windows: built on Debian or Ubuntu with mingw-w64, and tested there under Wine.

MINGW := x86_64-w64-mingw32
# Debian's mingw-w64 has GCC 12, which builds the libraries and links, but does not support C23.
WINDOWS_CC := clang-22 --target=$(MINGW)
WINDOWS_CFLAGS := -O2 -fstack-protector-strong
WINDOWS_DEFINES := -D_WIN32_WINNT=0x0A00 -D__USE_MINGW_ANSI_STDIO
WINDOWS_FILES := $(wildcard src/base/windows/* tests/windows/*.c tests/support/windows/*)
# Most other tests need a shell, a pseudo-terminal, sockets or system-call fault injection.
WINDOWS_TESTS := audit base branch differential dry_run elicitation export hidden_columns hint history \
	import json live merge parent_identity policy protocol prune query renames replay round_trip \
	schema_tools script_run tools undo worker \
	write_approval write_files write_impact write_restore write_scripts

# usage: $(call make_for_windows,GOALS,EXTRA_LIBRARIES)
make_for_windows = \
	static=$$(CC=$(MINGW)-gcc CFLAGS="$(WINDOWS_CFLAGS)" third_party/build-static \
		cjson libsodium libmicrohttpd curl $(2)) && \
	$(MAKE) $(PARALLEL) SYSTEM=windows STATIC="$$static" BUILD=$(BUILD)/windows/$${static\#\#*/} \
		TOP=$(BUILD) CC="$(WINDOWS_CC)" AR=$(MINGW)-ar CFLAGS="$(WINDOWS_CFLAGS)" \
		SQLITE_CC=$(MINGW)-gcc SQLITE_CFLAGS="$(WINDOWS_CFLAGS)" $(1)

.PHONY: dist-windows test-windows lint-windows pack-exe run-exe-tests

dist-windows:
	@third_party/install build static windows
	+@$(call make_for_windows,pack-exe)

test-windows:
	@third_party/install build static windows wine clients
	+@$(call make_for_windows,pack-exe run-exe-tests,cmocka)

# The libraries' headers are portable, so the host's are used.
lint-windows: LIBRARY_CFLAGS = $(WINDOWS_DEFINES) -idirafter /usr/include
lint-windows: $(SQLITE_STAMP)
	@third_party/install build test windows lint
	@third_party/llvm clang-format --dry-run -Werror $(WINDOWS_FILES)
	@printf '%s\n' $(filter %.c,$(WINDOWS_FILES)) | xargs -P $(JOBS) -I FILE third_party/llvm \
		clang-tidy --quiet FILE -- --target=$(MINGW) $(LANGUAGE) $(TEST_LANGUAGE) $(WARNINGS)

ifeq ($(SYSTEM),windows)

DIST := $(TOP)/dist
LIBRARY_CFLAGS := -I$(STATIC)/include -DCJSON_HIDE_SYMBOLS -DSODIUM_STATIC -DCURL_STATICLIB \
	$(WINDOWS_DEFINES)
LIBRARY_LIBS := $(SQLITE_LIBS) -L$(STATIC)/lib -lcjson -lsodium -lmicrohttpd -lcurl \
	-lws2_32 -lcrypt32 -lbcrypt -lole32 -luuid
TEST_LANGUAGE := -Itests -include support/windows/posix.h \
	-DLOCALDB_BINARY='"Z:$(abspath $(BUILD))/localdb.exe"'
# Linux's default stack size of 8 MiB, which the nesting limits assume.
LINK_EXE = $(MINGW)-gcc $(CFLAGS) -static -s -Wl,--stack,8388608,--no-insert-timestamp -o $@ $^ \
	$(LIBRARY_LIBS)

EXE_TESTS := $(patsubst %.c,$(BUILD)/%.exe,\
	$(call find_tests,$(or $(T),$(WINDOWS_TESTS) system),tests/test tests/windows/test))
EXE_SUPPORT := $(patsubst %,$(BUILD)/tests/support/%.o,application bank config_fixture direct fixture \
	json_check merge_case model scratch server store_case write_case windows/host windows/posix)
.SECONDARY: $(EXE_TESTS:.exe=.o) $(EXE_SUPPORT)

$(BUILD)/manifest.o: src/release/windows/localdb.rc src/release/windows/localdb.manifest
	@mkdir -p $(@D)
	@$(MINGW)-windres -I $(<D) -o $@ $<

$(BUILD)/localdb.exe: $(MAIN) $(BUILD)/manifest.o src/release/windows/exports.def \
		$(ARCHIVES) \
		$(wildcard $(STATIC)/lib/lib[ms]*.a $(STATIC)/lib/libc[ju]*.a)
	@echo "LINK $@"
	@$(LINK_EXE)

$(BUILD)/tests/%.exe: $(BUILD)/tests/%.o $(BUILD)/manifest.o $(EXE_SUPPORT) $(ARCHIVES)
	@$(LINK_EXE) -lcmocka

pack-exe: $(BUILD)/localdb.exe
	@$(call pack,$<,windows-x86_64)
	@cp $< $(DIST)/localdb.exe

run-exe-tests: $(BUILD)/localdb.exe $(EXE_TESTS)
	@JOBS=$(JOBS) tests/windows/run $(abspath $(TOP)/wine $^)

endif
