#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <random>

#include "filch/graph.hpp"
#include "filch/pipeline.hpp"
#include "saved_trace.hpp"
#include "support/faults.hpp"
#include "support/random_program.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using strand = saved_trace::strand;

class Trace : public testing::Test {
 protected:
  Trace() { fs::create_directory(folder); }
  ~Trace() override { fs::remove_all(folder); }

  template <class Body>
  saved_trace record(count threads, const Body& body, const recording_options& options = {}) {
    pool workers{threads};
    recording region{path, options};
    workers.run(body);
    EXPECT_TRUE(region.stop());
    return saved_trace(path);
  }

  const fs::path folder =
      fs::temp_directory_path() / ("filch-trace-" + std::to_string(std::random_device{}()));
  const std::string path = (folder / "run.json").string();
};

[[maybe_unused]] std::string contents(const fs::path& file) {
  std::ifstream in(file);
  return {std::istreambuf_iterator<char>(in), {}};
}

// Lasts long enough for any clock to move.
void mark(std::string_view name) {
  const zone named{name};
  const auto start = std::chrono::steady_clock::now();
  while (std::chrono::steady_clock::now() - start < 2us) {
  }
}

auto marks(const char* name) {
  return [name] { mark(name); };
}

std::uint64_t fib(int n) {
  if (n < 2) return static_cast<std::uint64_t>(n);
  const auto [a, b] = join([=] { return fib(n - 1); }, [=] { return fib(n - 2); });
  return a + b;
}

task<void> await_one_of_two() {
  auto first = submit(marks("a"));
  mark("b");
  co_await std::move(first);
}

void expect_diamond(const saved_trace& trace) {
  for (const char* branch : {"a", "b"}) {
    EXPECT_TRUE(trace.follows(branch, "before")) << branch;
    EXPECT_TRUE(trace.follows("after", branch)) << branch;
  }
  EXPECT_TRUE(trace.in_parallel("a", "b"));
}

// ---- Structure.

TEST_F(Trace, EveryWayToRunTwoThingsHasTheSameShapeOnAnyPool) {
  const auto item = [](int i) { mark(i == 0 ? "a" : "b"); };
  const std::vector<std::function<void()>> ways{
      [] { join(marks("a"), marks("b")); },
      [] { join([] {}, marks("a"), marks("b")); },
      [&] { parallel_for(0, 2, item); },
      [&] { parallel_for(0, 2, item, {.schedule = schedule::fixed}); },
      [&] { parallel_for(0, 2, item, {.schedule = schedule::dynamic}); },
      [&] {
        const auto map = [&](int i) { return item(i), 1; };
        EXPECT_EQ(parallel_reduce(0, 2, 0, map, std::plus<>{}, {.grain = 1, .max_threads = 2}), 2);
      },
      [] {
        task_group group;
        group.spawn([&] { group.spawn(marks("a")), mark("b"); });
        group.wait();
      },
      [] {
        auto first = submit(marks("a"));
        mark("b");
        first.get();
      },
      [] { when_all(submit([] {}).then(marks("a")), submit(marks("b"))).get(); },
      [] { sync_wait(await_one_of_two()); },
      [] {
        promise<void> done;
        auto result = done.get_future();
        static_cast<void>(
            submit([kept = std::move(done)]() mutable { mark("a"), kept.set_value(); }));
        mark("b");
        result.get();
      },
      [] {
        graph nodes;
        auto last = nodes.add("last", [] {});
        nodes.add("first", marks("a")).precede(last);
        nodes.add("second", marks("b")).precede(last);
        nodes.run();
      },
      [] {
        pool other{2};
        static_cast<void>(other.submit(marks("a")));
        static_cast<void>(other.submit(marks("b")));
        other.wait_idle();
      }};
  for (std::size_t way = 0; way < ways.size(); ++way) {
    for (const int size : pool_sizes) {
      SCOPED_TRACE(testing::Message() << "way " << way << " on " << size);
      expect_diamond(record(size, [&] { mark("before"), ways[way](), mark("after"); }));
    }
  }
}

TEST_F(Trace, AStolenBranchHasAnArrowAndItsThreadAName) {
  countdown both{2};
  const saved_trace trace = record(2, [&] {
    mark("before");
    join([&] { mark("a"), both.arrive_and_wait(); }, [&] { mark("b"), both.arrive_and_wait(); });
    mark("after");
  });
  expect_diamond(trace);
  EXPECT_EQ(trace.events.at("steal"), 2);
  EXPECT_EQ(trace.header["workers"], 2);
  EXPECT_EQ(trace.threads.at(0).texts.at("name"), "main");
  EXPECT_TRUE(trace.threads.at(1).texts.at("name").starts_with("filch-"));
}

TEST_F(Trace, APipelineOverlapsItsParallelStageAlone) {
  for (const int size : pool_sizes) {
    const saved_trace trace = record(size, [] {
      const auto stage = [](const char* name) {
        return [name](int i) { return mark(name + std::to_string(i)), i; };
      };
      int next = 0;
      pipeline(
          2, [&] { return next < 3 ? std::optional(next++) : std::nullopt; },
          parallel_stage(stage("map ")), ordered_stage([&](int i) { stage("sink ")(i); }));
    });
    EXPECT_TRUE(trace.in_parallel("map 0", "map 1"));
    EXPECT_TRUE(trace.follows("sink 1", "sink 0"));
    EXPECT_TRUE(trace.follows("map 2", "sink 0"));
  }
}

TEST_F(Trace, TinyJoinsAreAllCountedAndFewAreListed) {
  constexpr int n = sanitized ? 14 : 24;
  constexpr int joins = sanitized ? 609 : 75'024;
  for (const int size : pool_sizes) {
    saved_trace trace = record(size, [] { fib(n); });
    EXPECT_EQ(trace.total(&strand::forks), joins);
    EXPECT_LT(trace.span(), trace.total(&strand::work));
    // A sanitizer can make a join too slow to be tiny.
    EXPECT_TRUE(sanitized || trace.events["fork"] < joins / 4);
  }
}

TEST_F(Trace, AJoinIsFoundBehindAnyNumberOfTinyOnes) {
  for (const int tiny : {0, 10, 300, scaled(5'000)}) {
    expect_diamond(record(1, [&] {
      mark("before");
      const auto first = [&] {
        for (int i = 0; i < tiny; ++i) join([] {}, [] {});
        join(marks("a"), marks("b"));
      };
      join(first, [] {});
      mark("after");
    }));
  }
}

TEST_F(Trace, ALongJoinWithNoEventInItIsListedAfterATinyRecursion) {
  const auto sleep = [] { std::this_thread::sleep_for(2ms); };
  for (const int n : {5, 12, sanitized ? 14 : 22}) {
    const saved_trace trace = record(1, [&] { fib(n), join(sleep, sleep); });
    // A join that is listed ends in a strand which follows both branches, and forks no more.
    const auto last_fork = std::find_if(trace.strands.rbegin(), trace.strands.rend(),
                                        [](const strand& each) { return each.forks != 0; });
    const auto ends_a_join = [](const strand& each) { return each.after.size() == 2; };
    EXPECT_EQ(std::count_if(trace.strands.rbegin(), last_fork, ends_a_join), 1) << n;
  }
}

TEST_F(Trace, ARecordingMayBeginBeneathJoinsThatThenReturn) {
  constexpr int depth = scaled(2'000);
  for (const int tiny : {1, 8, 50}) {
    std::optional<recording> region;
    const std::function<void(int)> descend = [&](int levels) {
      if (levels == 0) return static_cast<void>(region.emplace(path));
      join([&] { descend(levels - 1); }, [] {});
      for (int i = 0; i < tiny; ++i) join([] {}, [] {});
    };
    pool{1}.run([&] { descend(depth); });
    ASSERT_TRUE(region && region->stop());
    EXPECT_EQ(saved_trace(path).total(&strand::forks), depth * tiny);
  }
}

TEST_F(Trace, JoinsThatThrowBehaveAsUnrecordedOnes) {
  const auto fail = [] { mark("thrower"), throw std::runtime_error("failed"); };
  expect_diamond(record(1, [&] {
    EXPECT_THROW(join(fail, [] { ADD_FAILURE() << "it ran"; }), std::runtime_error);
    EXPECT_THROW(join([] {}, fail), std::runtime_error);
    mark("before"), join(marks("a"), marks("b")), mark("after");
  }));
}

TEST_F(Trace, ChunksCoverEachLoopOnce) {
  constexpr int size_of_loop = scaled(5'000);
  for (const int size : pool_sizes) {
    const saved_trace trace = record(size, [] {
      for (const schedule how : schedules) {
        parallel_for(0, size_of_loop, [](int) {}, {.schedule = how, .grain = 3, .name = "empty"});
      }
      for_each_thread([](std::size_t, std::size_t) {});
    });
    std::vector<std::int64_t> items(trace.loops.size());
    for (const auto& each : trace.chunks)
      items.at(static_cast<std::size_t>(each.loop)) += each.items;
    EXPECT_EQ(items, (std::vector<std::int64_t>{size_of_loop, size_of_loop, size_of_loop,
                                                trace.loops.at(3)["items"]}));
    EXPECT_EQ(trace.loops[1].texts.at("schedule"), "fixed");
    EXPECT_EQ(trace.loops[1]["grain"], 3);
    EXPECT_EQ(trace.loops[1]["site"], trace.site("empty"));
  }
}

TEST_F(Trace, RandomProgramsGiveTheirResultsAndSoundTraces) {
  for (const int size : pool_sizes) {
    const saved_trace trace = record(1, [&] {
      EXPECT_EQ(check_programs(static_cast<std::size_t>(size), 1, sanitized ? 1 : 3), "");
    });
    EXPECT_EQ(trace.header["dropped"], 0);
  }
}

// ---- Names.

TEST_F(Trace, WhatHasNoNameHasItsSourceLine) {
  int line = 0;
  const saved_trace trace = record(1, [&] {
    task_group group;
    line = __LINE__;
    const zone unnamed;
    parallel_for(0, 1, [](int) {});
    parallel_for_tiles({1, 1}, {1, 1}, [](tile) {});
    static_cast<void>(parallel_reduce(0, 1, 0, [](int i) { return i; }, std::plus<>{}));
    submit([] {}).get();
    group.spawn([] {});
    mutex lock;
    const std::lock_guard held(lock);
  });
  ASSERT_EQ(trace.sites.size(), 7);
  for (const auto& each : trace.sites) {
    EXPECT_EQ(each.texts.at("file"), __FILE__);
    EXPECT_EQ(each["line"], ++line) << each.texts.at("kind");
  }
}

TEST_F(Trace, NamesAreCopiedAndStayText) {
  const std::string kept =
      std::string("\"\\\n\x1b\x7f</script> é😀") + '\0' + std::string(70'000, 'x');
  const saved_trace trace = record(1, [&] {
    const zone named{"zone" + kept};
    mutex lock{"lock" + kept};
    auto task = submit([&] { const std::lock_guard held(lock); }, {.name = "task" + kept});
    for (const char* bad : {"1\xff", "2\xc3", "3\xc0\xaf", "4\xed\xa0\x80", "5\xf4\x90\x80\x80"}) {
      mark(bad);
    }
    task.get();
  });
  for (const char* kind : {"zone", "lock", "task"}) EXPECT_GE(trace.site(kind + kept), 0) << kind;
  for (const char* mended : {"1�", "2�", "3��", "4���", "5����"}) {
    EXPECT_GE(trace.site(mended), 0) << mended;
  }
}

TEST_F(Trace, ZonesThatEndOutOfTurnStillNest) {
  const saved_trace trace = record(1, [] {
    std::optional<zone> outer{std::in_place, "outer"};
    std::optional<zone> inner{std::in_place, "inner"};
    outer.reset();
    submit([&] { outer.emplace("escapes its task"); }).get();
  });
  EXPECT_EQ(trace.events.at("zone"), 3);
}

// ---- Locks and sleep.

TEST_F(Trace, ALockHasItsWaitsAndHolds) {
  // The waiter lends its place only after 100 ms, and the third task cannot start before that.
  mutex lock{"cache"};
  pool workers{1};
  recording region{path};
  {
    std::unique_lock held(lock);
    countdown waiting;
    auto waiter = workers.submit([&] {
      EXPECT_FALSE(lock.try_lock());
      waiting.arrive();
      const std::lock_guard mine(lock);
    });
    waiting.wait();
    countdown ran;
    auto third = workers.submit([&] { ran.arrive(); });
    ran.wait();
    held.unlock();
    waiter.get(), third.get();
  }
  ASSERT_TRUE(region.stop());
  const saved_trace trace(path);
  const auto& totals = trace.locks.at(0);
  EXPECT_EQ(totals["site"], trace.site("cache"));
  EXPECT_EQ(totals["acquisitions"], 2);
  EXPECT_EQ(totals["contended"], 1);
  EXPECT_GT(totals["wait_ns"], 0);
  EXPECT_EQ(trace.threads.at(0)["lock_wait_ns"], 0) << "only the worker waited";
  EXPECT_GT(trace.total(&strand::lock_wait), 0);
  EXPECT_GT(totals["hold_ns"], 0);
  EXPECT_GT(trace.total(&strand::lock_hold), 0);
  EXPECT_EQ(trace.events.at("lock_wait"), 1);
}

TEST_F(Trace, MutexesExcludeAndAreSummedBySite) {
  std::array<int, 2> counts{};
  const saved_trace trace = record(4, [&] {
    const auto make = [] { return mutex{"bucket"}; };
    std::array<mutex, 2> locks{make(), make()};
    parallel_for(0U, 1'000U, [&](unsigned i) {
      const std::lock_guard held(locks[i % 2]);
      ++counts[i % 2];
    });
  });
  EXPECT_EQ(counts, (std::array{500, 500}));
  ASSERT_EQ(trace.locks.size(), 1);
  EXPECT_EQ(trace.locks[0]["mutexes"], 2);
  EXPECT_EQ(trace.locks[0]["acquisitions"], 1'000);
  EXPECT_LT(trace.locks[0]["busiest_hold_ns"], trace.locks[0]["hold_ns"]);
}

#if defined(__linux__)
TEST_F(Trace, SleepIsToldFromWork) {
  const saved_trace trace = record(1, [] { blocking([] { std::this_thread::sleep_for(20ms); }); });
  EXPECT_GT(trace.total(&strand::asleep), 0);
  EXPECT_LE(trace.total(&strand::asleep), trace.total(&strand::work));
  EXPECT_EQ(trace.events.at("blocking"), 1);
  EXPECT_GE(trace.threads[0]["voluntary_switches"], 1);
  EXPECT_GT(trace.threads[0]["cpu_ns"], 0);
}
#endif

// ---- Bounds.

TEST_F(Trace, WhatDoesNotFitIsCounted) {
  testing::internal::CaptureStderr();
  mutex lock;
  const auto work = [&] {
    for (int i = 0; i < 1'000; ++i) mark("one of many");
    const std::lock_guard held(lock);
  };
  const saved_trace trace = record(1, work, {.events_per_thread = 100});
  EXPECT_GE(trace.header["dropped"], 1'900);
  EXPECT_LE(trace.events.at("zone"), 50);
  EXPECT_LT(trace.header["complete_ns"], trace.header["duration_ns"]);
  EXPECT_EQ(trace.locks.at(0)["acquisitions"], 1);
  EXPECT_TRUE(testing::internal::GetCapturedStderr().starts_with(
      "filch: " + std::to_string(trace.header["dropped"]) + " events did not fit"));
  EXPECT_THROW(recording(path, {.events_per_thread = -1}), std::invalid_argument);
}

TEST_F(Trace, ShortLivedThreadsKeepTheirTracksWithinTheBound) {
  const auto work = [] {
    for (int i = 0; i < 200; ++i) std::thread(marks("brief")).join();
  };
  const saved_trace whole = record(1, work);
  EXPECT_EQ(whole.threads.size(), 201);
  EXPECT_EQ(whole.events.at("zone"), 200);

  const saved_trace cut = record(1, work, {.events_per_thread = 640});
  EXPECT_GT(cut.header["dropped"], 0);
  EXPECT_LT(cut.events.at("zone"), 200);
}

// ---- Starting and stopping.

TEST_F(Trace, RegionsStartAndStopUnderRunningWork) {
  pool workers{3};
  mutex lock;
  std::atomic<bool> done{false};
  task_group group{workers};
  const auto finish = [](std::atomic<bool>* flag) { *flag = true; };
  const std::unique_ptr<std::atomic<bool>, decltype(finish)> even_if_a_check_throws(&done);
  for (int i = 0; i < 2; ++i) {
    group.spawn([&] {
      while (!done) {
        const zone named{"round"};
        EXPECT_EQ(fib(12), 144);
        parallel_for(0, 50, [&](int) { const std::lock_guard held(lock); });
        submit([] {}).get();
      }
    });
  }
  const auto record_a_while = [&] {
    recording region{path};
    EXPECT_EQ(fib(12), 144);
    EXPECT_TRUE(region.stop());
    EXPECT_GE(saved_trace(path).total(&strand::forks), 232);
  };
  for (int round = 0; round < (sanitized ? 3 : 10); ++round) {
    record_a_while();
    workers.run([&] { join(record_a_while, [] {}); });
  }
}

TEST_F(Trace, ARecordingThatCannotBeMadeWarnsOnce) {
  const auto warnings_of = [](const std::string& target) {
    testing::internal::CaptureStderr();
    {
      recording region{target};
      EXPECT_EQ(fib(10), 55);
      EXPECT_FALSE(region.stop());
    }
    return std::ranges::count(testing::internal::GetCapturedStderr(), '\n');
  };
  EXPECT_EQ(warnings_of((folder / "absent" / "run.json").string()), 1);
  EXPECT_EQ(warnings_of(folder.string()), 1);
  EXPECT_EQ(warnings_of(""), 1);
  if (fs::exists("/dev/full")) {
    EXPECT_EQ(warnings_of("/dev/full"), 1);
  }

  recording first{path};
  EXPECT_EQ(warnings_of(path + "2"), 1);
  EXPECT_FALSE(fs::exists(path + "2"));
  EXPECT_TRUE(first.active());
  EXPECT_TRUE(first.stop());
  EXPECT_FALSE(first.active());
}

#ifdef FILCH_TEST_FAULTS

TEST_F(Trace, RunningOutOfMemoryWhileSavingLeavesOnlyTheEarlierTrace) {
  for (std::uint64_t granted = 0;; ++granted) {
    std::ofstream(path) << "earlier";
    recording region{path};
    mark("a");
    testing::internal::CaptureStderr();
    allocations.refuse_after(granted);
    const bool is_saved = region.stop();
    allocations.grant_all();
    const std::string said = testing::internal::GetCapturedStderr();
    ASSERT_EQ(std::distance(fs::directory_iterator(folder), {}), 1) << granted;
    if (is_saved) break;
    ASSERT_EQ(contents(path), "earlier") << granted;
    ASSERT_TRUE(said.starts_with("filch: cannot write the trace (out of memory)")) << said;
  }
  EXPECT_GE(saved_trace(path).site("a"), 0);
}

#endif

#if defined(FILCH_TRACED_PROGRAM)

class TraceVariable : public Trace {
 protected:
  // Returns what the program printed.
  std::string run(const std::string& arguments, const std::string& settings = "",
                  const std::string& setup = ":") {
    const std::string command =
        "cd '" + folder.string() + "' && " + setup +
        " && TSAN_OPTIONS=\"$TSAN_OPTIONS atexit_sleep_ms=0\" FILCH_TRACE=run.json " + settings +
        " '" FILCH_TRACED_PROGRAM "' " + arguments + " 2>errors";
    EXPECT_EQ(std::system(command.c_str()), 0) << arguments;
    return contents(folder / "errors");
  }
};

TEST_F(TraceVariable, TheFileIsWrittenHoweverTheProgramEnds) {
  for (const auto& [ending, also] :
       std::map<std::string, std::string>{{"return", "loop"},
                                          {"live", "endless"},
                                          {"exit", "loop"},
                                          {"destructor", "in a destructor"},
                                          {"chdir", "chdir"},
                                          {"fork", "fork"},
                                          {"plug-in", "in the plug-in"}}) {
    fs::remove(path);
    run(ending + " '" FILCH_TRACED_PLUGIN "'");
    const saved_trace trace(path);
    EXPECT_GE(trace.site(ending), 0) << ending;
    EXPECT_GE(trace.site(also), 0) << ending;
  }
}

TEST_F(TraceVariable, AProgramThatUsesNothingLeavesTheFileAlone) {
  run("");
  EXPECT_FALSE(fs::exists(path));
  std::ofstream(path) << "earlier";
  run("");
  EXPECT_EQ(contents(path), "earlier");
}

TEST_F(TraceVariable, EachProcessCanHaveItsOwnFile) {
  fs::create_directory(folder / "all");
  for (int i = 0; i < 2; ++i) run("return", "FILCH_TRACE=all/%p.json");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / "all"), {}), 2);

  run("return", "FILCH_TRACE=all/%p-%p.json");
  for (const auto& entry : fs::directory_iterator(folder / "all")) {
    EXPECT_EQ(entry.path().filename().string().find('%'), std::string::npos);
  }
}

TEST_F(TraceVariable, AWriteThatFailsHalfWayLeavesTheEarlierTrace) {
  std::ofstream(path) << "earlier";
  const std::string said = run("return", "", "trap '' XFSZ && ulimit -f 1");
  EXPECT_TRUE(said.starts_with("filch: cannot write the trace (File too large)")) << said;
  EXPECT_EQ(contents(path), "earlier");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 2);  // it and "errors"
}

TEST_F(TraceVariable, ALinkStaysALinkAndAPrivateFilePrivate) {
  constexpr fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
  fs::create_symlink(path, folder / "link");
  for (const std::string name : {"run.json", "link"}) {
    std::ofstream(path) << "earlier";
    fs::permissions(path, owner_only);
    EXPECT_EQ(run("return", "FILCH_TRACE=" + name), "");
    EXPECT_GE(saved_trace(path).site("loop"), 0);
    EXPECT_EQ(fs::status(path).permissions(), owner_only);
  }
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
}

TEST_F(TraceVariable, BadSettingsGiveOneWarning) {
  EXPECT_EQ(run("return", "FILCH_TRACE=absent/run.json"),
            "filch: cannot write the trace (No such file or directory): absent/run.json\n");
  EXPECT_EQ(
      run("return", "FILCH_TRACE_EVENTS=many"),
      "filch: ignoring FILCH_TRACE_EVENTS, which must be a number from 1 to 67108864: many\n");
  EXPECT_EQ(run("return", "FILCH_TRACE_EVENTS=' 5000 '"), "");
  EXPECT_EQ(run("return", "FILCH_TRACE="), "");
}

#endif

}  // namespace
}  // namespace filch::test
