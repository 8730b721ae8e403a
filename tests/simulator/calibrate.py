"""Measures the simulator's costs on this machine, then its error on two real threads."""

import argparse
import os
import sys
from pathlib import Path
from statistics import median, quantiles

from runs import Programs, Results, markdown
from targets import TARGETS

DEFAULT_COSTS = Path(__file__).with_name("costs.txt")
ASSUMED = "# Assumed, since two cores cannot show them.\n"


def as_options(costs: Results) -> list[str]:
    return [word for name, value in costs.items() for word in ("--cost", f"{name}={value}")]


def fit_access(programs: Programs, costs: Results, rounds: int) -> float:
    """The cost of an access at which an empty join on one thread takes its real time."""
    real = median(programs.real("bare-forks", "filch", "1")["time"] for _ in range(rounds))
    at_1, at_2 = (
        programs.simulated("bare-forks", "filch", 1, *as_options(costs | {"access": cost}))["time"]
        for cost in (1.0, 2.0)
    )
    return 1 + (real - at_1) / (at_2 - at_1)


def measure_costs(programs: Programs, rounds: int) -> Results:
    samples = [programs.real("costs") for _ in range(rounds)]
    costs = {name: median(sample[name] for sample in samples) for name in samples[0]}
    # A host may move two virtual CPUs near each other. Most pairs of 128 cores are far apart.
    costs["transfer"] = quantiles([sample["transfer"] for sample in samples], n=4)[-1]
    return {"access": fit_access(programs, costs, rounds)} | costs


def costs_file(costs: Results) -> str:
    measured = "".join(f"{name}={float(f'{value:.3g}'):g}\n" for name, value in costs.items())
    assumed = DEFAULT_COSTS.read_text().partition(ASSUMED)[2]
    return f"# Nanoseconds. Measured by `make calibrate`.\n{measured}\n{ASSUMED}{assumed}"


def compare(programs: Programs, scenario: str, costs: Results, rounds: int) -> list[str]:
    """The cost of a transfer drifts, so each round simulates with what it was just then."""
    real, simulated = [], []
    for seed in range(rounds):
        before = programs.real("transfer")["transfer"]
        real.append(programs.real(scenario, "filch", "2")["time"])
        transfer = (before + programs.real("transfer")["transfer"]) / 2
        options = ["--seed", str(seed), *as_options(costs | {"transfer": transfer})]
        simulated.append(programs.simulated(scenario, "filch", 2, *options)["time"])
    usual_error = median(ours / theirs - 1 for ours, theirs in zip(simulated, real, strict=True))
    # Other processes only ever slow a real run, so on a busy machine the fastest tells more.
    fastest_error = min(simulated) / min(real) - 1
    times = [f"{median(each) / 1e3:,.1f}" for each in (real, simulated)]
    return [f"`{scenario}`", *times, f"{usual_error:+.0%}", f"{fastest_error:+.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build/models"))
    parser.add_argument("--output", type=Path, default=Path("build/costs.txt"))
    parser.add_argument("--rounds", type=int, default=21)
    arguments = parser.parse_args()
    if arguments.rounds < 3:
        parser.error("it takes at least 3 rounds")
    programs = Programs(arguments.build)
    if (load := os.getloadavg()[0]) > 1:
        print(f"The load average is {load:.1f}, which will distort the results.", file=sys.stderr)

    costs = measure_costs(programs, arguments.rounds)
    text = costs_file(costs)
    arguments.output.write_text(text)
    print(f"{text}\nThese costs are in {arguments.output}.\n", flush=True)

    heading = ["Two threads", "Real, µs", "Simulated, µs", "Median error", "Error of the fastest"]
    rows = [compare(programs, scenario, costs, arguments.rounds) for scenario in TARGETS]
    print(markdown([heading, *rows]))


if __name__ == "__main__":
    main()
