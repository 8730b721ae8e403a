"""Draws each scenario's figure against the number of cores."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter
from targets import LOSS, TARGETS, THROUGHPUT, Curve

# As in the benchmark's charts.
COLOURS = {"filch": "#d62728", "one-queue": "#1f77b4", "mutex-deques": "#2ca02c"}
COLUMNS = 3


def _panel(axes: Axes, scenario: str, curves: dict[str, Curve]) -> None:
    target = TARGETS[scenario]
    for scheduler, curve in curves.items():
        cores = sorted(curve)
        figures = [curve[count]["figure"] for count in cores]
        style = ".-" if scheduler == "filch" else ".--"
        axes.plot(cores, figures, style, label=scheduler, color=COLOURS[scheduler])
    if target.limit is not None:
        axes.axhline(target.limit, color="#999999", linestyle=":", label="target")
    axes.set_xscale("log", base=2)
    if target is THROUGHPUT:
        axes.set_ylim(0, 100)
    elif target is LOSS:
        axes.set_yscale("symlog", linthresh=1)
    else:
        axes.set_yscale("log")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.set(title=scenario, xlabel="simulated cores", ylabel=target.unit)


def draw(results: dict[str, dict[str, Curve]], path: Path) -> None:
    """`results` holds a curve for each scenario and scheduler."""
    matplotlib.rcParams["svg.fonttype"] = "none"
    rows = -(-len(results) // COLUMNS)
    figure = Figure(figsize=(4 * COLUMNS, 3 * rows), layout="constrained")
    figure.suptitle("Simulated, not measured")
    for place, (scenario, curves) in enumerate(results.items(), 1):
        _panel(figure.add_subplot(rows, COLUMNS, place), scenario, curves)
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), frameon=False)
    figure.savefig(path)
