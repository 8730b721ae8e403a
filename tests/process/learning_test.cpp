// The policies that learn from the clock, fed with made-up times.
#include "scheduler/learning.hpp"

#include <gtest/gtest.h>

#include "loops/sharing.hpp"

namespace filch::detail {
namespace {

using tuning::microsecond, tuning::millisecond;

constexpr nanoseconds loop_time = 100 * microsecond;
constexpr nanoseconds time_slice = 20 * millisecond;

// For how long loops run alone after one has lost a time slice.
nanoseconds time_alone_after_a_stall(sharing_ledger::account& account) {
  account.record(-time_slice);
  nanoseconds alone = 0;
  while (!account.allows(loop_time)) alone += loop_time;
  return alone;
}

TEST(SharingLedger, OneStallIsSoonForgivenAndARunOfThemIsNot) {
  sharing_ledger::account account;
  for (int episode = 0; episode < 2; ++episode) {
    EXPECT_LT(time_alone_after_a_stall(account), 5 * millisecond);
    for (int stall = 0; stall < 4; ++stall) time_alone_after_a_stall(account);
    EXPECT_GT(time_alone_after_a_stall(account), 10 * time_slice);
    for (int loop = 0; loop < 200; ++loop) account.record(loop_time / 2);
  }
}

TEST(SharingLedger, AStallAloneEndsTheDebtAndBuysNoMoreThanItLost) {
  sharing_ledger::account account;
  for (int stall = 0; stall < 4; ++stall) time_alone_after_a_stall(account);
  account.record(-time_slice);
  account.record_stall_alone(10 * loop_time);
  for (int loop = 0; loop < 10; ++loop) {
    EXPECT_TRUE(account.allows(loop_time));
    account.record(-loop_time);
  }
  EXPECT_FALSE(account.allows(loop_time));
}

TEST(SpinBudget, BridgesOnlyTheGapsThatItsShareIsWorth) {
  const auto spin_after = [](nanoseconds share, nanoseconds gap) {
    spin_budget budget;
    budget.note_share(share);
    for (int miss = 0; miss < 10; ++miss) budget.learn(gap);
    return budget.get();
  };
  EXPECT_GT(spin_after(35 * microsecond, 300 * microsecond), 300 * microsecond);
  EXPECT_EQ(spin_after(2 * microsecond, 300 * microsecond), tuning::wake_cost);
  EXPECT_EQ(spin_after(0, 80 * microsecond), tuning::longest_spin);
  EXPECT_EQ(spin_after(time_slice, 550 * microsecond), tuning::longest_team_spin);
  EXPECT_EQ(spin_after(time_slice, millisecond), tuning::wake_cost);
}

TEST(SpinBudget, ForATeamRecoversAtOnceFromLongGaps) {
  spin_budget budget(tuning::longest_team_spin);
  for (int miss = 0; miss < 10; ++miss) budget.learn(time_slice);
  EXPECT_EQ(budget.get(), tuning::wake_cost);
  budget.learn(300 * microsecond);
  EXPECT_EQ(budget.get(), tuning::longest_team_spin);
}

}  // namespace
}  // namespace filch::detail
