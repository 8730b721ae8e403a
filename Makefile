# Thin wrappers over the CMake presets. Each installs the packages that it needs.
BUILD_PACKAGES = g++ cmake ninja-build libhwy-dev libpng-dev libcli11-dev nlohmann-json3-dev
TEST_PACKAGES = $(BUILD_PACKAGES) ccache libcuckoo-dev libgtest-dev pkg-config python3 zlib1g-dev
CLANG_PACKAGES = clang-19 libclang-rt-19-dev libhwloc-dev
MPI_PACKAGES = mpich libmpich-dev
CONFORMANCE_PACKAGES = g++-12 gfortran-12 xz-utils python3-venv libtbb-dev
PACKAGING_PACKAGES = git dpkg-dev file
LINT_PACKAGES = $(TEST_PACKAGES) $(CLANG_PACKAGES) $(MPI_PACKAGES) \
  clang-format-19 clang-tidy-19 clang-tools-19 python3-venv

# $(call build,PRESET[,FLAGS]) and $(call check,PRESET)
build = cmake --preset $(1) $(CMAKE_FLAGS) $(2) && cmake --build --preset $(1)
check = $(call build,$(1)) && ctest --preset $(1)

.PHONY: run test tsan asan models weaken soak platforms packages mpi accuracy rust lint bench clean

run:
	@tools/need $(BUILD_PACKAGES)
	$(call build,run)
	build/run/filch mandelbrot $(ARGS)

test:
	@tools/need $(TEST_PACKAGES)
	$(call check,release)

# What .ci/run needs, in one round of apt. The last is for bench/check.
.PHONY: prerequisites
prerequisites:
	@tools/need $(LINT_PACKAGES) $(PACKAGING_PACKAGES) $(CONFORMANCE_PACKAGES) libomp-19-dev

# The check before each commit. Its parts run side by side, as each begins with one long compile.
# The suites come last: beside a compiler, each yield of a worker costs a whole time slice.
SINCE = HEAD
QUICK_SUITES = library
.PHONY: check check-lint check-build check-models
check:
	@tools/need $(LINT_PACKAGES)
	@$(MAKE) --no-print-directory --jobs=3 --output-sync=target check-lint check-build check-models
	for suite in $(QUICK_SUITES); do \
	  ctest --test-dir build/release/tests/$$suite -j 2 --output-on-failure --no-tests=error || exit; \
	done

check-lint:
	tools/lint $(SINCE)

check-build:
	$(call build,release) --target $(QUICK_SUITES:%=tests/%/all)

check-models:
	$(call build,models) --target filch_models
	build/models/tests/model/filch_models --percent 10

tsan asan:
	@tools/need $(TEST_PACKAGES) $(CLANG_PACKAGES)
	$(call check,$@)

models:
	@tools/need $(TEST_PACKAGES)
	$(call check,models)

weaken:
	@tools/need $(TEST_PACKAGES) python3
	python3 -B tests/model/weaken.py $(ARGS)

soak: ARGS = --seconds 1800
soak:
	@tools/need $(TEST_PACKAGES)
	$(call build,release) --target filch_soak
	build/release/tests/soak/filch_soak $(ARGS)

platforms:
	tests/platforms/run $(ARGS)

packages:
	@tools/need $(TEST_PACKAGES) $(PACKAGING_PACKAGES)
	$(call build,release)
	tests/install/run build/release

mpi:
	@tools/need $(TEST_PACKAGES) $(MPI_PACKAGES)
	$(call build,release,-DFILCH_MPI=ON) && ctest --preset release -L mpi

# Other projects' tests, on filch. ARGS go to each runner, and all take --quick.
.PHONY: conformance conformance-build conformance-openmp conformance-pstl conformance-rayon
conformance: conformance-openmp conformance-pstl conformance-rayon

conformance-build:
	@tools/need $(TEST_PACKAGES) $(CONFORMANCE_PACKAGES)
	$(call build,release) --target filch_cli

conformance-openmp: conformance-build
	python3 -B tests/conformance/libgomp.py build/release/filch $(ARGS)
	$(if $(ARGS),,tests/conformance/scikit-learn build/release/filch)

conformance-pstl: conformance-build
	python3 -B tests/conformance/libstdcxx.py build/release/src/libfilch.a $(ARGS)

conformance-rayon:
	@tools/need $(TEST_PACKAGES)
	CXX="$(CURDIR)/tools/cached $(CXX)" CC_KNOWN_WRAPPER_CUSTOM=cached \
	  python3 -B tests/conformance/rayon.py $(ARGS)

# Reports on Rayon programs. The crates' core is compiled as rust/check does it.
.PHONY: rust-reports planted-rust
planted-rust:
	CXX="$(CURDIR)/tools/cached $(CXX)" CC_KNOWN_WRAPPER_CUSTOM=cached cargo build --release --quiet \
	  --manifest-path tests/report/rust/Cargo.toml --target-dir build/planted-rust

rust-reports: conformance-build planted-rust
	cd build && FILCH_PROGRAM=$(CURDIR)/build/release/filch PYTHONPATH=../tests/report:../tests/tools \
	  FILCH_PLANTED=$(CURDIR)/build/planted-rust/release/planted \
	  timeout 300 python3 -B -m unittest rayon_test

accuracy: planted-rust
	@tools/need $(TEST_PACKAGES) imagemagick fonts-dejavu-core par2 primecount-bin python3-venv
	$(call build,release) --target filch_cli tests/report/all
	python3 -B tests/report/accuracy.py $(ARGS)

rust:
	rust/check

lint:
	@tools/need $(LINT_PACKAGES)
	tools/lint

bench:
	python3 -B bench/run.py $(ARGS)

clean:
	rm -rf build

.PHONY: simulate calibrate

simulate:
	@tools/need $(TEST_PACKAGES) python3-venv
	$(call build,models) --target filch_simulator
	python3 -m venv build/simulate/venv
	build/simulate/venv/bin/pip install --quiet --disable-pip-version-check -r bench/requirements.txt
	build/simulate/venv/bin/python -B tests/simulator/simulate.py $(ARGS)

calibrate:
	@tools/need $(TEST_PACKAGES)
	$(call build,models) --target filch_simulator filch_unsimulated
	python3 -B tests/simulator/calibrate.py $(ARGS)
