// What sweep, watch and info make of given numbers. commands_test.py runs the program itself.

#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <vector>

#include "../cli/support.hpp"
#include "common/json.hpp"
#include "common/usage_error.hpp"
#include "info/explain.hpp"
#include "sweep/counts.hpp"
#include "sweep/summary.hpp"
#include "watch/picture.hpp"

namespace cli::testing {
namespace {

using counts = std::vector<std::size_t>;

sweep::series timed(std::size_t threads, const std::vector<double>& walls, double cpu = 4) {
  sweep::series made{threads, {}};
  for (const double wall : walls) made.runs.push_back({seconds{wall}, seconds{cpu}, 7});
  return made;
}

TEST(cli_json, is_ascii_whatever_it_is_given) {
  const json::object document{{"z", "\x1b\u202e\xff\""},
                              {"a", json::array{-1, true, NAN, UINT64_MAX}}};
  EXPECT_EQ(json_text(document, -1),
            R"({"z":"\u001b\u202e\ufffd\"","a":[-1,true,null,18446744073709551615]})");
}

TEST(sweep_counts, by_default_reach_twice_the_cores) {
  EXPECT_EQ(sweep::default_counts(1), (counts{1, 2}));
  EXPECT_EQ(sweep::default_counts(4), (counts{1, 2, 3, 4, 8}));
  EXPECT_EQ(sweep::default_counts(20), (counts{1, 2, 3, 4, 6, 8, 12, 16, 20, 40}));
  EXPECT_EQ(sweep::default_counts(3000).back(), 4096U);
}

TEST(sweep_counts, are_sorted_and_unique_or_refused) {
  EXPECT_EQ(sweep::parse_counts(" 8, 1 - 3,+2"), (counts{1, 2, 3, 8}));
  for (const std::string list : {"", "0", "-1", "1,,2", "4-2", "1-2-3", "two", "1.5", "1-4097"}) {
    EXPECT_TRUE(contains(failure_of<usage_error>([&] { sweep::parse_counts(list); }),
                         "--threads '" + list + "'"));
  }
}

TEST(sweep_summary, marks_the_fewest_threads_that_are_as_fast_as_any) {
  const sweep::measurement measured{
      {"./render", "a b", "\x1b[2J"},
      2,
      {timed(1, {4, 4.4, 4}), timed(2, {2, 2, 2}, 5), timed(4, {1.98, 1.98, 1.98}, 8)}};
  EXPECT_EQ(sweep::as_text(measured), R"(Command: ./render 'a b' \x1b[2J
Medians of 3 runs at each count, on 2 cores

threads    time  spread  speed-up  efficiency  CPU time  forced switches
      1  4.00 s     10%     1.00x        100%    4.00 s                7
      2  2.00 s      0%     2.00x        100%    5.00 s                7  <- best
      4  1.98 s      0%     2.02x         51%    8.00 s                7

threads  speed-up                  CPU time
      1  ############              ############
      2  ########################  ###############           <- best
      4  ########################  ########################

Best: FILCH_THREADS=2, 2.00x as fast as 1 thread for 1.25x the CPU time.
)");
  EXPECT_TRUE(contains(json_text(sweep::as_json(measured)), R"("best_threads": 2)"));
}

TEST(sweep_summary, says_when_threads_do_not_help_and_when_noise_decides) {
  const std::string flat = sweep::as_text({{"x"}, 2, {timed(2, {1}, 0), timed(4, {2}, 0)}});
  EXPECT_TRUE(flat.ends_with("Best: FILCH_THREADS=2. More threads did not help.\n")) << flat;
  const std::string noisy = sweep::as_text({{"x"}, 2, {timed(1, {1, 3}), timed(2, {1.8, 1.8})}});
  EXPECT_TRUE(contains(noisy, "1.11x as fast"));
  EXPECT_TRUE(contains(noisy, "raise --runs"));
}

TEST(info_text, marks_a_quota_and_warns_of_more_threads_than_it_allows) {
  const std::string limited = info::as_text({2, filch::size_source::quota, 16, 2}, nullptr);
  EXPECT_TRUE(contains(limited, "Pool size: 2 threads (the cgroup quota allows no more)"));
  EXPECT_TRUE(contains(limited, "16 CPUs\n  cgroup quota   2 CPUs, rounded up  <- decides\n"));
  EXPECT_TRUE(limited.ends_with("FILCH_THREADS  not set\n"));
  EXPECT_TRUE(contains(info::as_text({8, filch::size_source::environment, 16, 2, 8}, "8"),
                       "more than the 2 CPUs"));
}

TEST(watch_frame, shows_who_ran_what_the_queues_and_who_has_just_stolen) {
  const watch::snapshot earlier{4, std::vector<watch::tile_state>(8), {{}, {}}};
  watch::snapshot now = earlier;
  now.tiles = {{0}, {0}, {0}, {0}, {1}, {}, {}, {0}};
  now.workers = {{.ran = 5, .stolen = 1, .steals = 1}, {.ran = 1, .queued = 1}};
  now.done = 6;
  const watch::lines all = watch::frame(now, earlier, 24, false);
  ASSERT_EQ(all.size(), 8U);
  EXPECT_TRUE(contains(all[0], "2 workers, 6 of 8 tiles, 1 steal,"));
  EXPECT_EQ(all[2], "0000");
  EXPECT_EQ(all[3], "1..0");
  EXPECT_EQ(all[6], "    0       5       1       1      0                                stole");
  EXPECT_EQ(all[7], "    1       1       0       0      1 ######                        ");
  EXPECT_EQ(watch::frame(now, earlier, 7, false).back(), "(2 more lines)");
  EXPECT_EQ(watch::frame(now, earlier, 1, false).size(), 1U);
}

}  // namespace
}  // namespace cli::testing
