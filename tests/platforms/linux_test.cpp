// The Linux back end when the kernel changes its answer.
#include <gtest/gtest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "fence_check.hpp"
#include "filch/filch.hpp"
#include "platform/platform.hpp"

namespace filch::detail {
namespace {

// Makes a system call return `error` on every thread of this process, for good.
bool refuse(std::uint32_t call, std::uint32_t error = EPERM) {
  std::array<sock_filter, 4> steps{{
      {BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
      {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, call},
      {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | error},
      {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW},
  }};
  const sock_fprog filter{steps.size(), steps.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) == 0;
}

// A filter cannot be removed, so each of these needs a process of its own, which CTest gives it.
class LateRefusal : public testing::Test {
 protected:
  void SetUp() override {
    if (!platform::enable_heavy_fence()) GTEST_SKIP() << "membarrier is refused already";
    if (!refuse(SYS_acct)) GTEST_SKIP() << "this system has no seccomp filters";
  }
};

TEST_F(LateRefusal, StillFencesAndKeepsTheAffinity) {
  cpu_set_t before{};
  cpu_set_t after{};
  ASSERT_TRUE(refuse(SYS_membarrier));
  EXPECT_FALSE(platform::enable_heavy_fence());
  EXPECT_TRUE(test::heavy_fence_orders(100));

  CPU_SET(static_cast<std::size_t>(sched_getcpu()), &before);
  ASSERT_EQ(sched_setaffinity(0, sizeof(before), &before), 0);
  EXPECT_TRUE(heavy_fence());
  ASSERT_EQ(sched_getaffinity(0, sizeof(after), &after), 0);
  EXPECT_TRUE(CPU_EQUAL(&before, &after));
}

TEST_F(LateRefusal, IsReportedIfTheThreadCannotMoveEither) {
  ASSERT_TRUE(refuse(SYS_membarrier) && refuse(SYS_sched_setaffinity, EINVAL));
  EXPECT_FALSE(heavy_fence());
}

TEST_F(LateRefusal, IsReportedIfTheThreadOnlySeemsToMove) {
  if (platform::count_cpus() < 2) GTEST_SKIP() << "there is nowhere to move";
  ASSERT_TRUE(refuse(SYS_membarrier) && refuse(SYS_sched_setaffinity, 0));
  EXPECT_FALSE(heavy_fence());
}

// The worker is busy while the forks are made, so the inner one stays private.
TEST_F(LateRefusal, LeavesNoForkHiddenBehindALongLeaf) {
  pool two{2};
  std::atomic<int> step{0};
  const auto await = [&](int goal) {
    while (step < goal) std::this_thread::yield();
  };
  const auto leaf = [&] {
    EXPECT_TRUE(refuse(SYS_membarrier));
    step = 2;
    await(3);
  };
  std::thread::id thief;
  const auto inner = [&] { join(leaf, [&] { thief = std::this_thread::get_id(), step = 3; }); };
  two.run([&] {
    join([&] { await(1), join([&] { join(inner, [] {}); }, [] {}); }, [&] { step = 1, await(2); });
  });
  EXPECT_NE(thief, std::this_thread::get_id());
}

}  // namespace
}  // namespace filch::detail
