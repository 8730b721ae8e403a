"""Work, span, predictions and findings, on traces whose answers can be worked out by hand."""

import random
from collections.abc import Mapping
from pathlib import Path

from expected import Report
from reporting import ReportTest
from traces import MS, US, Trace


def kinds(report: Report) -> list[str]:
    return [found["kind"] for found in report["findings"]]


class Prediction(ReportTest):
    def assert_speedups(self, trace: Trace | Path, expected: Mapping[int, float]) -> None:
        predicted = self.report(trace)["predicted_speedup"]
        self.assertEqual(list(predicted), [str(2**power) for power in range(9)])
        for cores, speedup in expected.items():
            self.assertAlmostEqual(predicted[str(cores)], speedup, delta=speedup / 50, msg=cores)

    def test_work_is_the_sum_and_span_the_longest_path(self) -> None:
        trace = Trace()
        joined = trace.tasks([5 * MS, 20 * MS, 7 * MS], trace.strand(3 * MS), preempted=9 * MS)
        trace.strand(8 * MS, [joined], span=2 * MS)
        report = self.report(trace)
        self.assertEqual((report["work_ns"], report["span_ns"]), (43 * MS, 25 * MS))

    def test_follows_amdahl(self) -> None:
        trace = Trace()
        trace.loop([90 * MS] * 100, trace.strand(1000 * MS), items=1000)
        self.assert_speedups(trace, {n: 1 / (0.1 + 0.9 / n) for n in (1, 2, 8, 64, 256)})

    def test_tasks_are_not_divided(self) -> None:
        trace = Trace()
        trace.tasks([100 * MS] * 5, trace.strand(0))
        self.assert_speedups(trace, {2: 5 / 3, 4: 5 / 2, 8: 5, 256: 5})

    def test_summed_joins_are_divided_as_far_as_their_span(self) -> None:
        trace = Trace()
        trace.strand(800 * MS, span=100 * MS, forks=7, fork_site=trace.site("fork"))
        self.assert_speedups(trace, {2: 2, 8: 8, 256: 8})

    def test_a_fixed_loop_is_dealt_again_for_each_count(self) -> None:
        for schedule, expected in (("fixed", {2: 4 / 3, 4: 8 / 3}), ("adaptive", {2: 2, 4: 4})):
            trace = Trace()
            trace.loop([300 * MS, 100 * MS], trace.strand(0), schedule, items=1000)
            self.assert_speedups(trace, expected)

    def test_max_threads_is_kept(self) -> None:
        trace = Trace()
        trace.loop([10 * MS] * 60, trace.strand(0), max_threads=3)
        self.assert_speedups(trace, {2: 2, 4: 3, 256: 3})

    def test_a_lock_limits_only_the_phase_that_takes_it(self) -> None:
        trace = Trace()
        lock = trace.lock("cache", hold=250 * MS)
        locked = trace.tasks([MS] * 1000, trace.strand(0), lock=lock, lock_hold=MS // 4)
        trace.loop([10 * MS] * 100, locked, items=100)
        self.assert_speedups(trace, {2: 2, 8: 2000 / (250 + 125)})

    def test_many_mutexes_of_one_name_are_not_one_lock(self) -> None:
        trace = Trace()
        lock = trace.lock("bucket", hold=1000 * MS, mutexes=100)
        trace.tasks([MS] * 1000, trace.strand(0), lock=lock, lock_hold=MS)
        self.assert_speedups(trace, {8: 8})

    def test_waking_a_worker_takes_time(self) -> None:
        trace = Trace()
        last = trace.strand(0)
        for _ in range(20):
            last = trace.tasks([20 * US] * 2, trace.strand(200 * US, [last]))
        self.assert_speedups(trace, {2: 1})

    def test_sleeping_until_other_threads_end_is_not_work(self) -> None:
        trace = Trace(workers=2)
        first = trace.strand(0)
        waiting = trace.strand(100 * MS, [first], asleep=100 * MS)
        trace.strand(99 * MS, [first], thread=1, site=trace.site("task"), span=MS)
        trace.strand(10 * MS, [waiting])
        report = self.report(trace)
        self.assertEqual((report["work_ns"], report["span_ns"]), (110 * MS, 11 * MS))

    def test_threads_that_ran_in_turn_stay_in_turn(self) -> None:
        trace = Trace()
        trace.strand(10 * MS, thread=1)
        trace.strand(10 * MS, thread=2, start=11 * MS)
        self.assertEqual(self.report(trace)["span_ns"], 20 * MS)

    def test_any_graph_lies_between_the_bounds_of_a_greedy_schedule(self) -> None:
        for seed in range(10):
            chance = random.Random(seed)
            trace = Trace()
            trace.strand(0)
            for count in range(1, 200):
                work = chance.choice((0, 10, 1000)) * chance.randrange(MS)
                after = {chance.randrange(count) for _ in range(chance.randint(1, 3))}
                trace.strand(work, after, span=work // chance.choice((1, 1, 3, 1000)))
            report = self.report(trace)
            work, span = report["work_ns"], report["span_ns"]
            for cores, time in report["predicted_ns"].items():
                self.assertGreaterEqual(time + 1, max(work / int(cores), span), seed)
                self.assertLessEqual(time, 1.01 * (work / int(cores) + span), seed)

    def test_a_trace_of_nothing(self) -> None:
        report = self.report(Trace())
        self.assertEqual((report["work_ns"], report["findings"]), (0, []))
        self.assertEqual(set(report["predicted_speedup"].values()), {1})
        self.assertNotIn("nan", self.text(Trace()))


class Diagnosis(ReportTest):
    def assert_finds(self, trace: Trace, kind: str, loss: float, *words: str) -> None:
        report = self.report(trace)
        self.assertEqual(kinds(report), [kind])
        self.assertAlmostEqual(report["findings"][0]["loss"], loss, delta=0.02)
        text = " ".join(self.text(trace).split())
        for part in words:
            self.assertIn(part, text)

    def test_a_healthy_program_gets_no_finding_until_it_has_too_many_cores(self) -> None:
        trace = Trace()
        trace.loop([MS] * 100, trace.strand(2 * MS), items=100)
        self.assertIn("No fault found", self.text(trace))
        self.assertEqual(kinds(self.report(trace, "--cores", "64")), ["serial"])

    def test_a_serial_stretch_is_named_by_its_zone(self) -> None:
        trace = Trace()
        trace.loop([MS] * 100, trace.strand(50 * MS, zone=trace.site("zone", "parse")))
        self.assert_finds(trace, "serial", 0.25, "The zone 'parse' runs for 50.0 ms")

    def test_a_serial_stretch_with_no_zone_is_named_by_its_neighbour(self) -> None:
        for first, last, side in ((50, 0, "before"), (0, 50, "after")):
            trace = Trace()
            trace.strand(last * MS, [trace.loop([MS] * 100, trace.strand(first * MS))])
            self.assert_finds(trace, "serial", 0.25, f"{side} the loop 'rows' at src/image.cpp:41")

    def test_a_task_with_nothing_beside_it_is_serial(self) -> None:
        trace = Trace()
        trace.loop([MS] * 100, trace.tasks([50 * MS], trace.strand(0)))
        self.assert_finds(trace, "serial", 0.25, "The task 'job'")

    def test_uneven_fixed_slices(self) -> None:
        trace = Trace()
        trace.loop([8 * MS] * 10 + [2 * MS] * 10, trace.strand(0), "fixed")
        self.assert_finds(trace, "imbalance", 0.375, "src/image.cpp:41", "holds 80%", "default")

    def test_one_long_task(self) -> None:
        trace = Trace()
        trace.tasks([80 * MS] + [2 * MS] * 10, trace.strand(0))
        self.assert_finds(trace, "imbalance", 0.375, "'job'", "longest piece takes 80.0 ms")

    def test_either_branch_of_a_join_may_be_the_long_one(self) -> None:
        for left, right in ((80, 20), (20, 80)):
            trace = Trace()
            site, forker = trace.site("fork", "split"), trace.strand(0)
            branches = (
                trace.strand(left * MS, [forker]),
                trace.strand(right * MS, [forker], site=site),
            )
            trace.strand(5 * MS, branches)
            self.assert_finds(trace, "imbalance", 60 / 170, "'split'", "80.0 ms, of 100.0 ms")

    def test_the_slowest_stage_of_a_pipeline_is_serial(self) -> None:
        trace = Trace()
        read, write = trace.site("stage", "read"), trace.site("stage", "write")
        source = sink = trace.strand(0)
        for _ in range(50):
            source = trace.strand(MS, [source], site=read)
            sink = trace.strand(4 * MS, [source, sink], site=write)
        self.assert_finds(trace, "serial", 0.375, "The stage 'write'", "parallel_stage")

    def test_says_when_it_cannot_see_inside_a_slice(self) -> None:
        for chunks, said in ((1, True), (10, False)):
            trace = Trace()
            trace.loop([10 * MS] * chunks, trace.strand(0), "fixed", items=100)
            self.assertEqual("timed whole" in self.report(trace)["notes"][0], said)

    def test_a_loop_held_to_few_threads(self) -> None:
        trace = Trace(cpus=4)
        trace.loop([MS] * 100, trace.strand(0), max_threads=2)
        self.assert_finds(trace, "imbalance", 0.5, "max_threads")

    def test_tiny_joins(self) -> None:
        trace = Trace()
        trace.strand(100 * MS, span=US, forks=5_000_000, fork_site=trace.site("fork", "fib"))
        self.assert_finds(trace, "small_tasks", 1 / 3, "The join in 'fib'", "about 20 ns")

    def test_tiny_tasks_and_not_the_loop_that_spawns_them(self) -> None:
        trace = Trace()
        site, spawner = trace.site("task", "tick"), trace.strand(0)
        for turn in range(1000):
            spawner = trace.strand(20 * US if turn % 100 == 99 else 80, [spawner])
            trace.strand(30, [spawner], site=site)
        report = self.report(trace)
        self.assertEqual(kinds(report), ["small_tasks"])
        self.assertIn("'tick' runs 1000 pieces of about 30 ns", report["findings"][0]["evidence"])

    def test_tiny_grains_count_only_where_they_are_dealt_one_by_one(self) -> None:
        for schedule, found in (("dynamic", ["small_tasks"]), ("adaptive", [])):
            trace = Trace()
            trace.loop([MS] * 100, trace.strand(0), schedule, items=10_000)
            self.assertEqual(kinds(self.report(trace)), found)

    def test_brief_loops(self) -> None:
        trace = Trace()
        site, last = trace.site("loop", "step"), trace.strand(0)
        for _ in range(100):
            last = trace.loop([US], last, items=100, site=site)
        self.assert_finds(trace, "small_tasks", 0.5, "'step' runs 100 pieces", "Merge")

    def test_many_zones_are_not_many_tasks(self) -> None:
        trace = Trace()
        zone = trace.site("zone", "line")
        last = trace.loop([20 * US] * 2, trace.strand(0))
        for _ in range(500):
            last = trace.strand(100, [trace.strand(US, [last], zone=zone)])
        self.assertEqual(kinds(self.report(trace)), ["serial"])

    def test_a_lock_that_was_waited_for(self) -> None:
        trace = Trace(workers=2)
        trace.lock("quiet", hold=MS)
        trace.lock("cache", hold=80 * MS, wait=100 * MS)
        trace.tasks([MS] * 100, trace.strand(0), threads=2, lock_wait=MS)
        self.assert_finds(trace, "lock", 0.5, "Threads waited 100.0 ms for the lock 'cache'")
        locks = [(it["name"], it["wait_ns"], it["hold_ns"]) for it in self.report(trace)["locks"]]
        self.assertEqual(locks, [("cache", 100 * MS, 80 * MS), ("quiet", 0, MS)])

    def test_a_lock_that_would_be_waited_for(self) -> None:
        trace = Trace()
        lock = trace.lock("cache", hold=100 * MS)
        trace.tasks([MS] * 100, trace.strand(0), lock=lock, lock_hold=MS)
        self.assert_finds(trace, "lock", 0.5, "Threads would wait")

    def test_more_threads_than_cores(self) -> None:
        trace = Trace(workers=8)
        trace.tasks([MS] * 80, trace.strand(0), threads=8, preempted=4 * MS)
        self.assert_finds(trace, "oversubscription", 0, "8 threads ran on 2", "FILCH_THREADS=2")

    def test_other_processes_are_a_note_and_no_fault(self) -> None:
        trace = Trace(workers=2)
        trace.tasks([MS] * 80, trace.strand(0), threads=2, preempted=3 * MS)
        report = self.report(trace)
        self.assertEqual(report["findings"], [])
        self.assertIn("busy: threads spent 75%", report["notes"][0])
        self.assertEqual(report["threads"][1]["working_ns"], 40 * MS)
        self.assertEqual(report["threads"][1]["preempted_ns"], 120 * MS)

    def test_the_biggest_loss_comes_first(self) -> None:
        for serial, order in ((40, ["imbalance", "serial"]), (90, ["serial", "imbalance"])):
            trace = Trace()
            trace.loop([80 * MS, 20 * MS], trace.strand(serial * MS), "fixed", items=100)
            self.assertEqual(kinds(self.report(trace)), order)

    def test_says_when_the_run_was_slower_than_its_replay(self) -> None:
        for threads, said in ((1, True), (2, False)):
            trace = Trace(workers=2)
            trace.tasks([MS] * 100, trace.strand(0), threads=threads)
            self.assertEqual("run took 100.0 ms" in self.report(trace)["notes"][0], said)

    def test_says_what_was_dropped_and_what_is_left_out(self) -> None:
        trace = Trace()
        trace.strand(10 * MS)
        trace.header |= {"dropped": 7, "duration_ns": 30 * MS}
        notes = " ".join(self.report(trace)["notes"])
        for part in ("7 events", "first 10.0 ms of 30.0 ms", "memory bandwidth"):
            self.assertIn(part, notes)
