// Values that are over-aligned or large, wherever filch stores one.
#include <gtest/gtest.h>

#include <optional>

#include "support/support.hpp"

namespace filch::test {
namespace {

template <std::size_t Alignment, std::size_t Size>
struct alignas(Alignment) value {
  value() { expect_aligned(); }
  value(const value& other) : bytes(other.bytes) { expect_aligned(); }
  value& operator=(const value&) = delete;

  void expect_aligned() const {
    const void* volatile address = this;  // or the compiler would take it on trust
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(address) % Alignment, 0U);
  }

  std::array<char, Size> bytes{7};
};

template <class Value>
task<Value> pass(Value given) {
  const Value local;
  co_await resume_on(default_pool());
  given.expect_aligned();
  co_return local;
}

template <class Value>
void store_in_coroutines() {
  std::vector<task<Value>> frames(8);  // alive together, so at different addresses
  for (task<Value>& each : frames) each = pass(Value{});
  for (task<Value>& each : frames) EXPECT_EQ(sync_wait(std::move(each)).bytes[0], 7);
}

template <class Value>
void store_in_tasks() {
  const auto make = [held = Value{}] { return held; };
  EXPECT_EQ(submit(make).then([](const Value& given) { return given; }).get().bytes[0], 7);
  task_group group;
  group.spawn(make);
  group.wait();
  graph work;
  work.add(make);
  work.run();
}

template <class Value>
void store_in_a_pipeline() {
  int left = 8;
  pipeline(
      4, [&] { return left-- > 0 ? std::optional<Value>(std::in_place) : std::nullopt; },
      parallel_stage([](const Value& given) { return given; }),
      ordered_stage([](const Value& given) { EXPECT_EQ(given.bytes[0], 7); }));
}

TEST(Values, MayBeOverAligned) {
  store_in_coroutines<value<64, 1>>();
  store_in_coroutines<value<256, 1>>();
  store_in_tasks<value<256, 1>>();
  store_in_a_pipeline<value<256, 1>>();
}

TEST(Values, MayBeLarge) {
  using large = value<64, (sanitized ? 64 : 512) << 10>;
  store_in_coroutines<large>();
  store_in_tasks<large>();
  store_in_a_pipeline<large>();
}

}  // namespace
}  // namespace filch::test
