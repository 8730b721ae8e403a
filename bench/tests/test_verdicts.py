"""Statistics, targets and what the report says of them."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from builders import result_of

from harness import charts, report
from harness.cases import all_cases, select_cases, select_contenders
from harness.results import Estimate, Result, paired_ratio
from harness.targets import FLOORS, NANOSECOND, TARGETS, Target, judge, verdicts

TWICE_AS_FAST = Target(("fib",), ("tbb", "rayon"), "speed", 2)


def steady(name: str, operations: int = 1, **times: float) -> Result:
    return result_of(name, operations, **{who: [time] * 5 for who, time in times.items()})


def test_ratios_are_taken_within_rounds() -> None:
    # The ratio of the medians would be 10 / 10.
    assert paired_ratio([2, 10, 200], [1, 10, 100]).value == 2


@pytest.mark.parametrize(("rounds", "left_out"), [(1, 0), (5, 0), (7, 0), (8, 1), (11, 2), (20, 5)])
def test_the_interval_is_that_of_the_sign_test(rounds: int, left_out: int) -> None:
    estimate = Estimate.of(list(range(rounds, 0, -1)))
    assert (estimate.low, estimate.high) == (1 + left_out, rounds - left_out)


@pytest.mark.parametrize(("rayon", "status"), [(19, "missed"), (20, "met"), (21, "met")])
def test_speed_is_judged_against_the_fastest_rival(rayon: float, status: str) -> None:
    verdict = judge(TWICE_AS_FAST, steady("fib", filch=10, tbb=90, rayon=rayon))
    assert (verdict.status, verdict.hardest_rival) == (status, "rayon")


@pytest.mark.parametrize(("filch", "status"), [(10, "met"), (15, "met"), (16, "missed")])
def test_cost_is_judged_against_the_fastest_rival(filch: float, status: str) -> None:
    target = Target(("fib",), ("tbb", "rayon"), "cost", 1.5)
    verdict = judge(target, steady("fib", filch=filch, tbb=10, rayon=50))
    assert (verdict.status, verdict.hardest_rival) == (status, "tbb")


@pytest.mark.parametrize("rayon", [[19, 30, 30, 30, 30], [10, 10, 10, 10, 21], [30] * 4, [10] * 4])
def test_noise_and_too_few_rounds_decide_nothing(rayon: list[float]) -> None:
    rounds = len(rayon)
    result = result_of("fib", filch=[10] * rounds, tbb=[90] * rounds, rayon=rayon)
    assert judge(TWICE_AS_FAST, result).status == "undecided"


def test_a_sure_loss_is_not_hidden_by_a_noisy_rival() -> None:
    result = result_of("fib", filch=[10] * 5, tbb=[19] * 5, rayon=[10, 10, 10, 10, 21])
    verdict = judge(TWICE_AS_FAST, result)
    assert (verdict.status, verdict.hardest_rival) == ("missed", "tbb")


@pytest.mark.parametrize(("tbb", "status"), [(90, "incomplete"), (11, "missed")])
def test_a_target_is_never_met_without_every_rival(tbb: float, status: str) -> None:
    verdict = judge(TWICE_AS_FAST, steady("fib", filch=10, tbb=tbb))
    assert (verdict.status, verdict.unmeasured) == (status, ("rayon",))


def test_a_rival_that_burns_too_much_cpu_is_left_out() -> None:
    # The builder's CPU time is the square of its wall time.
    result = steady("fib", filch=10, tbb=14, rayon=15)
    target = Target(("fib",), ("rayon",), "cost", 1, most_cpu=2)
    assert judge(target, result).status == "incomplete"
    assert judge(replace(target, rivals=("tbb",)), result).status == "met"


def test_a_wrong_result_misses_however_fast() -> None:
    result = result_of("fib", filch=[1], tbb=[90], rayon=[90])
    result.fail("filch", "WRONG RESULT")
    assert judge(TWICE_AS_FAST, result).status == "missed"


def test_a_target_reads_its_own_metric() -> None:
    target = Target(("periodic",), ("serial",), "cost", 2, metric="cpu_ns")
    assert judge(target, result_of("periodic", filch=[2], serial=[1])).measured == Estimate.of([4])


def test_floors_are_compared_with_one_operation() -> None:
    target = Target(("spawn",), (NANOSECOND,), "cost", 15)
    assert judge(target, result_of("spawn", 10, filch=[30])).measured == Estimate.of([3])


@pytest.mark.parametrize(("serial", "bound"), [(199, 1.4), (999, 1.5), (1000, 1.15), (2000, 1.03)])
def test_the_sweep_bound_follows_measured_serial_time(serial: float, bound: float) -> None:
    judged = verdicts([result_of("sweep/1us", filch=[1], serial=[serial])])
    assert [v.target.bound for v in judged if v.target.level == "must"] == [bound]


@pytest.mark.parametrize("target", TARGETS)
def test_every_target_can_be_measured_by_default(target: Target) -> None:
    for case in select_cases(all_cases(2), target.families):
        assert set(target.rivals) <= {*case.contenders, *FLOORS} - set(case.slow)


def test_scaling_reaches_and_passes_the_width_of_a_big_machine() -> None:
    cases = select_cases(all_cases(192), ["threads-tree"])
    assert {1, 2, 128, 192, 256, 384} <= {case.threads for case in cases}
    assert all(case.all_cpus for case in cases)


def test_selection_keeps_the_reference_and_refuses_unknown_names() -> None:
    assert select_contenders(["openmp"]) == ("filch", "serial", "gnu-openmp", "llvm-openmp")
    with pytest.raises(ValueError, match="fob"):
        select_cases(all_cases(2), ["fib", "fob"])
    with pytest.raises(ValueError, match="tbd"):
        select_contenders(["tbd"])


def test_a_missing_peer_shows_in_every_report(tmp_path: Path) -> None:
    result = result_of("fib", filch=[10], serial=[5])
    result.case = replace(result.case, rivals=("tbb",))
    result.absent["tbb"] = "missing"
    judged = list(verdicts([result]))

    rows = [line.replace(" ", "") for line in report.markdown({}, [result], judged).splitlines()]
    assert "|tbb|missing|||||" in rows
    document = json.loads(report.to_json({}, [result], judged))
    assert document["results"][0]["absent"] == {"tbb": "missing"}
    assert {verdict["status"] for verdict in document["verdicts"]} == {"incomplete"}
    charts.draw([result], tmp_path)
    assert ">missing<" in (tmp_path / "fib.svg").read_text(encoding="utf-8")
