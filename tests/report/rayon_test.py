"""The programs in rust/. `make rust-reports` builds them and runs this."""

from live import LiveTest, place_of


def at(comment: str) -> str:
    return place_of("rust/src/main.rs", comment)


class Rayon(LiveTest):
    def test_one_thread_shows_how_far_an_iterator_can_be_split(self) -> None:
        report = self.on_two_cores(self.record("even", 1, plain=True))
        self.assertEqual(report["findings"], [])
        self.assertGreater(report["predicted_speedup"]["16"], 10)

    def test_a_serial_stretch(self) -> None:
        for threads in (1, 2):
            report = self.on_two_cores(self.record("serial", threads, plain=True))
            found = self.finding(report, "serial", at("the even iterator"), "parallel iterators")
            self.assertEqual(found["function"], "planted::even")

    def test_one_long_item(self) -> None:
        for threads in (1, 2):
            report = self.on_two_cores(self.record("uneven", threads, plain=True))
            self.finding(report, "imbalance", at("the uneven iterator"), "with_max_len")

    def test_iterators_that_are_too_small(self) -> None:
        report = self.on_two_cores(self.record("tiny-iterators", 1, plain=True))
        self.finding(report, "small_tasks", at("the tiny iterator"), "with_min_len")

    def test_a_mutex(self) -> None:
        self.finding(self.on_two_cores(self.record("mutex", 2)), "lock", at("the mutex"), "fold")
        self.finding(self.on_two_cores(self.record("mutex", 2, plain=True)), "sleep")
        self.assertIn("Rust's locks", str(self.on_two_cores(self.record("mutex", 1))["caveats"]))

    def test_too_many_threads(self) -> None:
        self.assert_crowded(self.record("crowd", 2, plain=True), "RAYON_NUM_THREADS")

    def test_work_that_grows(self) -> None:
        self.assert_dearer(at("the dearer iterator"))

    def test_the_crate_has_zones_and_lines(self) -> None:
        imbalance, serial = self.on_two_cores(self.record("native", 2, plain=True))["findings"]
        self.assertTrue(imbalance["site"].endswith(at("the fixed loop")), imbalance)
        self.assertIn("Loop::adaptive", imbalance["advice"])
        self.assertEqual(serial["name"], "parse")
        self.assertTrue(serial["site"].endswith(at("the zone")), serial)
