"""SVG charts: a curve for each sweep, and bars for every other case."""

from collections.abc import Callable
from itertools import groupby
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from harness.cases import BASELINES, EVERYONE, SERIALS
from harness.report import duration
from harness.results import Metric, Result

FILCH_COLOUR = "#d62728"
# A colour is shared only by contenders that never meet in one chart.
CURVE_COLOURS = {
    name: colour
    for colour, names in {
        FILCH_COLOUR: ("filch",),
        "#1f77b4": ("gnu-openmp", "one-queue"),
        "#17becf": ("llvm-openmp", "one-queue-batched"),
        "#2ca02c": ("tbb", "steal-half"),
        "#9467bd": ("taskflow",),
        "#ff7f0e": ("rayon", "requesting"),
        "#8c564b": ("chili", "fork-union", "dealt-in-turn"),
        "#e377c2": ("forte", "fork-union-pause", "dealt-at-random"),
    }.items()
    for name in names
}
BAR_METRICS: dict[str, tuple[Metric, str]] = {
    "periodic": ("cpu_ns", "CPU time a call"),
    "skynet-100m": ("peak_kib", "peak memory"),
}


def _bar_colour(name: str) -> str:
    if name == "filch":
        return FILCH_COLOUR
    return "#999999" if name in SERIALS else "#dbb86b" if name in BASELINES else "#4c78a8"


def _bars(axes: Axes, result: Result) -> None:
    case = result.case
    metric, label = BAR_METRICS.get(case.name, ("wall_ns", f"time a {case.unit}"))
    memory = metric == "peak_kib"
    scale = 1024 if memory else case.operations
    show: Callable[[float], str] = "{:.1f} MiB".format if memory else duration
    values = {n: result.median(n, metric) / scale for n in case.contenders if result.has(n)}
    names = sorted(values, key=values.__getitem__)
    absent = list(result.absent)
    bars = axes.barh(
        names + absent,
        [values[name] for name in names] + [0] * len(absent),
        color=[_bar_colour(name) for name in names + absent],
    )
    notes = [show(values[name]) for name in names] + [result.absent[name] for name in absent]
    axes.bar_label(bars, notes, padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.15, y=0.02)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: show(value)))
    axes.set(title=f"{case.name}, threads: {case.threads}", xlabel=f"{label} (less is better)")


def _curves(axes: Axes, results: list[Result]) -> None:
    by_work = results[0].case.family == "sweep"
    for name in (name for name in EVERYONE if name != "serial"):
        points = [result for result in results if result.has(name) and result.has("serial")]
        if not points:
            continue
        xs = [point.median("serial") if by_work else point.case.threads for point in points]
        gains = [point.ratio("serial", name) for point in points]
        colour = CURVE_COLOURS.get(name, "black")
        width, layer = (2.5, 3) if name == "filch" else (1.2, 2)
        ys = [gain.value for gain in gains]
        style = ".--" if name in BASELINES else ".-"
        axes.plot(xs, ys, style, label=name, color=colour, linewidth=width, zorder=layer)
        lows, highs = [gain.low for gain in gains], [gain.high for gain in gains]
        axes.fill_between(xs, lows, highs, color=colour, alpha=0.12, linewidth=0)
    axes.axhline(1, color="#999999", linestyle=":", label="serial")
    axes.set_xscale("log", base=10 if by_work else 2)
    axes.set_yscale("log", base=2)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: duration(x) if by_work else f"{x:g}"))
    axes.yaxis.set_major_locator(LogLocator(base=2, numticks=12))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda y, _: f"{y:.3g}×"))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.25)
    missing = {n for result in results for n, why in result.absent.items() if why == "missing"}
    axes.legend(
        title=f"missing: {', '.join(sorted(missing))}" if missing else None,
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        frameon=False,
    )
    axes.set(
        title=results[0].case.family,
        xlabel="serial time of the whole loop" if by_work else "threads",
        ylabel="speed over serial (more is better)",
    )


def _canvas(height: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(8, height), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def draw(results: list[Result], folder: Path) -> None:
    matplotlib.rcParams["svg.fonttype"] = "none"
    for family, group in groupby(results, key=lambda result: result.case.family):
        members = list(group)
        if family == "sweep" or len({result.case.threads for result in members}) > 1:
            figure, axes = _canvas(4.5)
            _curves(axes, members)
            figure.savefig(folder / f"{family}.svg")
            continue
        for result in members:
            rows = sum(map(result.has, result.case.contenders)) + len(result.absent)
            figure, axes = _canvas(1.1 + 0.26 * rows)
            _bars(axes, result)
            figure.savefig(folder / f"{result.case.name.replace('/', '-')}.svg")
