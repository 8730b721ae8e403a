"""Programs in C, OpenMP and the standard algorithms get their own lines and their own advice."""

import json
import shutil
import subprocess
from pathlib import Path

from live import LiveTest, place_of, under_run, with_threads
from program import TIMEOUT


class C(LiveTest):
    program = "planted_c"

    def test_every_site_has_its_function_and_line(self) -> None:
        trace = self.record("any", 1, plain=True)
        sites = json.loads(trace.read_bytes())["filch"]["sites"]
        found = [(f"{Path(it['file']).name}:{it['line']}", it["function"]) for it in sites]
        comments = ("the zone", "the fixed loop", "the first join", "the second join", "the task")
        self.assertEqual(found, [(place_of("planted_c.c", each), "main") for each in comments])

        imbalance, serial = self.on_two_cores(trace)["findings"]
        self.assertIn("FILCH_SCHEDULE_ADAPTIVE", imbalance["advice"])
        self.assertEqual(serial["name"], "parse")

    def test_without_debug_information_or_the_program(self) -> None:
        for flag, function in (("--strip-debug", "main"), ("--strip-all", "")):
            copy = self.folder / "copy"
            shutil.copy(self.built, copy)
            subprocess.run(["strip", flag, copy], check=True, timeout=TIMEOUT)
            settings = with_threads(1, FILCH_TRACE=str(self.path))
            subprocess.run([copy], env=settings, check=True, timeout=TIMEOUT)
            copy.unlink()
            found = self.finding(self.on_two_cores(self.path), "imbalance")
            self.assertRegex(found["site"], r"^copy\+0x[0-9a-f]+$")
            self.assertEqual(found["function"], function)


class Standard(LiveTest):
    program = "planted_std"

    def test_serial_code_and_a_lock(self) -> None:
        found = {it["kind"]: it for it in self.on_two_cores(self.record("any", 1))["findings"]}
        self.assertEqual(found.keys(), {"serial", "lock"})
        self.assertTrue(
            found["serial"]["site"].endswith(place_of("planted_std.cpp", "the algorithm"))
        )
        self.assertIn("before the parallel algorithm in 'main'", found["serial"]["evidence"])
        self.assertIn("std::execution::par", found["serial"]["advice"])
        self.assertTrue(found["lock"]["site"].endswith(place_of("planted_std.cpp", "the guard")))
        self.assertIn("std::transform_reduce", found["lock"]["advice"])


class OpenMP(LiveTest):
    program = "planted_openmp"

    def at(self, comment: str) -> str:
        return place_of("planted_openmp.c", comment)

    def test_healthy_programs_scale(self) -> None:
        for name in ("even", "dynamic", "tasks"):
            for threads in (1, 2):
                with self.subTest(name=name, threads=threads):
                    report = self.on_two_cores(self.record(name, threads))
                    self.assertEqual((report["workers"], report["findings"]), (threads, []))
                    self.assertGreater(report["predicted_speedup"]["4"], 3)

    def test_serial_code_outside_a_region_or_in_a_single(self) -> None:
        for threads in (1, 2):
            found = self.finding(self.on_two_cores(self.record("serial", threads)), "serial")
            self.assertIn("before the OpenMP region in 'even'", found["evidence"])
            self.assertNotIn("filch", found["advice"])
            report = self.on_two_cores(self.record("single", threads))
            self.assertIn("omp single", self.finding(report, "serial", advice="omp")["evidence"])

    def test_a_static_loop_that_should_be_dynamic(self) -> None:
        report = self.on_two_cores(self.record("uneven", 2))
        self.finding(report, "imbalance", self.at("the uneven loop"), "schedule(dynamic)")
        self.assertIn("timed whole", str(self.on_two_cores(self.record("uneven", 1))["caveats"]))

    def test_imbalance_at_one_barrier_of_several(self) -> None:
        first = int(self.at("the second of three").partition(":")[2])
        for name in ("barrier", "long-barrier"):
            found = self.finding(self.on_two_cores(self.record(name, 2)), "imbalance")
            self.assertIn(int(found["site"].rpartition(":")[2]), (first, first + 1))
            self.assertIn("barrier", found["evidence"])

    def test_regions_and_tasks_that_are_too_small(self) -> None:
        report = self.on_two_cores(self.record("tiny-regions", 1))
        found = self.finding(
            report, "small_tasks", self.at("the tiny region"), "Merge these regions"
        )
        self.assertEqual(found["title"], "Regions too small")
        self.finding(self.on_two_cores(self.record("tiny-tasks", 1)), "small_tasks", "", "taskloop")

    def test_critical_sections_and_locks(self) -> None:
        for name, comment in (("critical", "the critical section"), ("lock", "the lock")):
            for threads in (1, 2):
                report = self.on_two_cores(self.record(name, threads))
                self.finding(report, "lock", self.at(comment), "reduction")
                self.assertLess(report["predicted_speedup"]["256"], 1.3)

    def test_too_many_threads(self) -> None:
        self.assert_crowded(self.record("crowd", 2), "OMP_NUM_THREADS")

    def test_work_that_grows(self) -> None:
        self.assert_dearer(self.at("the dearer loop"))

    def test_each_process_of_a_job_has_its_own_file(self) -> None:
        command = under_run(self.path, "sh", "-c", '"$0" even & "$0" tasks; wait', self.built)
        run = subprocess.run(
            command, env=with_threads(2), capture_output=True, text=True, timeout=TIMEOUT
        )
        [other] = self.folder.glob("run.*.json")
        self.assertIn(other.name, run.stderr)
        for each in (self.path, other):
            self.assertEqual(self.report(each)["workers"], 2)
