// The scan without its command line, on every platform. program_test.py has what needs POSIX.
#include "scan/walk.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <functional>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "scan/scan.hpp"
#include "scan/staffing.hpp"

namespace cli::scan {
namespace {

namespace fs = std::filesystem;

/// Runs jobs one at a time: newest first or, with a seed, in any order on any of five threads.
class scripted_runner final : public runner {
 public:
  explicit scripted_runner(unsigned seed = 0) : shuffled_{seed != 0}, chance_{seed} {}

  std::size_t threads() const override { return 4; }
  void limit_threads(std::size_t /*most*/) override { ADD_FAILURE() << "too few descriptors"; }
  void spawn(job next) override { waiting_.push_back(std::move(next)); }

  void run(std::vector<job> first) override {
    for (waiting_ = std::move(first); !waiting_.empty();) {
      most_waiting = std::max(most_waiting, waiting_.size());
      if (shuffled_) std::swap(waiting_.back(), waiting_[chance_() % waiting_.size()]);
      job next = std::move(waiting_.back());
      waiting_.pop_back();
      before(next);
      next(shuffled_ ? chance_() % (threads() + 1) : 0);
    }
  }

  std::function<void(const job&)> before = [](const job&) {};
  std::size_t most_waiting = 0;

 private:
  bool shuffled_;
  std::minstd_rand chance_;
  std::vector<job> waiting_;
};

std::vector<std::string> paths_of(const std::vector<ranked>& list) {
  std::vector<std::string> paths(list.size());
  std::transform(list.begin(), list.end(), paths.begin(), std::mem_fn(&ranked::path));
  return paths;
}

using names = std::vector<std::string>;

/// Each test runs in an empty directory of its own.
class Scan : public testing::TestWithParam<back_end> {
 protected:
  void SetUp() override {
    fs::path parent = fs::temp_directory_path();
#ifdef __linux__
    if (fs::is_directory("/dev/shm")) parent = "/dev/shm";  // Disks are slow to remove directories.
#endif
    do {
      scratch_ = parent / ("filch-" + std::to_string(std::random_device{}()));
    } while (!fs::create_directory(scratch_));
    fs::current_path(scratch_);
  }
  void TearDown() override {
    fs::current_path(home_);
    std::error_code ignored;
    fs::remove_all(scratch_, ignored);
  }

  static void write(const fs::path& file, std::size_t bytes) {
    fs::create_directories(file.parent_path());
    ASSERT_TRUE(std::ofstream(file, std::ios::binary) << std::string(bytes, 'x')) << file;
  }

  /// Long names, so that few files fill several batches.
  static void fill(const fs::path& folder, int entries, bool directories = false) {
    for (int i = 0; i < entries; ++i) {
      const fs::path entry = folder / (std::to_string(i) + std::string(120, 'n'));
      directories ? static_cast<void>(fs::create_directories(entry)) : write(entry, 1);
    }
  }

  /// Each level has the next, and a leaf with a file, made first or last by turns.
  static fs::path make_comb(fs::path at, int levels) {
    for (int level = 0; level < levels; ++level, at /= "d") {
      if (level % 2 == 0) fs::create_directories(at / "d");
      write(at / "leaf" / "f", 1);
      fs::create_directories(at / "d");
    }
    return at;
  }

  static request asking(names roots) {
    return {.roots = std::move(roots), .by_apparent_size = true, .listing = GetParam()};
  }
  static request ranking(names roots) {
    request asked = asking(std::move(roots));
    asked.top = 3;
    asked.by_extension = true;
    return asked;
  }

 private:
  fs::path home_ = fs::current_path();
  fs::path scratch_;
};

TEST_P(Scan, CountsSizesAndRanks) {
  write("t/a/big.bin", 90'000);
  write("t/a/b/one.txt", 300);
  write("t/a/b/two.txt", 300);
  write("t/c/.hidden", 50'000);
  fs::create_directory("t/empty");
  fs::create_hard_link("t/a/big.bin", "t/c/again.dat");

  const result found = scan(ranking({"t"}));
  EXPECT_EQ(found.sum.directories, 5U);
  EXPECT_EQ(found.sum.files, 5U);
  EXPECT_EQ(found.sum.entries(), 10U);
  EXPECT_TRUE(found.failures.empty());
  EXPECT_FALSE(found.partial);
  EXPECT_EQ(paths_of(found.largest_files), (names{"t/a/big.bin", "t/c/.hidden", "t/a/b/one.txt"}));
  EXPECT_EQ(paths_of(found.largest_directories), (names{"t", "t/a", "t/c"}));
  EXPECT_EQ(found.largest_directories.at(0).bytes, found.sum.bytes);

  std::string extensions;
  for (const extension_total& each : found.extensions) {
    extensions += each.extension + ":" + std::to_string(each.files) + ":" +
                  std::to_string(each.bytes.apparent) + " ";
  }
  EXPECT_EQ(extensions, ".bin:1:90000 :1:50000 .txt:2:600 .dat:1:0 ");
  EXPECT_EQ(scan(asking({"t/a/big.bin", "t/c/again.dat"})).sum.bytes.apparent, 90'000U);

  request counting = asking({"t"});
  counting.count_only = true;
  EXPECT_EQ(scan(counting).sum, (totals{.directories = 5, .files = 5}));
}

TEST_P(Scan, GivesOneResultInAnyOrderOnAnyThreads) {
  const fs::path bottom = make_comb("t/x", 45);
  make_comb("t/y", 45);
  fill("t/wide", 600);
  write("t/z/linked", 7000);
  fs::create_hard_link("t/z/linked", bottom / "first");

  for (const bool count_only : {false, true}) {
    request asked = ranking({"t"});
    asked.count_only = count_only;
    scripted_runner in_order;
    const result expected = walk(asked, in_order);
    EXPECT_EQ(expected.sum.directories, 185U);
    EXPECT_EQ(expected.sum.files, 692U);
    if (!count_only) {
      EXPECT_EQ(expected.largest_files.at(0).path, (bottom / "first").generic_string());
    }
    for (unsigned seed = 1; seed <= 3; ++seed) {
      scripted_runner shuffled{seed};
      EXPECT_EQ(walk(asked, shuffled), expected) << "seed " << seed;
      asked.threads = seed * seed * seed;
      EXPECT_EQ(scan(asked), expected) << *asked.threads << " threads";
    }
  }
}

TEST_P(Scan, SharesALargeDirectoryAndHoldsOneBatchOfIt) {
  fill("t", 900, true);
  scripted_runner threads;
  int pieces = 0;
  threads.before = [&](const job& next) { pieces += next.half_read ? 1 : 0; };
  EXPECT_EQ(walk(asking({"t"}), threads).sum.directories, 901U);
  EXPECT_GE(pieces, 3);
  EXPECT_LT(threads.most_waiting, 300U);
}

TEST_P(Scan, CountsOverlappingRootsOnce) {
  write("t/a/b/f", 10);
  write("t/a/g", 200);
  const result whole = scan(ranking({"t"}));
  for (const names& roots : {names{"t", "t"}, names{"t/a/b", "t", "t/a"}, names{"t", "./t/a/.."},
                             names{"t/a/g", "t/a/b/f", "t", "t/a/b/../g"}}) {
    EXPECT_EQ(scan(ranking(roots)), whole) << roots.front();
  }
  EXPECT_EQ(scan(asking({"t/a/g", "./t/a/g"})).sum.files, 1U);

  // The outer root does not lead to the inner one here.
  request asked = asking({"t/a/b", "t", "t/a/g"});
  asked.excluded = {"a"};
  EXPECT_EQ(scan(asked).sum.directories, 2U);
  EXPECT_EQ(scan(asked).sum.files, 2U);
}

TEST_P(Scan, ExcludesNamesAndPaths) {
  for (const char* file : {"t/a.o", "t/a.c", "t/build/b.c", "t/src/build/c.c", "t/.git/d"}) {
    write(file, 1);
  }
  const auto files_without = [](const char* pattern, const char* root = "t") {
    request asked = asking({root});
    asked.excluded = {pattern};
    return scan(asked).sum.files;
  };
  EXPECT_EQ(files_without("*.c"), 2U);
  EXPECT_EQ(files_without("build"), 3U);
  EXPECT_EQ(files_without("build/"), 3U);
  EXPECT_EQ(files_without("src/build"), 4U);
  EXPECT_EQ(files_without("t/build"), 4U);
  EXPECT_EQ(files_without("rc/build"), 5U);
  EXPECT_EQ(files_without("t", "t/"), 0U);
  EXPECT_EQ(files_without(".g*", "."), 4U);
  EXPECT_EQ(files_without("?", "t/."), 4U);
}

TEST_P(Scan, KeepsNamesBeyondAscii) {
  const std::u8string name = u8"t/\u00e9\u4e16\U0001f600/\U0001f980.\u00df";
  write(name, 5);
  const std::string bytes(name.begin(), name.end());
  EXPECT_EQ(paths_of(scan(ranking({"t"})).largest_files), names{bytes});
  EXPECT_EQ(paths_of(scan(ranking({bytes})).largest_files), names{bytes});
}

TEST_P(Scan, GoesBeyondTheLongestPath) {
  // Built from the bottom up, so that the test itself needs no long path.
  const std::string name(100, 'n');
  write("t/f", 77);
  std::string path = "t";
  for (int level = 0; level < 20; ++level, path += "/" + name) {
    fs::create_directory("up");
    fs::rename("t", "up/" + name);
    fs::rename("up", "t");
  }
  const result found = scan(ranking({"t"}));
  EXPECT_EQ(found.sum.directories, 21U);
  EXPECT_EQ(paths_of(found.largest_files), names{path + "/f"});
  EXPECT_EQ(scan(asking({path})).sum.files, 1U);
}

TEST_P(Scan, ReportsAMissingRootAndCountsTheRest) {
  write("t/f", 1);
  const result found = scan(asking({"z", "t", "", "z"}));
  EXPECT_EQ(found.sum.files, 1U);
  ASSERT_EQ(found.failures.size(), 2U);
  EXPECT_EQ(found.failures[1].path, "z");
  EXPECT_TRUE(is_gone(found.failures[1].cause));
}

TEST_P(Scan, TakesEntriesAsTheyAreWhenItGetsToThem) {
  for (const char* file : {"t/gone/f", "t/replaced/f", "t/kept/f"}) write(file, 1);
  scripted_runner threads;
  threads.before = [](const job& next) {
    if (next.place->name == "gone" || next.place->name == "replaced") {
      fs::remove_all("t/" + next.place->name);
    }
    if (next.place->name == "replaced") write("t/replaced", 1);
  };
  const result found = walk(asking({"t"}), threads);
  EXPECT_EQ(found.sum.directories, 2U);
  EXPECT_EQ(found.sum.files, 2U);
  EXPECT_TRUE(found.failures.empty());
}

TEST_P(Scan, SkipsFilesThatVanishAfterTheyWereListed) {
  // A runner is handed the subdirectory between the listing and the first `stat`.
  struct remover final : runner {
    std::size_t threads() const override { return 1; }
    void limit_threads(std::size_t /*most*/) override {}
    void run(std::vector<job> first) override { first.at(0)(0); }
    void spawn(job /*next*/) override { fs::remove("t/gone"); }
  } threads;
  for (const char* file : {"t/gone", "t/kept", "t/below/f"}) write(file, 1);
  const result found = walk(asking({"t"}), threads);
  EXPECT_EQ(found.sum.files, 1U);
  EXPECT_TRUE(found.failures.empty());
}

TEST_P(Scan, DoesNotClimbOutOfTheTreeWhenADirectoryIsMoved) {
  // Two chains below a deep fork, each longer than a trail: the way to the second is up the first.
  fs::path fork = "t";
  fs::path chain;
  for (int level = 0; level < 40; ++level) fork /= "d";
  for (int level = 0; level < 20; ++level) chain /= "c";
  for (const char* side : {"a", "b"}) {
    fs::create_directories(fork / side / chain / "end");
    write(fs::path{"outside"} / side / "stranger", 1);
  }
  scripted_runner threads;
  names sides;
  threads.before = [&](const job& next) {
    if (next.place->parent->name != "d" || next.place->name == "d") return;
    sides.push_back(next.place->name);
    if (sides.size() == 2) fs::rename(fork / sides[0], "outside/moved");
  };
  const result found = walk(asking({"t"}), threads);
  EXPECT_EQ(found.sum.directories, 85U);
  EXPECT_EQ(found.sum.files, 0U);
}

TEST_P(Scan, StopsWhenAskedAndSaysSo) {
  make_comb("t", 10);
  std::atomic<bool> stop{false};
  std::atomic<std::uint64_t> listed{0};
  request asked = ranking({"t"});
  asked.stop = &stop;
  asked.progress = &listed;
  const result whole = scan(asked);
  EXPECT_FALSE(whole.partial);
  EXPECT_EQ(listed + 1, whole.sum.entries());

  scripted_runner threads;
  int jobs = 0;
  threads.before = [&](const job&) { stop = ++jobs > 3; };
  const result found = walk(asked, threads);
  EXPECT_TRUE(found.partial);
  EXPECT_EQ(found.sum.directories, 3U);
}

INSTANTIATE_TEST_SUITE_P(, Scan, testing::Values(back_end::tuned, back_end::portable),
                         [](const auto& each) { return each.index == 0 ? "Tuned" : "Portable"; });

TEST(ScanNodes, AreOrderedAndFreedAtAnyDepth) {
  const auto top = std::make_shared<node>(nullptr, "");
  const auto chain = [](node_ptr at, const char* name) {
    for (int level = 0; level < 100'000; ++level) at = std::make_shared<node>(at, name);
    return at;
  };
  const node_ptr fork = chain(top, "d");
  const node_ptr a = chain(fork, "a");
  const node_ptr b = chain(fork, "b");
  EXPECT_EQ(&common_ancestor(*a, *b->parent), fork.get());
  EXPECT_TRUE(precedes(*a, "z", *b, "a"));
  EXPECT_FALSE(precedes(*b, "a", *a, "z"));
  EXPECT_TRUE(precedes(*fork, "a", *a, "a"));
  EXPECT_FALSE(precedes(*a, "x", *a, "x"));
}

TEST(ScanStaffing, GrowsWhileJobsSleepAndComesBackToTheCores) {
  staffing threads = staffing::for_cores(2);
  EXPECT_FALSE(threads.adjust(false));
  for (const std::size_t expected : {4U, 8U, 16U}) {
    EXPECT_TRUE(threads.adjust(true));
    EXPECT_EQ(threads.now, expected);
  }
  EXPECT_FALSE(threads.adjust(true));
  while (threads.adjust(false)) {
  }
  EXPECT_EQ(threads.now, 2U);

  threads.limit(1);
  EXPECT_FALSE(threads.adjust(true));
  EXPECT_EQ(threads.now, 1U);
}

#ifdef __linux__
TEST(ScanStaffing, SeesAThreadSleep) {
  const std::uint64_t before = times_slept();
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  EXPECT_GT(times_slept(), before);
}
#endif

TEST(ScanSizes, StopAtTheGreatestValue) {
  sizes total{UINT64_MAX - 1, 1};
  EXPECT_EQ((total += {2, 2}), (sizes{UINT64_MAX, 3}));
}

}  // namespace
}  // namespace cli::scan
