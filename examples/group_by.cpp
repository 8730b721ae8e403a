// A group-by with many keys: the orders of each customer, added up in one table that all threads
// share. filch runs the loop, and libcuckoo's concurrent hash map is the table.
#include <algorithm>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <filch/filch.hpp>
#include <libcuckoo/cuckoohash_map.hh>
#include <random>
#include <utility>
#include <vector>

namespace {

constexpr std::uint32_t customer_count = 50'000;

struct order {
  std::uint32_t customer;
  std::int64_t cents;
};

// Orders arrive in any sequence. The sums are integers, so that they do not depend on it.
struct account {
  std::int64_t orders;
  std::int64_t cents;
};

using row = std::pair<std::uint32_t, account>;

std::vector<order> make_orders(std::size_t count) {
  std::minstd_rand random;  // the same orders in every run
  std::vector<order> orders(count);
  for (order& each : orders) {
    each.customer = static_cast<std::uint32_t>(random() % customer_count);
    each.cents = static_cast<std::int64_t>(random() % 10'000);
  }
  return orders;
}

std::vector<row> group_by_customer(const std::vector<order>& orders) {
  // The table can grow, but every thread waits while it does. So give it room at the start.
  libcuckoo::cuckoohash_map<std::uint32_t, account> accounts(customer_count);

  filch::parallel_for_each(orders, [&](const order& each) {
    // This runs while the table holds a spin lock for the key. Keep it short, and never wait in it.
    const auto add = [&](account& total) {
      ++total.orders;
      total.cents += each.cents;
    };
    accounts.upsert(each.customer, add, account{1, each.cents});  // inserts that for a new key
  });

  const auto all = accounts.lock_table();
  return {all.begin(), all.end()};
}

}  // namespace

int main() {
  std::vector<row> rows = group_by_customer(make_orders(200'000));

  // The table's own order differs from run to run, so ties go to the lower customer number.
  filch::parallel_sort(rows, [](const row& a, const row& b) {
    return std::pair{-a.second.cents, a.first} < std::pair{-b.second.cents, b.first};
  });

  account all{};
  for (const auto& [customer, total] : rows) {
    all.orders += total.orders;
    all.cents += total.cents;
  }
  std::printf("%zu customers, %" PRId64 " orders, %" PRId64 " cents\n", rows.size(), all.orders,
              all.cents);
  rows.resize(std::min<std::size_t>(rows.size(), 3));
  for (const auto& [customer, total] : rows) {
    std::printf("customer %" PRIu32 ": %" PRId64 " orders, %" PRId64 " cents\n", customer,
                total.orders, total.cents);
  }
}
