"""Locks that are not filch's, and sleep."""

import os
import subprocess
import sys
import unittest
from pathlib import Path

from live import LiveTest, place_of

GUARD = place_of("planted.cpp", "the guard")


class Watched(LiveTest):
    def test_one_thread_shows_the_limit_of_a_mutex_or_a_write_lock(self) -> None:
        for name in ("std-mutex", "writers"):
            for threads in (1, 2, 4):
                with self.subTest(name=name, threads=threads):
                    report = self.on_two_cores(self.record(name, threads))
                    self.assertEqual(self.finding(report, "lock", GUARD)["function"], "loop_under")
                    self.assertLess(report["predicted_speedup"]["256"], 1.3)
                    self.assertEqual([lock["acquisitions"] for lock in report["locks"]], [48])

    def test_readers_do_not_keep_each_other_out(self) -> None:
        report = self.on_two_cores(self.record("readers", 1))
        self.assertEqual([lock["kind"] for lock in report["locks"]], ["read lock"])
        self.assertEqual(report["findings"], [])
        self.assertGreater(report["predicted_speedup"]["8"], 5)

    def test_waits_for_a_condition(self) -> None:
        report = self.on_two_cores(self.record("condition", 4))
        found = self.finding(report, "lock", place_of("planted.cpp", "the condition"))
        self.assertIn("condition variable", found["evidence"])

    def test_a_filch_mutex_is_counted_once(self) -> None:
        report = self.report(self.record("hot-lock", 4))
        self.assertEqual(
            [(it["name"], it["acquisitions"]) for it in report["locks"]], [("cache", 48)]
        )

    def test_sleep_that_is_no_lock_is_told_from_one(self) -> None:
        report = self.on_two_cores(self.record("sleeping-items", 2))
        self.finding(report, "sleep", advice="filch::blocking")
        self.assertGreater(report["predicted_speedup"]["2"], 1.5)

    def test_too_many_mutexes_name_the_real_limit(self) -> None:
        report = self.report(self.record("too-many-buckets", 1))
        self.assertIn("more than 65536 mutexes", self.said)
        self.assertNotIn("FILCH_TRACE_EVENTS", self.said + str(report))
        self.assertIn("mutexes", report["caveats"][0])
        self.assertEqual(sum(lock["acquisitions"] for lock in report["locks"]), 70_000)

    def test_the_allocator_may_take_locks(self) -> None:
        self.program = "locked_malloc"
        if not Path(self.built).exists():
            self.skipTest("only GCC's OpenMP programs run on filch")
        for threads in (1, 4, 16):
            locks = self.report(self.record("any", threads))["locks"]
            [heap] = [
                it for it in locks if it["site"].endswith(place_of("locked_malloc.c", "the heap"))
            ]
            self.assertGreaterEqual(heap["acquisitions"], 80_000)


class Unwatched(LiveTest):
    def test_sleep_in_parallel_work_is_a_finding_and_no_work(self) -> None:
        for name, threads in (("std-mutex", 2), ("locked-stage", 8)):
            with self.subTest(name):
                report = self.on_two_cores(self.record(name, threads, plain=True))
                self.finding(report, "sleep", advice="filch run --trace")
                self.assertLess(
                    report["work_ns"], 1.2 * sum(it["cpu_ns"] for it in report["threads"])
                )
                self.assertLess(report["predicted_speedup"]["256"], 8)

    def test_one_thread_says_first_what_it_cannot_see(self) -> None:
        text = " ".join(self.text(self.record("std-mutex", 1, plain=True)).split())
        self.assertLess(text.index("filch run --trace"), text.index("Speed-up at most"))
        self.assertNotIn("Predicted speed-up", text)

    def test_30000_mutexes_fit(self) -> None:
        report = self.report(self.record("buckets", 1, plain=True))
        self.assertEqual((self.said, report["locks"][0]["acquisitions"]), ("", 30_000))

    def test_a_pipeline_is_held_back_by_its_cap(self) -> None:
        for threads in (1, 2):
            report = self.report(self.record("capped-stage", threads, plain=True), "--cores", "16")
            found = self.finding(report, "imbalance", advice="max_in_flight")
            self.assertIn("cap of 4", found["evidence"])
            self.assertNotIn("parallel_stage", str(report["findings"]))

    @unittest.skipUnless(Path("/proc/self/schedstat").exists(), "the kernel does not tell")
    def test_preemption_beside_a_brief_sleep_is_not_sleep(self) -> None:
        allowed = os.sched_getaffinity(0)
        self.addCleanup(os.sched_setaffinity, 0, allowed)
        os.sched_setaffinity(0, {min(allowed)})
        spin = "import time\nprint(flush=True)\nwhile time.process_time() < 30: pass"
        with subprocess.Popen([sys.executable, "-c", spin], stdout=subprocess.PIPE) as neighbour:
            try:
                assert neighbour.stdout is not None
                neighbour.stdout.readline()
                trace = self.record("writing", 1, plain=True)
            finally:
                neighbour.kill()
        report = self.on_two_cores(trace)
        main = report["threads"][0]
        self.assertLess(main["blocked_ns"], main["preempted_ns"] / 3)
        self.assertEqual([it["kind"] for it in report["findings"]], ["imbalance", "serial"])
