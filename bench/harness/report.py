"""The results as Markdown and as JSON."""

import json
from collections import Counter
from dataclasses import asdict

from tabulate import tabulate

from harness.cases import EARLIER
from harness.results import Estimate, Result
from harness.targets import Verdict

METRIC_NAMES = {"wall_ns": "time", "cpu_ns": "CPU", "peak_kib": "memory"}


def duration(nanoseconds: float) -> str:
    for scale, unit in ((1e9, "s"), (1e6, "ms"), (1e3, "µs")):
        if nanoseconds >= 0.9995 * scale:
            return f"{nanoseconds / scale:.3g} {unit}"
    return f"{nanoseconds:.3g} ns"


def _table(headers: list[str], rows: list[list[str]]) -> str:
    return tabulate(rows, headers, tablefmt="github", disable_numparse=True) + "\n"


def _ratio(estimate: Estimate | None) -> list[str]:
    if estimate is None:
        return ["", ""]
    return [f"{estimate.value:.3f}", f"{estimate.low:.2f} to {estimate.high:.2f}"]


def _contender_row(result: Result, name: str) -> list[str]:
    if name in result.absent:
        return [name, result.absent[name], "", "", "", ""]
    operations = result.case.operations
    return [
        name,
        duration(result.median(name) / operations),
        *_ratio(result.ratio(name, "filch") if result.has("filch") else None),
        duration(result.median(name, "cpu_ns") / operations),
        f"{max(result.values(name, 'peak_kib')) / 1024:.1f}",
    ]


def case_section(result: Result) -> str:
    case, probe = result.case, result.probe()
    names = [name for name in case.contenders if result.has(name) or name in result.absent]
    headers = ["Contender", f"Time per {case.unit}", "÷ filch", "Interval", "CPU", "Peak MiB"]
    return (
        f"### {case.name}\n\n"
        f"`{case.workload} {case.size} --threads {case.threads}`. Rounds: {len(result.rounds)}. "
        f"Cache-line trip {probe.trip_ns:.0f} ns, control {probe.control:.2f}.\n\n"
        + _table(headers, [_contender_row(result, name) for name in names])
    )


def _verdict_row(verdict: Verdict) -> list[str]:
    target = verdict.target
    rivals = target.rivals[0] if len(target.rivals) == 1 else f"best of {len(target.rivals)}"
    quantity = "speed ≥" if target.sense == "speed" else f"{METRIC_NAMES[target.metric]} ≤"
    status = "MISSED" if verdict.status == "missed" else verdict.status
    return [
        verdict.case + ("" if target.subject == "filch" else f", {target.subject}"),
        f"{quantity} {target.bound:g}× {rivals}",
        *_ratio(verdict.measured),
        verdict.hardest_rival or "",
        status + (f" ({len(verdict.unmeasured)} not measured)" if verdict.unmeasured else ""),
    ]


def verdict_sections(verdicts: list[Verdict]) -> str:
    headers = ["Case", "Target", "Measured", "Interval", "Against", "Verdict"]
    sections = []
    for level, title in (("must", "Must reach"), ("aim", "Aims")):
        if chosen := [verdict for verdict in verdicts if verdict.target.level == level]:
            counts = Counter(verdict.status for verdict in chosen)
            tally = ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))
            table = _table(headers, [_verdict_row(verdict) for verdict in chosen])
            sections.append(f"## {title}\n\n{tally}.\n\n{table}")
    return "\n".join(sections)


def change_section(results: list[Result]) -> str:
    """filch against its earlier self, slowest first. Empty if that did not run."""
    compared = [each for each in results if each.has(EARLIER) and each.has("filch")]
    ratios = [(each.case.name, each.ratio("filch", EARLIER)) for each in compared]
    ratios.sort(key=lambda pair: -pair[1].value)
    rows = [[name, *_ratio(ratio)] for name, ratio in ratios]
    table = _table(["Case", "Time ÷ earlier", "Interval"], rows)
    return f"## Against the earlier commit\n\n{table}" if rows else ""


def markdown(about: dict[str, str], results: list[Result], verdicts: list[Verdict]) -> str:
    facts = "".join(f"- {key}: {value}\n" for key, value in about.items())
    cases = map(case_section, results)
    summaries = verdict_sections(verdicts), change_section(results)
    return "\n".join(["# Benchmark\n", facts, *summaries, "## Cases\n", *cases])


def to_json(about: dict[str, str], results: list[Result], verdicts: list[Verdict]) -> str:
    def with_ratios(result: Result) -> dict[str, object]:
        names = filter(result.has, result.case.contenders) if result.has("filch") else ()
        ratios = {name: asdict(result.ratio(name, "filch")) for name in names}
        return asdict(result) | {"time_over_filch": ratios}

    document = {
        "about": about,
        "verdicts": [asdict(verdict) for verdict in verdicts],
        "results": [with_ratios(result) for result in results],
    }
    return json.dumps(document, indent=1, allow_nan=False) + "\n"
