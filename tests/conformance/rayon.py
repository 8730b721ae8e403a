"""Runs the tests of the published crates `rayon` and `rayon-core` on filch's rayon-core."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
OURS = ROOT / "compat/rayon-core"
EXCEPTIONS = Path(__file__).with_name("rayon_exceptions.toml")
VERSIONS = {"rayon": "1.12.0", "rayon-core": "1.13.0"}
THREADS = [1, 2, 16]
TIMEOUT = 1800

# Their unit tests are modules of their crate. This is a crate for them to be modules of, with the
# two private helpers that they use, written over the public interface.
CORE_TESTS = """
pub use rayon_core::*;
#[cfg(test)]
mod unwind {
    pub fn halt_unwinding<R>(body: impl FnOnce() -> R) -> std::thread::Result<R> {
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(body))
    }
}
#[cfg(test)]
mod registry {
    pub fn in_worker(body: impl FnOnce((), ()) + Send) {
        crate::scope(|_| body((), ()))
    }
}
mod compile_fail;
"""


def package(folder: Path, dependencies: str) -> Path:
    """Writes a manifest, with no source yet."""
    (folder / "src").mkdir(parents=True, exist_ok=True)
    header = f'[package]\nname = "{folder.name}"\nedition = "2021"\n[workspace]\n'
    (folder / "Cargo.toml").write_text(f"{header}[dependencies]\n{dependencies}")
    return folder


def fetch(work: Path) -> dict[str, Path]:
    wanted = package(work / "fetch", "\n".join(f'{n} = "={v}"' for n, v in VERSIONS.items()))
    (wanted / "src/lib.rs").touch()
    listing = subprocess.check_output(["cargo", "metadata", "--format-version=1"], cwd=wanted)
    return {p["name"]: Path(p["manifest_path"]).parent for p in json.loads(listing)["packages"]}


def rayon_suite(published: Path, work: Path) -> Path:
    """The crate as it is, with the patch that a user would add."""
    suite = Path(shutil.copytree(published, work / "rayon", dirs_exist_ok=True))
    (suite / "Cargo.lock").unlink()
    with (suite / "Cargo.toml").open("a") as manifest:
        manifest.write(f"[workspace]\n[patch.crates-io]\nrayon-core.path = {json.dumps(str(OURS))}")
    return suite


def core_suite(published: Path, work: Path, private: list[str]) -> Path:
    """The crate's tests and examples, without the code that they test."""
    needs = 'rand = "0.9"\nrand_xorshift = "0.4"\nscoped-tls = "1"\nlibc = "0.2"\n'
    needs += f'crossbeam-utils = "0.8"\nrayon-core.path = {json.dumps(str(OURS))}'
    suite = package(work / "core-tests", needs)
    for folder in ("tests", "src/compile_fail"):
        shutil.copytree(published / folder, suite / folder, dirs_exist_ok=True)
    root = CORE_TESTS
    for source in sorted((published / "src").rglob("*.rs")):
        text, module = source.read_text(), source.parent.name
        if source.name == "test.rs":
            for name in private:
                text = re.sub(rf"(?ms)^(#\[[^\n]*\n)+fn {name}\(\).*?^}}$", "", text)
            (suite / f"src/{module}_tests.rs").write_text(text)
            root += f"#[cfg(test)]\nmod {module}_tests;\n"
        elif "```" in (docs := "".join(re.findall(r"(?m)^ *//[/!] ?(.*\n)", text))):
            (suite / f"src/{module}.md").write_text(docs)
            root += f'#[doc = include_str!("{module}.md")]\nmod {module}_docs {{}}\n'
    (suite / "src/lib.rs").write_text(root)
    return suite


def run(suite: Path, kind: str, threads: int) -> list[tuple[str, str]]:
    """Each test's name and outcome."""
    variables = {"RAYON_NUM_THREADS": str(threads), "CARGO_TARGET_DIR": f"{suite.parent}/target"}
    variables |= {"CARGO_PROFILE_DEV_DEBUG": "false", "CARGO_INCREMENTAL": "0"}
    done = subprocess.run(
        ["timeout", str(TIMEOUT), "cargo", "test", kind, "--no-fail-fast"],
        cwd=suite,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    outcomes = re.findall(r"(?m)^test (.*?)(?: - should panic)? \.\.\. (\w+)", done.stdout)
    # A program that crashed or hung has not reported all of its tests.
    if not outcomes or len(outcomes) != sum(map(int, re.findall(r"running (\d+)", done.stdout))):
        sys.exit(f"{done.stdout[-2000:]}{done.stderr[-6000:]}\n{suite.name} did not finish")
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("build/conformance/rayon"))
    parser.add_argument("--quick", action="store_true", help="only rayon-core's, less doc tests")
    arguments = parser.parse_args()
    work = arguments.folder.resolve()
    listed = tomllib.loads(EXCEPTIONS.read_text())
    published = fetch(work)
    suites = [core_suite(published["rayon-core"], work, list(listed["private"]))]
    runs = [("--tests", threads) for threads in THREADS]
    if not arguments.quick:
        suites.append(rayon_suite(published["rayon"], work))
        runs.append(("--doc", 2))

    failed = set()
    for suite in suites:
        for kind, threads in runs:
            outcomes = run(suite, kind, threads)
            counts = dict(Counter(outcome for _, outcome in outcomes))
            print(f"{suite.name} {kind}, {threads} threads: {counts}", flush=True)
            failed |= {name for name, outcome in outcomes if outcome == "FAILED"}
    for name in sorted(failed | set(listed["different"])):
        verdict = (
            listed["different"].get(name, "FAILED") if name in failed else "LISTED, BUT PASSED"
        )
        print(f"{name}: {verdict}")
    sys.exit(0 if failed == set(listed["different"]) else 1)


if __name__ == "__main__":
    main()
