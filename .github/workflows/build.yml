# Tests on each system and builds the release files. A tag vVERSION also creates a draft release.
name: Build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

env:
  WERROR: 1

jobs:
  gcc:
    runs-on: ubuntu-24.04
    container:
      image: gcc:16
      options: --init
    steps:
      - uses: actions/checkout@v7
      - run: make test

  # A release requires at least the glibc version that it was built with.
  linux:
    runs-on: ${{ matrix.runner }}
    container:
      image: debian:bookworm
      options: --init
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v7
      - run: make demo
      - run: make test
      - run: make test-dist
      - uses: actions/upload-artifact@v7
        with:
          name: linux-${{ runner.arch }}
          path: build/dist/localdb-*

  # Outside Debian and macOS, SQLite is the pinned release from sqlite.org.
  ubuntu:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - run: make demo
      - run: make test

  macos:
    runs-on: macos-26
    steps:
      - uses: actions/checkout@v7
      - run: make demo
      - name: make test, except the two programs that depend on Linux's /proc and memory limit
        run: |
          names=$(printf '%s\n' tests/test_*.c | sed 's/.*test_\(.*\)\.c/\1/' | grep -vx -e cost -e limits)
          make test T="$(echo "$names" | xargs)"
      - run: make test-dist
      - uses: actions/upload-artifact@v7
        with:
          name: macos
          path: build/dist/localdb-*

  windows-build:
    runs-on: ubuntu-24.04
    container:
      image: debian:bookworm
      options: --init
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - run: make test-windows
      - run: make dist-windows
      - uses: actions/upload-artifact@v7
        with:
          name: windows
          path: build/dist/localdb-*

  windows:
    needs: windows-build
    runs-on: windows-2022
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          name: windows
      - run: tests/release/zip localdb-*.zip

  docker:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - run: docker build -f src/release/Dockerfile -t localdb .
      - run: |
          . tests/release/checks
          docker run --rm -v shop:/data localdb demo shop.db
          run_check "serves MCP" assert_mcp_server docker run -i --rm -v shop:/data localdb

  release:
    needs: [gcc, linux, ubuntu, macos, windows, docker]
    runs-on: ubuntu-24.04
    container: gcc:16
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - uses: actions/download-artifact@v8
        with:
          path: build/dist
          merge-multiple: true
      - name: make dist-mcpb, which bundles one architecture per system
        run: |
          mv build/dist/*-linux-aarch64.tar.gz build
          make dist-mcpb
          mv build/*.tar.gz build/dist
          src/release/checksums build/dist
      - uses: actions/upload-artifact@v7
        with:
          name: release
          path: build/dist
      - if: github.ref_type == 'tag'
        run: |
          test -f "build/dist/localdb-${GITHUB_REF_NAME#v}.mcpb"
          apt-get update && apt-get install -y --no-install-recommends gh
          gh release create "$GITHUB_REF_NAME" --draft --notes-file CHANGELOG.md build/dist/*
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
