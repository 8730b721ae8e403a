// Where threads run, whom they rob first, and which of them gets each slice of a `fixed` loop.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(FILCH_HWLOC)
#include <hwloc.h>
#endif

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <set>

#include "pretend_machine.hpp"
#include "support/support.hpp"
#include "topology/neighbours.hpp"

namespace filch::test {
namespace {

// 128 cores. A cache is shared by CPUs 0 to 7, a node by 0 to 31 and a socket by 0 to 63.
constexpr const char* two_sockets = "pack:2 numa:2 l3:4 core:8 pu:1";

pool_options placed(placement where, count threads = 0) {
  return {.threads = threads, .placement = std::move(where)};
}

bool is_refused(const placement& where, const char* words, count threads = 0) {
  return throws<std::invalid_argument>([&] { pool{placed(where, threads)}; }, words);
}

// What `ask` returns on the thread that runs each slice of a `fixed` loop.
template <class Ask>
auto by_slice(pool& workers, const Ask& ask) {
  std::vector<decltype(ask())> answers(workers.size());
  const auto body = [&](std::size_t i) { answers[i] = ask(); };
  workers.run([&] { parallel_for(0, answers.size(), body, {.schedule = schedule::fixed}); });
  return answers;
}

cpu_list pins_of(pool& workers) {
  return by_slice(workers, [] {
    const cpu_list own = own_cpus();
    return own.size() == 1 ? own[0] : SIZE_MAX;
  });
}

// A timed wait never runs the task itself.
cpu_list cpus_of_a_worker(pool& workers) {
  auto cpus = workers.submit(own_cpus);
  static_cast<void>(cpus.wait_for(std::chrono::hours(1)));
  return cpus.get();
}

// A size that a test expects may be cut by the quota of the real machine.
std::size_t within_quota(std::size_t cpus) {
  return std::min(cpus, default_size().quota.value_or(cpus));
}

class Placement : public testing::Test {
 protected:
  void SetUp() override { unsetenv("FILCH_THREADS"); }
  void TearDown() override { set_own_cpus(real_); }

  const cpu_list real_ = own_cpus();
};

// ---- The real machine.

TEST_F(Placement, APinnedFirstCallerDoesNotConfineTheWorkers) {
  if (real_.size() < 2) GTEST_SKIP() << "one CPU is all there is";
  pool workers{2};
  set_own_cpus({real_[0]});
  EXPECT_EQ(cpus_of_a_worker(workers), real_);
}

TEST_F(Placement, APoolMadeByAPinnedThreadHasTheWholeProcess) {
  if (real_.size() < 2) GTEST_SKIP() << "one CPU is all there is";
  pool pinned{placed({.pin = true}, 1)};
  const auto make_another = [&] {
    pool inner;
    EXPECT_EQ(inner.size(), within_quota(real_.size()));
    EXPECT_EQ(cpus_of_a_worker(inner), real_);
  };
  pinned.submit(make_another).get();
}

TEST_F(Placement, AForkedChildKeepsToItsOwnCpus) {
  if (sanitized) GTEST_SKIP() << "a sanitizer may refuse threads after a fork";
  pool workers{2};
  const pid_t child = fork();
  if (child == 0) {
    set_own_cpus({real_.back()});
    std::_Exit(cpus_of_a_worker(workers) == cpu_list{real_.back()} ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(Placement, TheKernelPinsEachThreadAndTheCallerIsLeftAlone) {
  cpu_list order(real_.rbegin(), real_.rend());
  order.resize(std::min<std::size_t>(order.size(), 4));
  pool workers{placed({.pin = true, .cpus = order}, order.size())};
  EXPECT_EQ(pins_of(workers), order);
  EXPECT_EQ(by_slice(workers, [] { return static_cast<std::size_t>(sched_getcpu()); }), order);
  EXPECT_EQ(own_cpus(), real_);
}

TEST_F(Placement, TheAvailableCpusAreThoseOfTheMask) {
  set_own_cpus({real_.back()});
  const std::vector<cpu_info> cpus = available_cpus();
  ASSERT_EQ(cpus.size(), 1U);
  EXPECT_EQ(cpus[0].id, real_.back());
}

TEST_F(Placement, TheDefaultSizeSaysWhatDecidedIt) {
  set_own_cpus({real_[0]});
  pool_sizing size = default_size();
  EXPECT_TRUE(size.threads == 1 && size.affinity == 1 && !size.environment);
  EXPECT_EQ(size.decided_by, size_source::affinity);

  setenv("FILCH_THREADS", "7", 1);
  size = default_size();
  EXPECT_TRUE(size.threads == 7 && size.affinity == 1 && size.environment == 7U);
  EXPECT_EQ(size.decided_by, size_source::environment);
  EXPECT_EQ(pool{placed({.pin = true})}.size(), 1U);
}

TEST_F(Placement, AWaiterFromOutsideNeverRunsTheTask) {
  pool workers{placed({.cpus = {real_[0]}})};
  for (int round = 0; round < 200; ++round) {
    ASSERT_NE(workers.submit([] { return std::this_thread::get_id(); }).get(),
              std::this_thread::get_id());
  }
}

// ---- Slices. Several threads share one real CPU, so that most of them come late.

class Slices : public Placement {
 protected:
  pool workers_{placed({.cpus = {real_[0]}}, 7)};
  std::vector<std::thread::id> homes() { return by_slice(workers_, std::this_thread::get_id); }
};

TEST_F(Slices, EachStaysOnOneOfThePoolsThreadsWhoeverCalls) {
  const auto first = homes();
  EXPECT_EQ(std::set(first.begin(), first.end()).size(), 7U);
  EXPECT_EQ(std::ranges::count(first, std::this_thread::get_id()), 0);
  for (int round = 0; round < 50; ++round) ASSERT_EQ(homes(), first);
  on_threads(1, [&](std::size_t) { EXPECT_EQ(homes(), first); });
}

// The first loop is the one that places the memory.
TEST_F(Slices, TheFirstLoopWaitsForStartHooks) {
  countdown slice_was_sent;
  pool_options options = placed({.cpus = {real_[0]}}, 3);
  options.on_start = [&](std::size_t) { slice_was_sent.wait(); };
  pool hooked{options};
  ASSERT_TRUE(hooked.try_start());
  const std::jthread opener([&] {
    wait_until([&] { return hooked.stats().offers != 0; });
    slice_was_sent.arrive();
  });
  const auto first = by_slice(hooked, std::this_thread::get_id);
  EXPECT_EQ(std::set(first.begin(), first.end()).size(), 3U);
  EXPECT_EQ(std::ranges::count(first, std::this_thread::get_id()), 0);
}

TEST_F(Slices, ACallerInsideThePoolKeepsItsOwn) {
  const auto first = homes();
  for (std::size_t caller = 0; caller < first.size(); ++caller) {
    const auto call_again = [&] {
      if (std::this_thread::get_id() != first[caller]) return 0;
      const auto again = homes();
      EXPECT_EQ(again[caller], first[caller]);
      return 1;
    };
    const auto calls = by_slice(workers_, call_again);
    EXPECT_EQ(std::accumulate(calls.begin(), calls.end(), 0), 1);
  }
}

TEST_F(Slices, ATaskFindsEveryOtherAtHome) {
  const auto first = homes();
  for (int round = 0; round < 50; ++round) {
    ASSERT_EQ(workers_.submit([&] { return homes(); }).get(), first);
  }
}

TEST_F(Slices, ThoseOfBusyThreadsRunElsewhere) {
  for (const std::size_t taken : {1U, 4U, 7U}) {
    const busy_workers busy(workers_, taken);
    EXPECT_TRUE(workers_.run([] { return loop_is_exact(1000, {.schedule = schedule::fixed}); }));
  }
}

TEST_F(Slices, LoopsNestReduceAndFailAsUsual) {
  const loop_options fixed{.schedule = schedule::fixed};
  const auto digit = [](int i) { return std::to_string(i % 10); };
  const auto text = [&](const loop_options& options) {
    return parallel_reduce(0, 300, std::string(), digit, std::plus<>{}, options);
  };
  const std::string expected = text({});
  on_threads(3, [&](std::size_t) {
    workers_.run([&] {
      for (std::size_t items = 1; items < 20; ++items) EXPECT_TRUE(loop_is_exact(items, fixed));
      parallel_for(0, 9, [&](int) { EXPECT_EQ(text(fixed), expected); }, fixed);
      EXPECT_EQ(code_of([&] { parallel_for(0, 9, [](int) { throw failure{3}; }, fixed); }), 3);
    });
  });
}

// ---- Pretended machines.

TEST_F(Placement, WhatCannotBeHadIsRefusedByName) {
  const pretend_machine machine(two_sockets, {0, 1, 2, 3, 8, 40, 41});
  EXPECT_TRUE(is_refused({.cpus = {1, 4}}, "CPU 4 is not among those"));
  EXPECT_TRUE(is_refused({.cpus = {SIZE_MAX}}, "which are 0-3,8,40-41"));
  EXPECT_TRUE(is_refused({.cpus = {1, 2, 1}}, "CPU 1 is listed twice"));
  EXPECT_TRUE(is_refused({.pin = true}, "cannot pin 8 threads to a CPU each", 8));
#if defined(FILCH_HWLOC)
  EXPECT_TRUE(is_refused({.node = 2}, "on NUMA node 2; they are on 0-1"));
  EXPECT_TRUE(is_refused({.node = 0, .cpus = {40}}, "on NUMA node 0; they are on 1"));
  EXPECT_TRUE(is_refused({.node = -1}, "negative"));
  EXPECT_TRUE(is_refused({.cores = core_kind::efficiency}, "is an efficiency core"));
#else
  EXPECT_TRUE(is_refused({.node = 0}, "FILCH_HWLOC=ON"));
  EXPECT_TRUE(is_refused({.cores = core_kind::performance}, "FILCH_HWLOC=ON"));
#endif

  pool workers{placed({.pin = true}, 2)};
  EXPECT_TRUE(throws<std::invalid_argument>([&] { workers.resize(8); }, "cannot pin 8"));
  workers.resize(7);
  EXPECT_EQ(pins_of(workers), own_cpus());

  EXPECT_TRUE(placement_is_supported());
  pretend_machine::refuse_affinity();
  EXPECT_FALSE(placement_is_supported());
  EXPECT_TRUE(is_refused({.pin = true}, "does not let filch bind"));
}

TEST_F(Placement, ASpareThreadHasAllOfThePoolsCpus) {
  const pretend_machine machine(two_sockets, cpu_range(0, 128));
  pool workers{placed({.pin = true, .cpus = {70, 5}}, 2)};
  countdown finished;
  const auto block = [&] { blocking([&] { finished.wait(); }); };
  countdown blocked(2);
  const auto first = workers.submit([&] { blocked.arrive_and_wait(), block(); });
  const auto second = workers.submit([&] { blocked.arrive_and_wait(), block(); });
  blocked.wait();
  EXPECT_EQ(cpus_of_a_worker(workers), (cpu_list{5, 70}));
  finished.arrive();
  workers.wait_idle();
}

// A team is no larger than the machine, so only here does a brief loop have more than a few shares.
TEST_F(Placement, BriefLoopsAreExactOnManyCpus) {
  const pretend_machine machine(two_sockets, cpu_range(0, 128));
  pool{13}.run([] {
    for (std::size_t items = 1; items < 600; items += 1 + items / 16) {
      std::vector<int> visits(items);
      // The yield gives each item a cost that is worth sharing.
      parallel_for(0, items, [&](std::size_t i) { ++visits[i], std::this_thread::yield(); });
      ASSERT_EQ(visits, std::vector<int>(items, 1));
    }
  });
}

// A row of CPUs in which those that agree in more of their highest bits are nearer.
TEST(Neighbours, AWalkMeetsEveryOtherThreadOnceNearestFirst) {
  constexpr std::size_t cpus = 2048;
  std::vector<detail::platform::processor> row(cpus);
  for (std::size_t i = 1; i < cpus; ++i) {
    row[i] = {{.id = i * 3}, static_cast<std::uint8_t>(4 - std::countr_zero(i) / 3)};
  }
  detail::neighbours map(row);
  const auto settle = [&](std::size_t i, std::size_t at) { map.settle(i, at * 3); };
  for (std::size_t i = 0; i < cpus; ++i) settle(i, cpus - 1 - i), settle(i, i);
  for (std::size_t i = 0; i < cpus; ++i) settle(i, i);

  for (std::size_t start = 0; start < cpus; start += 89) {
    std::set<std::size_t> met{start};
    int reach = 0;
    detail::neighbours::walk walk(map, start, start * 7);
    for (std::size_t at = walk.next(); at != detail::neighbours::nobody; at = walk.next()) {
      const int distance = (static_cast<int>(std::bit_width(at ^ start)) + 2) / 3;
      ASSERT_TRUE(met.insert(at).second && distance >= reach) << start << " to " << at;
      reach = distance;
    }
    ASSERT_EQ(met.size(), cpus);
  }
}

#if defined(FILCH_HWLOC)

TEST_F(Placement, TwoSocketsOf64CoresHaveAThreadOnEach) {
  const pretend_machine machine(two_sockets, cpu_range(0, 128));
  const cpu_info cpu = available_cpus().at(100);
  EXPECT_TRUE(cpu.id == 100 && cpu.core == 100U && cpu.cache == 96U && cpu.node == 3U &&
              cpu.package == 1U && cpu.kind == core_kind::performance);
  pool workers{placed({.pin = true}, 128)};
  EXPECT_EQ(pins_of(workers), cpu_range(0, 128));
  EXPECT_EQ(workers.run([] { return fibonacci(15); }), 610);
}

TEST_F(Placement, APoolOnANodeHasThoseOfItsCpusThatAreAllowed) {
  const pretend_machine machine(two_sockets, cpu_range(0, 128, 2));
  pool workers{placed({.node = 2})};
  EXPECT_EQ(workers.size(), within_quota(16));
  EXPECT_EQ(cpus_of_a_worker(workers), cpu_range(64, 96, 2));
}

TEST_F(Placement, SparseNumbersAreTheSystemsAndEachCoreIsUsedBeforeAnyTwice) {
  const pretend_machine machine(
      "pack:2 [numa(indexes=8,250)] core:2 pu:2(indexes=0,40,3,43,16,56,1100,1140)",
      {0, 3, 16, 40, 43, 56, 1100, 1140});
  pool all{placed({.pin = true}, 8)};
  EXPECT_EQ(pins_of(all), (cpu_list{0, 3, 16, 1100, 40, 43, 56, 1140}));
  pool far{placed({.pin = true, .node = 250}, 3)};
  EXPECT_EQ(pins_of(far), (cpu_list{16, 1100, 56}));
  EXPECT_TRUE(is_refused({.node = 1}, "they are on 8,250"));
}

TEST_F(Placement, AMachineMayHaveOver1024Cpus) {
  const pretend_machine machine("pack:12 [numa] l3:4 core:16 pu:2", cpu_range(0, 1536));
  EXPECT_EQ(available_cpus().size(), 1536U);
  EXPECT_EQ(pool{placed({.pin = true})}.size(), within_quota(1536));
  pool last{placed({.pin = true, .node = 11}, 16)};
  EXPECT_EQ(pins_of(last), cpu_range(1408, 1440, 2));
  pool plain{2};
  EXPECT_EQ(cpus_of_a_worker(plain), cpu_range(0, 1536));
}

// Writes a machine whose CPUs 0-1, 2-3 and 4-5 are of three kinds, from the most frugal up.
std::string hybrid_machine(std::array<const char*, 3> core_types) {
  const std::string path = testing::TempDir() + "filch-hybrid-" + std::to_string(getpid()) + ".xml";
  hwloc_topology_t tree = nullptr;
  hwloc_topology_init(&tree);
  hwloc_topology_set_synthetic(tree, "core:6 pu:1");
  hwloc_topology_load(tree);
  hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
  for (unsigned kind = 0; kind < 3; ++kind) {
    hwloc_bitmap_from_ulong(cpus, 3UL << (2 * kind));
    std::string name = "CoreType";
    std::string value = core_types[kind];
    hwloc_info_s fact{name.data(), value.data()};
    EXPECT_EQ(hwloc_cpukinds_register(tree, cpus, static_cast<int>(kind), 1, &fact, 0), 0);
  }
  EXPECT_EQ(hwloc_topology_export_xml(tree, path.c_str(), 0), 0);
  hwloc_bitmap_free(cpus);
  hwloc_topology_destroy(tree);
  return path;
}

TEST_F(Placement, APoolMayKeepToOneKindOfCore) {
  const auto check = [](const std::string& file, std::size_t frugal, const cpu_list& pins) {
    const pretend_machine machine(file, cpu_range(0, 6));
    pool slow{placed({.cores = core_kind::efficiency})};
    pool fast{placed({.cores = core_kind::performance})};
    pool all{placed({.pin = true}, 6)};
    EXPECT_EQ(cpus_of_a_worker(slow), cpu_range(0, frugal));
    EXPECT_EQ(cpus_of_a_worker(fast), cpu_range(frugal, 6));
    EXPECT_EQ(pins_of(all), pins);
    unlink(file.c_str());
  };
  check(hybrid_machine({"little", "big", "prime"}), 2, {2, 3, 4, 5, 0, 1});
  check(hybrid_machine({"IntelAtom", "IntelAtom", "IntelCore"}), 4, {4, 5, 0, 1, 2, 3});
}

TEST_F(Placement, AnotherMachinesTopologyBindsNothingAndSaysSo) {
  setenv("HWLOC_SYNTHETIC", two_sockets, 1);
  testing::internal::CaptureStderr();
  pool workers{placed({.pin = true, .node = 3}, 4)};
  const std::string errors = testing::internal::GetCapturedStderr();
  unsetenv("HWLOC_SYNTHETIC");
  EXPECT_NE(errors.find("no thread is bound"), std::string::npos);
  EXPECT_EQ(cpus_of_a_worker(workers), real_);
}

// Each thread but the thief queues a task and stays busy. The thief then steals them one by one.
// Returns the CPUs that they came from.
template <class Where>
cpu_list order_of_thefts(pool& workers, const Where& where, std::size_t thief) {
  cpu_list order;
  countdown started(workers.size());
  countdown queued(workers.size());
  countdown stolen(workers.size() - 1);
  const auto play = [&] {
    started.arrive_and_wait();
    const std::size_t cpu = where();
    if (cpu != thief)
      static_cast<void>(submit([&, cpu] { order.push_back(cpu), stolen.arrive(); }));
    queued.arrive_and_wait();
    if (cpu != thief) stolen.wait();
  };
  for (std::size_t i = 0; i < workers.size(); ++i) static_cast<void>(workers.submit(play));
  workers.wait_idle();
  return order;
}

TEST_F(Placement, AThiefRobsItsCoreThenItsCacheNodeAndSocket) {
  const pretend_machine machine("pack:2 numa:2 l3:4 core:8 pu:2", cpu_range(0, 256));
  pool workers{placed({.pin = true, .cpus = {200, 10, 90, 120, 115, 121}}, 6)};
  EXPECT_EQ(order_of_thefts(
                workers, [] { return own_cpus()[0]; }, 120),
            (cpu_list{121, 115, 90, 10, 200}));
}

// Such pools share one reading of the machine, so this needs the process that CTest gives it.
TEST_F(Placement, SoDoesAThiefInABigPoolWithNoPlacement) {
  const pretend_machine machine(two_sockets, cpu_range(0, 128));
  const cpu_list cpus{127, 100, 64, 90, 80, 70, 10, 50, 36, 110, 120, 33};
  std::atomic<std::size_t> next{0};
  pool workers{pool_options{.threads = cpus.size(), .on_start = [&](std::size_t) {
                              pretend_machine::run_on(cpus[next++]);
                            }}};
  cpu_list order =
      order_of_thefts(workers, [] { return static_cast<std::size_t>(sched_getcpu()); }, 33);
  ASSERT_EQ(order.size(), 11U);
  order.resize(3);
  EXPECT_EQ(order, (cpu_list{36, 50, 10}));
}

#endif

}  // namespace
}  // namespace filch::test
