// Workloads of algorithms on arrays. An adapter provides:
//
//   sort(keys)                     sorts a span
//   stable_sort(keys, less)        if it can
//   scan(in, out)                  inclusive running sums
//   transform_reduce(values, map)  the sum of map(value)
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

#include "driver/driver.hpp"
#include "workloads/kernels.hpp"
#include "workloads/slices.hpp"

namespace bench {

using keys = std::span<std::uint32_t>;

/// A checksum that any change of order shows in.
template <class T>
std::uint64_t weighted_sum(const aligned_vector<T>& values) {
  std::uint64_t total = 0;
  for (std::size_t i = 0; i < values.size(); ++i) total += (2 * i + 1) * values[i];
  return total;
}

/// Sorts `size` keys. They are checked and put back after each call, which is not timed.
class sort_job final : public job {
 public:
  sort_job(setup wanted, void (*sort)(keys), std::uint64_t (*key_at)(std::uint64_t index))
      : sort_(sort), start_(wanted.size) {
    for (std::size_t i = 0; i < start_.size(); ++i) {
      start_[i] = static_cast<std::uint32_t>(key_at(i));
    }
    keys_ = start_;
  }

  void call() override { sort_(keys_); }

  std::uint64_t collect(std::uint64_t /*calls*/) override {
    const std::uint64_t total = weighted_sum(keys_);
    keys_ = start_;
    return total;
  }

  std::uint64_t calls_per_collect() const override { return 1; }

 private:
  void (*sort_)(keys);
  aligned_vector<std::uint32_t> start_, keys_;
};

template <class Peer>
class scan_job final : public job {
 public:
  explicit scan_job(setup wanted) : in_(wanted.size), out_(wanted.size) {
    for (std::size_t i = 0; i < in_.size(); ++i) in_[i] = churn(i, 2);
  }

  void call() override {
    Peer::scan(std::span<const std::uint64_t>(in_), std::span(out_));
    last_sums_ += std::exchange(out_.back(), 0);
  }

  // Each call's last sum, and the whole of the last call's output.
  std::uint64_t collect(std::uint64_t calls) override {
    const std::uint64_t total = std::exchange(last_sums_, 0) + calls * weighted_sum(out_);
    std::ranges::fill(out_, 0);
    return total;
  }

 private:
  aligned_vector<std::uint64_t> in_, out_;
  std::uint64_t last_sums_ = 0;
};

/// Sums the squares of small whole numbers, which is exact in any order.
template <class Peer>
class squares_job final : public job {
 public:
  explicit squares_job(setup wanted) : values_(wanted.size) {
    for (std::size_t i = 0; i < values_.size(); ++i) {
      values_[i] = static_cast<double>(churn(i, 2) >> 56);
    }
  }

  void call() override {
    total_ += static_cast<std::uint64_t>(
        Peer::transform_reduce(std::span<const double>(values_), [](double x) { return x * x; }));
  }

  std::uint64_t collect(std::uint64_t /*calls*/) override { return std::exchange(total_, 0); }

 private:
  aligned_vector<double> values_;
  std::uint64_t total_ = 0;
};

template <class Peer>
void add_algorithms(catalog& workloads) {
  using u64 = std::uint64_t;
  constexpr auto random = [](u64 i) { return churn(i, 3) >> 32; };
  workloads["sort-random"] = maker<sort_job>(&Peer::sort, random);
  workloads["sort-sorted"] = maker<sort_job>(&Peer::sort, [](u64 i) { return i; });
  workloads["sort-reversed"] = maker<sort_job>(&Peer::sort, [](u64 i) { return ~i; });
  workloads["sort-few"] = maker<sort_job>(&Peer::sort, [](u64 i) { return churn(i, 3) >> 60; });

  // The low bits do not count, so they show whether ties kept their order.
  static constexpr auto by_high_bits = [](std::uint32_t a, std::uint32_t b) {
    return a >> 10 < b >> 10;
  };
  if constexpr (requires { Peer::stable_sort(keys{}, by_high_bits); }) {
    workloads["stable-sort"] =
        maker<sort_job>([](keys all) { Peer::stable_sort(all, by_high_bits); }, random);
  }
  workloads["scan"] = maker<scan_job<Peer>>();
  workloads["transform-reduce"] = maker<squares_job<Peer>>();
}

}  // namespace bench
