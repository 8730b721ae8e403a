// The default size of a pool: cgroup quotas, the affinity mask and FILCH_THREADS.
#include <sched.h>
#include <filesystem>
#include <fstream>
#include <locale>

#include "platform/cgroup.hpp"
#include "process/child.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

class Cgroup : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(root_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(root_); }

  void write(const std::string& path, const std::string& text) const {
    const std::filesystem::path file = root_ + path;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << text << '\n';
  }

  void use_version_2(const std::string& group, const std::string& mount = "/ /cg") const {
    write("/proc/self/cgroup", "0::" + group);
    write("/proc/self/mountinfo", "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 20 0:26 " + mount +
                                      " rw shared:4 - cgroup2 cgroup2 rw,nsdelegate");
  }

  // 0 for no limit.
  [[nodiscard]] std::size_t limit() const {
    return detail::platform::cgroup_cpu_limit(root_).value_or(0);
  }

  [[nodiscard]] std::size_t limit_after(const std::string& path, const std::string& text) const {
    write(path, text);
    return limit();
  }

 private:
  std::string root_ = testing::TempDir() + "filch-cgroup-XXXXXX";
};

TEST_F(Cgroup, AQuotaIsRoundedUpAndNonsenseIsNoLimit) {
  EXPECT_EQ(limit(), 0U);
  use_version_2("/job");
  const std::vector<std::pair<const char*, std::size_t>> cases{
      {"50000 100000", 1},  {"150000 100000", 2}, {"200000 100000", 2},
      {"200001 100000", 3}, {"max 100000", 0},    {"", 0},
      {"100000 0", 0},      {"lots 100000", 0}};
  for (const auto& [text, cpus] : cases)
    EXPECT_EQ(limit_after("/cg/job/cpu.max", text), cpus) << text;
}

TEST_F(Cgroup, TheTightestAncestorWins) {
  use_version_2("/a/b/c");
  write("/cg/other/cpu.max", "100000 100000");
  write("/cg/a/b/cpu.max", "max 100000");
  EXPECT_EQ(limit_after("/cg/a/b/c/cpu.max", "800000 100000"), 8U);
  EXPECT_EQ(limit_after("/cg/a/cpu.max", "30000 10000"), 3U);
  EXPECT_EQ(limit_after("/cg/cpu.max", "1600000 100000"), 3U);
}

TEST_F(Cgroup, AContainerSeesOnlyItsSubtreeAtAnyMountPoint) {
  use_version_2("/pods/one/app", "/pods/one /my\\040groups");
  EXPECT_EQ(limit_after("/my groups/app/cpu.max", "400000 100000"), 4U);
  use_version_2("/pods/oneself", "/pods/one /my\\040groups");
  EXPECT_EQ(limit_after("/my groups/cpu.max", "200000 100000"), 0U);
  use_version_2("/", "/ /my\\040groups");
  EXPECT_EQ(limit(), 2U);
}

TEST_F(Cgroup, VersionOneIsFoundAmongOtherControllers) {
  write("/proc/self/cgroup", "5:cpuset:/wrong\n4:cpu,cpuacct:/a/b\n0::/a/b");
  write("/proc/self/mountinfo",
        "31 20 0:27 / /cg/unified rw - cgroup2 cgroup2 rw\n"
        "32 20 0:28 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
        "33 20 0:29 / /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct");
  write("/cg/cpu/a/cpu.cfs_period_us", "100000");
  write("/cg/cpu/a/b/cpu.cfs_period_us", "100000");
  EXPECT_EQ(limit_after("/cg/cpu/a/b/cpu.cfs_quota_us", "-1"), 0U);
  EXPECT_EQ(limit_after("/cg/cpu/a/b/cpu.cfs_quota_us", "150000"), 2U);
  EXPECT_EQ(limit_after("/cg/cpu/a/cpu.cfs_quota_us", "50000"), 1U);
}

TEST_F(Cgroup, AGroupOutsideTheNamespaceHasNoQuotaInsideIt) {
  const auto limit_of = [this](const std::string& group, const std::string& subtree) {
    use_version_2(group, subtree + " /cg");
    return limit();
  };
  write("/cg/cpu.max", "100000 100000");
  EXPECT_EQ(limit_of("/../other", "/"), 0U);
  EXPECT_EQ(limit_of("/..", "/"), 0U);
  EXPECT_EQ(limit_of("/..dots", "/"), 1U);
  EXPECT_EQ(limit_of("/../other", "/.."), 1U);
}

TEST_F(Cgroup, TheGlobalLocaleDoesNotChangeAQuota) {
  struct spaced_thousands : std::numpunct<char> {
    char do_thousands_sep() const override { return ' '; }
    std::string do_grouping() const override { return "\3"; }
  };
  use_version_2("/");
  write("/cg/cpu.max", "250000 100000");
  const std::locale usual = std::locale::global({std::locale::classic(), new spaced_thousands});
  EXPECT_EQ(limit(), 3U);
  std::locale::global(usual);
}

TEST(DefaultSize, FollowsTheAffinityMask) {
  expect_process([] {
    unsetenv("FILCH_THREADS");
    cpu_set_t one{};
    CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
    require(sched_setaffinity(0, sizeof(one), &one) == 0, "the mask is set");
    require(pool{}.size() == 1 && default_pool().size() == 1, "the size is 1");
  });
}

TEST(DefaultSize, TheEnvironmentOverridesIt) {
  expect_process([] {
    for (const char* text : {"7", " 7", "7\n", "+7"}) {
      setenv("FILCH_THREADS", text, 1);
      require(pool{}.size() == 7 && pool{3}.size() == 3, text);
    }
  });
}

TEST(DefaultSize, NonsenseInTheEnvironmentGetsOneWarning) {
  for (const char* text : {"0", "-1", "four", "4x", "4097", "99999999999999999999999"}) {
    const auto scenario = [text] {
      unsetenv("FILCH_THREADS");
      const std::size_t usual = pool{}.size();
      setenv("FILCH_THREADS", text, 1);
      require(pool{}.size() == usual && default_pool().size() == usual, text);
    };
    expect_process(scenario, "^filch: [^\n]*FILCH_THREADS[^\n]*\n$");
  }
}

}  // namespace
}  // namespace filch::test
