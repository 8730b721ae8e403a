name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # The image is Debian 12 with rustup. Each stage installs the rest: Clang, hwloc, MPICH, Chromium.
  linux:
    runs-on: ubuntu-24.04
    container:
      image: rust:1.95-bookworm
      options: --init --shm-size=1g # MPI and Chromium use shared memory
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory '*' # the checkout is not root's
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/filch
          key: linux-${{ github.sha }}
          restore-keys: linux-
      - run: .ci/run
        env:
          CCACHE_MAXSIZE: 1G

  # The `rust-version` of Cargo.toml.
  oldest-rust:
    runs-on: ubuntu-24.04
    container: rust:1.85-bookworm
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - run: cargo test

  # Real Arm cores reorder memory accesses, which qemu-user on x86-64 does not.
  arm:
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 90
    env:
      CMAKE_FLAGS: -DFILCH_WERROR=ON
    steps:
      - uses: actions/checkout@v4
      - run: make test
      - run: make tsan # with hwloc

  toolchains:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        name: [portable, gcc-11, clang-14, libc++, windows]
    steps:
      - uses: actions/checkout@v4
      - run: tests/platforms/run ${{ matrix.name }}

  macos-and-msvc:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, windows-2022]
        portable: ["OFF", "ON"]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: google/googletest
          ref: v1.15.2
          path: build/googletest-source
      - name: Build GoogleTest
        run: |
          cmake -S build/googletest-source -B build/googletest -DCMAKE_BUILD_TYPE=Release \
            -DCMAKE_CXX_STANDARD=20 -DBUILD_GMOCK=OFF -Dgtest_force_shared_crt=ON
          cmake --build build/googletest --config Release --parallel 3
          cmake --install build/googletest --config Release --prefix "$PWD/build/prefix"
      - name: Build filch
        run: |
          cmake -S . -B build/release -DCMAKE_BUILD_TYPE=Release -DFILCH_BUILD_CLI=OFF \
            -DFILCH_PORTABLE=${{ matrix.portable }} -DCMAKE_PREFIX_PATH="$PWD/build/prefix"
          cmake --build build/release --config Release --parallel 3
      - name: Test
        run: ctest --test-dir build/release -C Release --output-on-failure --no-tests=error
