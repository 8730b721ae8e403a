// An error that nobody reads is printed, and no other.
#include <gtest/gtest.h>

#include <stdexcept>

#include "support/support.hpp"

namespace filch::test {
namespace {

void fail() { throw std::runtime_error("no disk"); }

task<void> fail_later() {
  fail();
  co_return;
}

std::string printed_by(void (*body)()) {
  testing::internal::CaptureStderr();
  pool{2}.run(body);
  return testing::internal::GetCapturedStderr();
}

TEST(DroppedFuture, PrintsItsErrorOnce) {
  const std::string line =
      "filch: a future was dropped with an error that no get collected: no disk\n";
  EXPECT_EQ(printed_by([] { submit(fail); }), line);
  EXPECT_EQ(printed_by([] { submit(fail).wait(); }), line);
  EXPECT_EQ(printed_by([] { submit(fail).then([] {}).then([] {}); }), line);
  EXPECT_EQ(printed_by([] { submit(fail).share().wait(); }), line);
  EXPECT_EQ(printed_by([] { submit(fail_later()); }), line);
  EXPECT_EQ(printed_by([] { when_all(submit(fail), submit(fail)).wait(); }), line);
}

TEST(DroppedFuture, IsSilentIfItWasReadOrCalledOff) {
  EXPECT_EQ(printed_by([] {
              EXPECT_THROW(submit(fail).then([] {}).get(), std::runtime_error);
              EXPECT_THROW(submit(fail).share().get(), std::runtime_error);
              EXPECT_THROW(when_all(submit(fail), submit(fail)).get(), std::runtime_error);
              submit([] { throw cancelled{}; });
              promise<void> broken;
              broken.get_future().then([] {});
            }),
            "");
}

}  // namespace
}  // namespace filch::test
