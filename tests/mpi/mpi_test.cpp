// Every rank runs every test. None uses ASSERT, since a rank that left early would hang the rest.
#include <gtest/gtest.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <filch/mpi.hpp>
#include <functional>
#include <limits>
#include <new>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "cores.hpp"

#if defined(FILCH_TEST_FAULTS)
#include "support/faults.hpp"
#endif

namespace {

namespace mpi = filch::mpi;

constexpr std::int64_t endless = std::int64_t{1} << 50;

bool refuse_to_duplicate = false;

std::int64_t sum_over_ranks(std::int64_t mine) {
  MPI_Allreduce(MPI_IN_PLACE, &mine, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  return mine;
}

/// One number in memory that all ranks share, so that bodies can wait for each other without MPI.
class shared_count {
 public:
  explicit shared_count(int rank) {
    void* memory = nullptr;
    MPI_Aint size = rank == 0 ? sizeof(*value_) : 0;
    int unit = 1;
    MPI_Win_allocate_shared(size, unit, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&memory),
                            &window_);
    MPI_Win_shared_query(window_, 0, &size, &unit, static_cast<void*>(&memory));
    value_ = rank == 0 ? new (memory) std::atomic<int>{0} : static_cast<std::atomic<int>*>(memory);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  ~shared_count() { MPI_Win_free(&window_); }
  shared_count(const shared_count&) = delete;
  shared_count& operator=(const shared_count&) = delete;

  void add() const { ++*value_; }
  void await(int least) const {
    while (*value_ < least) std::this_thread::yield();
  }

 private:
  MPI_Win window_{};
  std::atomic<int>* value_;
};

/// What `action` throws, as "type: message".
std::string thrown_by(const std::function<void()>& action) {
  try {
    action();
  } catch (const mpi::remote_error& error) {
    return "remote " + std::to_string(error.rank()) + ": " + error.what();
  } catch (const filch::cancelled&) {
    return "cancelled";
  } catch (const std::exception& error) {
    return std::string("own: ") + error.what();
  } catch (int) {
    return "own: an int";
  }
  return "nothing";
}

testing::AssertionResult mentions(const char* words, const std::function<void()>& action) {
  const std::string seen = thrown_by(action);
  return testing::AssertionResult(seen.find(words) != std::string::npos) << seen;
}

class Mpi : public testing::Test {
 protected:
  /// No test may leave a message behind, or the communicator unfit for use.
  void TearDown() override {
    EXPECT_EQ(mpi::parallel_reduce(ranks, 0, 100, 7, std::identity{}, std::plus<>{}), 4957);
  }

  std::string as_seen_here(int culprit, const std::string& message) const {
    const std::string from = std::to_string(culprit);
    return me == culprit ? "own: " + message : "remote " + from + ": rank " + from + ": " + message;
  }

  mpi::communicator ranks{MPI_COMM_WORLD, {.threads = 2}};
  const int me = ranks.rank();
  const int last = ranks.size() - 1;
};

TEST_F(Mpi, RunsEveryIndexOnceOnTheRanksPool) {
  for (const int length : {0, 1, 3, 1000, 20'011}) {
    std::vector<int> runs(static_cast<std::size_t>(length) + 1);
    const auto run = [&](int i) {
      runs[static_cast<std::size_t>(i - 5)] += filch::current_worker() ? 1 : 100;
    };
    mpi::parallel_for(ranks, 5, length + 5, run);
    const auto run_slice = [&](int begin, int end) {
      EXPECT_EQ((begin - 5) % 7, 0);
      while (begin < end) run(begin++);
    };
    mpi::parallel_for_slices(ranks, 5, length + 5, run_slice, {.grain = 7});
    MPI_Allreduce(MPI_IN_PLACE, runs.data(), length + 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_EQ(std::count(runs.begin(), runs.end(), 2), length);
    EXPECT_EQ(runs.back(), 0);
  }
  EXPECT_GT(sum_over_ranks(static_cast<std::int64_t>(ranks.pool().stats().tasks)), 0);
}

TEST_F(Mpi, RangesAreExact) {
  using limits = std::numeric_limits<std::int64_t>;
  const auto length = [](auto begin, auto end) {
    return static_cast<std::uint64_t>(end) - static_cast<std::uint64_t>(begin);
  };
  const auto measure = [&](auto begin, auto end, std::uint64_t grain) {
    return mpi::parallel_reduce_slices(ranks, begin, end, std::uint64_t{0}, length, std::plus<>{},
                                       {.grain = grain});
  };
  EXPECT_EQ(measure(limits::min(), limits::max(), std::uint64_t{1} << 58), UINT64_MAX);
  EXPECT_EQ(measure(limits::min(), limits::max(), UINT64_MAX), UINT64_MAX);
  EXPECT_EQ(measure(std::int8_t{-128}, std::int8_t{127}, 2), 255U);
  EXPECT_EQ(measure(0U, -1, 0), 0U);
  EXPECT_EQ(thrown_by([&] { measure(-1, 5U, 0); }),
            "own: filch::mpi: the bounds do not fit their common type");
}

TEST_F(Mpi, ReductionsGiveTheBitsOfOneProcess) {
  const auto term = [](int i) { return std::ldexp(std::sin(static_cast<float>(i)), i % 23); };
  const auto slice = [&](int begin, int end) { return term(begin) + term(end); };
  const auto bits = [](float value) { return std::bit_cast<std::uint32_t>(value); };
  for (const int length : {0, 1, 77, 100'003}) {
    for (const int grain : {0, 3}) {
      // Subtraction shows any change in the shape of the tree.
      const std::minus<> minus;
      EXPECT_EQ(bits(mpi::parallel_reduce(ranks, 0, length, .5F, term, minus, {.grain = grain})),
                bits(filch::parallel_reduce(0, length, .5F, term, minus, {.grain = grain})));
      EXPECT_EQ(
          bits(mpi::parallel_reduce_slices(ranks, 0, length, .5F, slice, minus, {.grain = grain})),
          bits(filch::parallel_reduce_slices(0, length, .5F, slice, minus, {.grain = grain})));
    }
  }
}

TEST_F(Mpi, SequencesAreJoinedInOrder) {
  std::vector<int> expected(300'000);
  std::iota(expected.begin(), expected.end(), 0);
  const auto slice = [&](int begin, int end) {
    return std::vector<int>(expected.begin() + begin, expected.begin() + end);
  };
  const auto join = [](std::vector<int> left, const std::vector<int>& right) {
    left.insert(left.end(), right.begin(), right.end());
    return left;
  };
  EXPECT_TRUE(mpi::parallel_reduce_slices(ranks, 1, 300'000, std::vector{0}, slice, join) ==
              expected);
}

TEST_F(Mpi, ValuesNeedNoDefaultConstructor) {
  struct number {
    explicit number(int given) : value(given) {}
    int value;
  };
  const auto make = [](int i) { return std::vector{number(i)}; };
  const auto keep_right = [](const auto&, auto right) { return right; };
  EXPECT_EQ(mpi::parallel_reduce(ranks, 0, 9, make(-1), make, keep_right).at(0).value, 8);
}

TEST_F(Mpi, TheOthersTakeTheWorkOfARankThatIsStuck) {
  if (last == 0) return;
  for (const int stuck : {0, last}) {
    const shared_count finished(me);
    std::atomic<int> mine{0};
    mpi::parallel_for(ranks, 0, 1000, [&](int) {
      if (me == stuck) finished.await(990);
      ++mine;
      finished.add();
    });
    EXPECT_LE(me == stuck ? mine.load() : 0, 10);
    EXPECT_EQ(sum_over_ranks(mine), 1000);
  }
}

/// Runs items that wait until all have started, and counts this rank's. Each `Place` is a call site
/// with no history, which might otherwise have it run them one after another.
template <int Place>
int items_held_at_once(mpi::communicator& ranks, int items) {
  const shared_count started(ranks.rank());
  std::atomic<int> mine{0};
  mpi::parallel_for(ranks, 0, items, [&](int) {
    ++mine;
    started.add();
    started.await(items);
  });
  return mine;
}

TEST_F(Mpi, AsManyItemsAsThreadsRunAtOnce) {
  const int threads = me == 0 ? 5 : me;
  mpi::communicator uneven{MPI_COMM_WORLD, {.threads = threads}};
  EXPECT_EQ(items_held_at_once<0>(uneven, static_cast<int>(sum_over_ranks(threads))), threads);
}

TEST_F(Mpi, FewerItemsThanThreadsAreSpreadOverTheRanks) {
  EXPECT_EQ(items_held_at_once<1>(ranks, ranks.size()), 1);
  EXPECT_LE(items_held_at_once<2>(ranks, last), 1);
}

TEST_F(Mpi, LongItemsInSeveralChunksLeaveNoThreadIdle) {
  mpi::communicator alone{MPI_COMM_SELF, {.threads = 3}};
  std::atomic<int> finished{0};
  mpi::parallel_for(alone, 0, 1024, [&](int i) {
    // Each is the last item of a chunk.
    while ((i == 3 || i == 7) && finished < 1022) std::this_thread::yield();
    ++finished;
  });
  EXPECT_EQ(finished, 1024);
}

TEST_F(Mpi, CombiningRunsInTheRanksPool) {
  const auto add = [&](int a, int b) {
    return a + b + (ranks.pool().contains_this_thread() ? 0 : 1);
  };
  EXPECT_EQ(mpi::parallel_reduce(ranks, 0, 100, 0, std::identity{}, add), 4950);
}

// Every rank draws the same numbers. Which of several faults comes first is left to chance.
TEST_F(Mpi, LoopsThatFailAnyhowLeaveNothingForTheNext) {
  std::mt19937 draw(1);
  const auto below = [&](int limit) {
    return static_cast<int>(draw() % static_cast<unsigned>(limit));
  };
  for (int round = 0; round < 100; ++round) {
    const int length = below(1 << below(10));
    const int grain = below(4);
    const int bad_item = below(4 * length + 1);
    const int stopping_item = below(4 * length + 1);
    const int bad_count = 2 + below(4 * length + 1);
    std::stop_source source;
    std::atomic<bool> threw{false};
    const auto fail_if = [&](bool is_bad) {
      if (!is_bad) return;
      threw = true;
      throw std::domain_error("bad");
    };
    const auto one = [&](int i) {
      if (i == stopping_item) source.request_stop();
      fail_if(i == bad_item);
      return 1;
    };
    const auto add = [&](int a, int b) {
      fail_if(a + b == bad_count);
      return a + b;
    };
    const std::string seen = thrown_by([&] {
      EXPECT_EQ(mpi::parallel_reduce(ranks, 0, length, 0, one, add,
                                     {.grain = grain, .stop = source.get_token()}),
                length);
    });
    const bool any_threw = sum_over_ranks(threw ? 1 : 0) != 0;
    const char* const expected = threw                    ? "own"
                                 : any_threw              ? "remote"
                                 : stopping_item < length ? "cancelled"
                                                          : "nothing";
    EXPECT_TRUE(seen.starts_with(expected)) << round << ": " << seen;
  }
}

#if defined(FILCH_TEST_FAULTS)
TEST_F(Mpi, RanksWithNoThreadsRunTheirChunksThemselves) {
  for (const bool has_hook : {false, true}) {
    filch::pool_options options{.threads = 2};
    if (has_hook) options.on_start = [](std::size_t) {};
    if (me == 0 || me == last) filch::test::thread_starts.refuse_after(0);
    mpi::communicator starved{MPI_COMM_WORLD, options};
    EXPECT_EQ(mpi::parallel_reduce(starved, 0, 100, 0, std::identity{}, std::plus<>{}), 4950);
    filch::test::thread_starts.grant_all();
  }
}

TEST_F(Mpi, MemoryDoesNotGrowWithTheRange) {
  using block = std::array<char, 1024>;
  const std::size_t before = filch::test::heap_bytes_outside_slabs();
  std::atomic<bool> grew{false};
  const auto make = [&](int) {
    if (filch::test::heap_bytes_outside_slabs() > before + (1 << 20)) grew = true;
    return block{};
  };
  const auto keep_left = [](const block& left, const block&) { return left; };
  std::ignore = mpi::parallel_reduce(ranks, 0, 50'000, block{}, make, keep_left, {.grain = 1});
  EXPECT_FALSE(grew);
}
#endif

TEST_F(Mpi, AnExceptionOnOneRankReachesAll) {
  for (const int culprit : {0, last}) {
    const auto throw_text = [&](std::int64_t) {
      if (me == culprit) throw std::domain_error("no good");
    };
    EXPECT_EQ(thrown_by([&] { mpi::parallel_for(ranks, 0, endless, throw_text); }),
              as_seen_here(culprit, "no good"));
  }
  EXPECT_EQ(thrown_by([&] {
              mpi::parallel_for(ranks, 0, endless, [&](std::int64_t) {
                if (me == 0) throw 7;
              });
            }),
            me == 0 ? "own: an int" : as_seen_here(0, "an exception that is not a std::exception"));
}

TEST_F(Mpi, RanksThatAllThrowGetTheirOwn) {
  mpi::communicator single{MPI_COMM_WORLD, {.threads = 1}};
  const shared_count started(me);
  const auto body = [&](int) {
    started.add();
    started.await(ranks.size());
    throw std::domain_error(std::to_string(me));
  };
  EXPECT_EQ(thrown_by([&] { mpi::parallel_for(single, 0, ranks.size(), body); }),
            "own: " + std::to_string(me));
}

TEST_F(Mpi, AnExceptionInJoiningChunksReachesAll) {
  // The last two steps give 1,000 and 1,001.
  for (const int fatal : {1000, 1001}) {
    const auto add = [&](int a, int b) {
      return a + b == fatal ? throw std::domain_error("full") : a + b;
    };
    const auto one = [](int) { return 1; };
    EXPECT_EQ(thrown_by([&] { std::ignore = mpi::parallel_reduce(ranks, 0, 1000, 1, one, add); }),
              as_seen_here(0, "full"));
  }
}

TEST_F(Mpi, AStopOnOneRankCancelsAll) {
  std::stop_source source;
  const auto body = [&](std::int64_t) {
    if (me == last) source.request_stop();
  };
  EXPECT_EQ(
      thrown_by([&] { mpi::parallel_for(ranks, 0, endless, body, {.stop = source.get_token()}); }),
      "cancelled");
}

TEST_F(Mpi, MisuseOnOneRankIsAnErrorOnAll) {
  const auto nothing = [](int) {};
  EXPECT_NE(thrown_by([&] { mpi::parallel_for(ranks, 0, 9, nothing, {.grain = me - 1}); }),
            "nothing");
  EXPECT_EQ(thrown_by([&] { mpi::parallel_for(ranks, 0, 9, nothing, {.grain = -1}); }),
            "own: filch::mpi: the grain is negative");
  if (last > 0) {
    EXPECT_EQ(thrown_by([&] { mpi::parallel_for(ranks, 0, me == 1 ? 0 : 9, nothing); }),
              "own: filch::mpi: ranks 0 and 1 differ in the loop's bounds, grain or type of value");
  }
  const auto nest = [&](auto...) { return mpi::parallel_for(ranks, 0, 1, nothing), 0; };
  EXPECT_TRUE(mentions("only the thread", [&] { mpi::parallel_for(ranks, 0, 1, nest); }));
  EXPECT_TRUE(mentions("one loop at a time", [&] {
    std::ignore = mpi::parallel_reduce(ranks, 0, 1, 0, std::identity{}, nest);
  }));
}

TEST_F(Mpi, RanksThatDifferInTheirValuesAreRefused) {
  if (last == 0) return;
  const auto reduce = [&](auto value) {
    std::ignore = mpi::parallel_reduce(
        ranks, 0, 9, value, [&](int) { return value; },
        [](auto left, const auto&) { return left; });
  };
  const std::vector<int> numbers;
  const std::array<char, sizeof(std::vector<int>)> as_large{};
  EXPECT_TRUE(mentions("differ", [&] { me == last ? reduce(numbers) : reduce(as_large); }));
  EXPECT_TRUE(
      mentions("differ", [&] { me == last ? reduce(numbers) : reduce(std::vector<char>{}); }));
}

TEST_F(Mpi, OnlyTheMainThreadMayCallAtThisLevel) {
  std::thread([&] {
    EXPECT_TRUE(mentions("only the thread", [] { const mpi::communicator other; }));
    EXPECT_TRUE(mentions("only the thread", [&] { mpi::parallel_for(ranks, 0, 1, [](int) {}); }));
  }).join();
}

TEST_F(Mpi, ACommunicatorThatCannotBeMadeSaysWhy) {
  const std::string made = thrown_by(
      [&] { const mpi::communicator bad(MPI_COMM_WORLD, {.threads = me == last ? -1 : 1}); });
  EXPECT_TRUE(made.starts_with(me == last ? "own" : "remote " + std::to_string(last))) << made;
  EXPECT_THROW(mpi::communicator{MPI_COMM_NULL}, std::invalid_argument);

  refuse_to_duplicate = true;
  EXPECT_TRUE(mentions("duplicate", [] { const mpi::communicator copy; }));
  refuse_to_duplicate = false;

  if (!filch::placement_is_supported()) return;
  const filch::placement absent{.pin = true, .cpus = {filch::available_cpus().at(0).id, 99'999}};
  EXPECT_TRUE(mentions(
      "CPU 99999", [&] { const mpi::communicator bad(MPI_COMM_WORLD, {.placement = absent}); }));
}

TEST_F(Mpi, WorksOnPartOfTheRanksAndFromInsideItsPool) {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, me % 2, me, &half);
  mpi::communicator some{half, {.threads = 1}};
  MPI_Comm_free(&half);
  const int length = 100 + me % 2;
  const auto one = [](int) { return 1; };
  some.pool().run(
      [&] { EXPECT_EQ(mpi::parallel_reduce(some, 0, length, 0, one, std::plus<>{}), length); });
}

TEST_F(Mpi, RanksOnAHostShareItsCores) {
  mpi::communicator sharing;
  const auto cores = static_cast<int>(filch::default_size().threads);
  EXPECT_EQ(sum_over_ranks(static_cast<std::int64_t>(sharing.pool().size())),
            std::max(cores, ranks.size()));
  EXPECT_EQ(ranks.pool().size(), 2U);

  if (!filch::placement_is_supported()) return;
  mpi::communicator pinned{MPI_COMM_WORLD, {.placement = {.pin = true}}};
  EXPECT_EQ(pinned.pool().size(), sharing.pool().size());
  EXPECT_EQ(mpi::parallel_reduce(pinned, 0, 100, 0, std::identity{}, std::plus<>{}), 4950);
}

TEST(MpiCores, AreDealtEvenlyWithinEachMask) {
  using lists = std::vector<mpi::detail::cpu_list>;
  const mpi::detail::cpu_list all{0, 4, 1, 5, 2, 6, 3};
  EXPECT_EQ(mpi::detail::deal_cpus({all, all, all}), (lists{{0, 4, 1}, {5, 2}, {6, 3}}));
  EXPECT_EQ(mpi::detail::deal_cpus({{0, 1}, {2, 3}}), (lists{{0, 1}, {2, 3}}));
  EXPECT_EQ(mpi::detail::deal_cpus({{0, 1, 2, 3}, {2, 3}}), (lists{{0, 1}, {2, 3}}));
  EXPECT_EQ(mpi::detail::deal_cpus({{2000}, {2000}, {}}), (lists{{2000}, {}, {}}));
}

}  // namespace

// MPI lets a program replace any of its functions.
int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* newcomm) {
  return refuse_to_duplicate ? MPI_ERR_OTHER : PMPI_Comm_dup(comm, newcomm);
}

int main(int argc, char** argv) {
  ::unsetenv("FILCH_THREADS");
  const bool refused_early = thrown_by([] { const mpi::communicator early; }).starts_with("own");
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  testing::InitGoogleTest(&argc, argv);
  const mpi::communicator outlives_mpi;
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return refused_early ? status : EXIT_FAILURE;
}
