"""Runs filch's benchmark. docs/internals/benchmark.md describes the workloads and the method."""

import argparse
import os
import platform
import re
import shlex
import sys
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from harness import build, report
from harness.cases import (
    EARLIER,
    EVERYONE,
    GROUPS,
    Case,
    all_cases,
    select_cases,
    select_contenders,
)
from harness.companions import COMPANIONS, run_companions
from harness.measure import Settings, command, measure
from harness.results import Result
from harness.targets import verdicts


def _words(text: str) -> list[str]:
    return text.split(",")


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number, 1 or more")
    return int(text)


def _parser(cpus: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="bench/run.py", description=__doc__)
    add = parser.add_argument
    add("--only", type=_words, default=[], metavar="WORKLOAD,...", help="cases, or their families")
    add("--peers", type=_words, default=[], metavar="A,...", help="who runs with filch and serial")
    add("--against", metavar="COMMIT", help="also time filch as it was at this commit")
    add("--rounds", type=_count, default=5, metavar="N", help="rounds for each case (5)")
    add("--stretch", type=_count, default=1, metavar="N", help="make samples N times as long")
    add("--slow", action="store_true", help="also run those who take minutes on skynet-100m")
    add("--smoke", action="store_true", help="only check results, on tiny inputs")
    add("--list", action="store_true", help="show the contenders, and each case's command")
    add("--jobs", type=_count, default=cpus, metavar="N", help="compilers to run at once")
    add("--out", type=Path, default=build.BUILD / "results", metavar="DIR", help="for the reports")
    add("--no-charts", action="store_true", help="write only the JSON and the Markdown")
    stage = parser.add_mutually_exclusive_group().add_argument
    stage("--configure-only", action="store_true", help="fetch the peers, configure and stop")
    stage("--build-only", action="store_true", help="fetch, build and stop")
    stage("--no-build", action="store_true", help="run what was last built")
    return parser


def _about(built: build.Built, cpus: int) -> dict[str, str]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    commit = build.attempt("git", "-C", build.SOURCE, "describe", "--always", "--dirty")
    return {
        "Command": shlex.join(["bench/run.py", *sys.argv[1:]]),
        "Date": datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        "Commit": (commit or "unknown").strip(),
        "Machine": f"{model[1] if model else platform.machine()}, {cpus} CPUs",
        "System": platform.platform(),
        "Compilers": f"{built.compiler}; {built.rustc}",
        "Peers": ", ".join(f"{n} {version}" for n, version in built.versions.items() if version),
    }


def _publish(about: dict[str, str], results: list[Result], folder: Path, charts: bool) -> None:
    judged = list(verdicts(results))
    print(report.verdict_sections(judged))
    print(report.change_section(results))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "results.json").write_text(report.to_json(about, results, judged))
    (folder / "results.md").write_text(report.markdown(about, results, judged), encoding="utf-8")
    if charts:
        from harness.charts import draw  # matplotlib takes a second to load

        draw(results, folder)
    print(f"Written to {folder}", file=sys.stderr)


def _with_earlier(case: Case) -> Case:
    """Adds filch as it was, unless that commit did not have the case."""
    trial = [*command(case.for_smoke_test(), EARLIER, build.BIN), "--warm=0", "--seconds=1e-9"]
    return case if build.attempt(*trial) is None else replace(case, rivals=(EARLIER, *case.rivals))


def main() -> int:
    cpus = len(os.sched_getaffinity(0))
    parser = _parser(cpus)
    options = parser.parse_args()
    try:
        cases = select_cases(all_cases(cpus), options.only)
        chosen = select_contenders(options.peers)
    except ValueError as error:
        parser.error(str(error))

    if options.list:
        print("Contenders:", *EVERYONE, "\nGroups:", *GROUPS, "\n")
        for case in cases:
            print(f"{case.name:18}", *command(case, "filch", Path(os.path.relpath(build.BIN))))
        return 0

    needed = tuple(n for n in chosen if n == "serial" or any(n in c.contenders for c in cases))
    if not options.no_build:
        build.configure(needed, options.jobs)
        if options.configure_only:
            return 0
        build.compile_contenders(needed, options.jobs)
        if options.against:
            build.build_earlier(options.against, options.jobs)
    if options.build_only:
        return 0

    built = build.built()
    if not {"filch", "serial"} <= built.versions.keys():
        parser.error("filch and serial have not been built")
    earlier = (EARLIER,) if options.against else ()
    if earlier:
        cases = list(map(_with_earlier, cases))
    settings = Settings(
        build.BIN,
        (*chosen, *earlier),
        (*built.versions, *earlier),
        rounds=2 if options.smoke else options.rounds,
        patience_s=600 if options.slow else 60,
        include_slow=options.slow or options.smoke,
        stretch=options.stretch,
        timed=not options.smoke,
    )
    results = []
    for case in cases:
        results.append(measure(case.for_smoke_test() if options.smoke else case, settings))
        if not options.smoke:
            print(report.case_section(results[-1]), flush=True)

    if options.smoke:
        right = sum(sum(map(result.has, result.case.contenders)) for result in results)
        print(f"{right} runs gave the right result, in {len(results)} cases.")
    else:
        _publish(_about(built, cpus), results, options.out, not options.no_charts)
    faults = [f"{r.case.name}: {name}: {r.absent[name]}" for r in results for name in r.faults]
    if not (options.only or options.peers or options.smoke or options.no_build):
        faults += run_companions(COMPANIONS)
    for fault in faults:
        print("error:", fault, file=sys.stderr)
    return 1 if faults else 0
