"""Fetches the peers by package name and builds the contenders."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

from harness.cases import CRATE, EARLIER, FORK_UNION, GRAPH_PEERS, Names

SOURCE = Path(__file__).resolve().parents[1]
BUILD = SOURCE.parent / "build" / "bench"
BIN = BUILD / "bin"
CONDA = BUILD / "conda"
MANIFEST = SOURCE / "rust" / "Cargo.toml"
RUST_OUTPUT = BUILD / "cargo" / "release" / "examples"

DRIVER_PACKAGES = ("libcli11-dev", "nlohmann-json3-dev")
PEER_PACKAGES = {"tbb": "libtbb-dev", "llvm-openmp": "libomp-19-dev"}
CRATES = (CRATE, "rayon", "chili", "forte", "tokio", "smol")


@dataclass(frozen=True)
class Built:
    compiler: str
    rustc: str
    versions: dict[str, str]
    """Every contender that could be built, with its version if it has one."""


def attempt(*command: str | Path) -> str | None:
    """The command's output, or None, after a warning, if it is not there or fails."""
    if not shutil.which(command[0]):
        print(f"warning: {command[0]} is not installed", file=sys.stderr)
        return None
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        return done.stdout
    words = " ".join(map(str, command))
    print(f"warning: `{words}` failed:\n{done.stderr[-2000:]}", file=sys.stderr)
    return None


def fetch_apt(packages: list[str]) -> None:
    if not shutil.which("apt-get"):
        return
    listing = attempt("dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package}\n") or ""
    wanted = [name for name in packages if f"installed {name}" not in listing.splitlines()]
    if wanted and os.geteuid() != 0:
        print(f"warning: please run: sudo apt-get install {' '.join(wanted)}", file=sys.stderr)
    elif wanted:
        print("installing", *wanted, file=sys.stderr)
        attempt("apt-get", "update")
        for name in wanted:
            attempt("apt-get", "install", "--yes", "--no-install-recommends", name)


def _fetch_conda() -> None:
    if not (CONDA / "include" / "taskflow").exists():
        channel = ("--override-channels", "--channel", "conda-forge")
        attempt("micromamba", "create", "-y", "-p", CONDA, *channel, "taskflow=4", "tbb-devel")


def _fetch_fork_union() -> Path | None:
    """The folder of its C++ headers, which ship in its crate."""
    metadata = attempt("cargo", "metadata", "--format-version=1", "--manifest-path", MANIFEST)
    for package in json.loads(metadata)["packages"] if metadata else ():
        if package["name"] == "forkunion":
            return Path(package["manifest_path"]).parent / "include"
    return None


def _build_rust(name: str, jobs: int) -> None:
    example = name.replace("-", "_")
    features = ("--features", name) if name in CRATES else ()
    # Forte asks for a newer compiler than it needs.
    options = ("--release", "--ignore-rust-version", f"--jobs={jobs}", "--example", example)
    places = ("--manifest-path", MANIFEST, "--target-dir", BUILD / "cargo")
    if attempt("cargo", "build", *options, *features, *places) is None:
        (RUST_OUTPUT / f"lib{example}.a").unlink(missing_ok=True)


def _cmake(*arguments: str | Path) -> None:
    if subprocess.run(["cmake", *arguments], stdout=sys.stderr, check=False).returncode != 0:
        raise SystemExit("The benchmark did not build.")


def configure(names: Names, jobs: int) -> None:
    """Gets what these contenders need. One that cannot be had is left out."""
    fetch_apt([*DRIVER_PACKAGES, *(PEER_PACKAGES[n] for n in names if n in PEER_PACKAGES)])
    options = [f"-DBENCH_CONDA_PREFIX={CONDA}", "-DCMAKE_BUILD_TYPE=Release"]
    if set(GRAPH_PEERS) & set(names):
        _fetch_conda()
    if set(FORK_UNION) & set(names):
        options.append(f"-DBENCH_FORK_UNION_INCLUDE={_fetch_fork_union() or ''}")
    libraries: list[str] = []
    for name in ("rust-serial", *CRATES):
        if name in names:
            _build_rust(name, jobs)
        libraries += map(str, RUST_OUTPUT.glob(f"lib{name.replace('-', '_')}.a"))
    options.append(f"-DBENCH_RUST_LIBRARIES={';'.join(libraries)}")
    if shutil.which("ninja") and not (BUILD / "CMakeCache.txt").exists():
        options.append("-GNinja")
    _cmake("-S", SOURCE, "-B", BUILD, "--log-level=WARNING", *options)


def compile_contenders(names: Names, jobs: int) -> None:
    targets = [f"bench-{name}" for name in names if name in _found()[1]]
    targets += ["bench-probe", "plain-fib"]
    _cmake("--build", BUILD, "--parallel", str(jobs), "--target", *targets)


def build_earlier(commit: str, jobs: int) -> None:
    """Builds filch's contender from another commit of this repository, library and all."""
    name = attempt("git", "-C", SOURCE, "rev-parse", "--verify", "--end-of-options", commit)
    if name is None:
        raise SystemExit(f"{commit!r} is not a commit of this repository.")
    tree = BUILD / "earlier" / name.strip()
    if not (tree / "bench").exists():
        tree.mkdir(parents=True, exist_ok=True)
        archive = tree / "source.tar"
        attempt("git", "-C", SOURCE.parent, "archive", "--output", archive, name.strip())
        shutil.unpack_archive(archive, tree)
    _cmake(
        "-S",
        tree / "bench",
        "-B",
        tree / "build",
        "--log-level=ERROR",
        "-DCMAKE_BUILD_TYPE=Release",
    )
    _cmake("--build", tree / "build", "--parallel", str(jobs), "--target", "bench-filch")
    shutil.copy2(tree / "build" / "bin" / "filch", BIN / EARLIER)


def _found() -> tuple[str, dict[str, str]]:
    if not (BUILD / "found.json").exists():
        raise SystemExit("Nothing has been built yet.")
    found = json.loads((BUILD / "found.json").read_text())
    return found["compiler"], found["contenders"]


def built() -> Built:
    compiler, versions = _found()
    manifest = tomllib.loads(MANIFEST.read_text())
    pins = {name: crate.get("version", "") for name, crate in manifest["dependencies"].items()}
    pins |= dict.fromkeys(FORK_UNION, manifest["target"]["cfg(any())"]["dependencies"]["forkunion"])
    rustc = attempt("rustc", "--version") if shutil.which("rustc") else None
    return Built(
        compiler,
        (rustc or "no rustc").strip(),
        {n: pins.get(n, v).lstrip("=") for n, v in versions.items() if (BIN / n).exists()},
    )
