"""Simulates every scenario, prints the table of targets as Markdown, and draws the curves."""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from charts import draw
from runs import Programs, Results, markdown
from targets import FEW_CORES, LOGARITHMIC, TARGET_CORES, TARGETS, Curve, growth

CORES = [2, 4, 8, 16, 32, 64, 128, 256]
VERDICT_SEEDS = 5  # a verdict is that of the median run
SCHEDULERS = ["filch", "one-queue", "mutex-deques"]
COUNTS = ["threads_used", "heavy_fences", "wakes", "parks", "threads_started", "misses"]

Table = dict[str, dict[str, Curve]]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build/models"))
    parser.add_argument("--chart", type=Path, default=Path("build/simulation.svg"))
    parser.add_argument("--only", default="", help="the scenarios with this in their names")
    parser.add_argument("--quick", action="store_true", help="only filch's targets, and no chart")
    parser.add_argument("--costs", help="a file of costs to use in place of costs.txt")
    parser.add_argument("--seed", type=int, default=1, help="the first seed")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    if not any(arguments.only in name for name in TARGETS):
        parser.error(f"no scenario has '{arguments.only}' in its name")
    return arguments


def simulate(arguments: argparse.Namespace) -> Table:
    programs = Programs(arguments.build)
    costs = ["--costs", arguments.costs] if arguments.costs else []

    def median_run(run: tuple[int, str, str]) -> Results:
        cores, scenario, scheduler = run
        count = VERDICT_SEEDS if scheduler == "filch" and cores == TARGET_CORES else 1
        results = [
            programs.simulated(scenario, scheduler, cores, "--seed", str(seed), *costs)
            for seed in range(arguments.seed, arguments.seed + count)
        ]
        return sorted(results, key=lambda result: result["figure"])[count // 2]

    scenarios = [name for name in TARGETS if arguments.only in name]
    schedulers = SCHEDULERS[:1] if arguments.quick else SCHEDULERS
    core_counts = [FEW_CORES, TARGET_CORES] if arguments.quick else CORES
    # The longest runs go first.
    runs = list(product(reversed(core_counts), scenarios, schedulers))
    table: Table = {name: {scheduler: {} for scheduler in schedulers} for name in scenarios}
    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = pool.map(median_run, runs)
        for (cores, scenario, scheduler), result in zip(runs, results, strict=True):
            table[scenario][scheduler][cores] = result
    return table


def targets_table(table: Table) -> str:
    schedulers = list(next(iter(table.values())))
    rows = [[f"Simulated, {TARGET_CORES} cores", "Unit", "Target", "Verdict", *schedulers]]
    for scenario, curves in table.items():
        target = TARGETS[scenario]
        verdict = "met" if target.is_met(curves["filch"]) else "**missed**"
        figures = [
            f"{curve[TARGET_CORES]['figure']:,.1f}"
            + (f" ({growth(curve):.1f}×)" if target is LOGARITHMIC else "")
            for curve in curves.values()
        ]
        rows.append([f"`{scenario}`", target.unit, target.wording, verdict, *figures])
    return markdown(rows, text_columns=4)


def counts_table(table: Table) -> str:
    headings = [name.replace("_", " ").capitalize() for name in COUNTS]
    rows = [[f"filch, simulated, {TARGET_CORES} cores", *headings]]
    for scenario, curves in table.items():
        counts = curves["filch"][TARGET_CORES]
        rows.append([f"`{scenario}`", *(f"{counts[name]:,.0f}" for name in COUNTS)])
    return markdown(rows)


def main() -> None:
    arguments = parse_arguments()
    table = simulate(arguments)
    print(targets_table(table), counts_table(table), sep="\n\n")
    if not arguments.quick:
        draw(table, arguments.chart)
        print(f"\nThe curves are in {arguments.chart}.")


if __name__ == "__main__":
    main()
