// A program and a plug-in that each link the static library.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugin.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

void nap() { std::this_thread::sleep_for(std::chrono::milliseconds(1)); }

class TwoCopies : public testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    module_ = dlopen(FILCH_TEST_PLUGIN, RTLD_NOW | RTLD_LOCAL);
    ASSERT_NE(module_, nullptr) << dlerror();
    using entry = const plugin_calls*();
    plugin = *reinterpret_cast<entry*>(dlsym(module_, "filch_test_plugin_calls"))();
  }

  void TearDown() override { unload(); }

  void unload() {
    if (module_ != nullptr) dlclose(std::exchange(module_, nullptr));
  }

  // Forks in each copy in turn.
  int leaves(int depth) {
    if (depth == 0) return nap(), 1;
    int left = 0;
    int right = 0;
    const step count_left = [&] { left = leaves(depth - 1); };
    const step count_right = [&] { right = leaves(depth - 1); };
    if (depth % 2 == 0) {
      plugin.join(count_left, count_right);
    } else {
      join(count_left, count_right);
    }
    return left + right;
  }

  plugin_calls plugin{};

 private:
  void* module_ = nullptr;
};

INSTANTIATE_TEST_SUITE_P(, TwoCopies, testing::Values(1, 4, 16), testing::PrintToStringParamName());

TEST_P(TwoCopies, EachWaitsForWhatTheOtherSubmits) {
  pool ours{GetParam()};
  const std::unique_ptr<pool> theirs(plugin.make_pool(GetParam()));
  for (int round = 0; round < 20; ++round) {
    const auto work = [round] { return nap(), round; };
    for (pool* const workers : {&ours, theirs.get()}) {
      EXPECT_EQ(plugin.get(plugin.submit(*workers, work)), round);
      EXPECT_EQ(plugin.get(workers->submit(work)), round);
      EXPECT_EQ(plugin.submit(*workers, work).get(), round);
    }
  }
}

TEST_P(TwoCopies, JoinsAndLoopsNestAcrossThem) {
  pool workers{GetParam()};
  std::atomic<int> total{0};
  workers.run([&] { plugin.loop(4, [&] { total += leaves(5); }); });
  EXPECT_EQ(total, 4 * 32);
}

TEST_P(TwoCopies, TheyAgreeOnWhereAThreadIs) {
  EXPECT_EQ(&plugin.default_pool(), &default_pool());
  pool workers{GetParam()};
  const auto compare = [&] {
    EXPECT_TRUE(plugin.current_worker().has_value());
    EXPECT_EQ(plugin.current_worker(), current_worker());
    EXPECT_EQ(plugin.current_priority(), priority::low);
  };
  workers.submit(compare, {.priority = priority::low}).get();
}

TEST_P(TwoCopies, ThreadsThatThePlugInStartedOutliveIt) {
  pool workers{GetParam()};
  workers.run([&] { plugin.loop(64, nap); });
  EXPECT_EQ(plugin.get(plugin.submit(workers, [] { return 1; })), 1);
  workers.wait_idle();
  unload();
  EXPECT_EQ(dlopen(FILCH_TEST_PLUGIN, RTLD_NOW | RTLD_NOLOAD), nullptr);
  EXPECT_EQ(workers.submit([] { return fibonacci(15); }).get(), 610);
}

TEST_P(TwoCopies, BothWorkInAForkedChild) {
  if (sanitized) GTEST_SKIP() << "sanitizers do not follow threads through a fork";
  pool workers{GetParam()};
  const auto use_both = [&] { return plugin.submit(workers, [&] { return leaves(4); }).get(); };
  ASSERT_EQ(use_both(), 16);
  const pid_t child = fork();
  if (child == 0) std::_Exit(use_both());
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_TRUE(testing::ExitedWithCode(16)(status));
}

}  // namespace
}  // namespace filch::test
