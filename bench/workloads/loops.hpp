// Loop workloads. An adapter provides:
//
//   for_slices<plan>(n, body)  calls body(begin, end) on slices that cover [0, n)
//   reduce(n, body)            the same, adding up the floats that the body returns
//   fold(n, make, add, merge)  if it has `folds`: as `filch::parallel_fold`
//   each_thread(body)          if it can: calls body(index) once on each of its threads
//   nests                      whether a body may start a loop of its own
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "driver/driver.hpp"
#include "workloads/kernels.hpp"
#include "workloads/slices.hpp"

namespace bench {

/// A job whose items each add to a counter of their own.
class counted_job : public job {
 public:
  std::uint64_t collect(std::uint64_t /*calls*/) final {
    std::uint64_t total = 0;
    for (std::size_t i = 0; i < items_; ++i) total += (2 * i + 1) * std::exchange(out()[i], 0);
    return total;
  }

 protected:
  explicit counted_job(std::size_t items) : items_(items), counters_(items) {}
  std::size_t items() const { return items_; }
  std::uint64_t* out() { return counters_.data(); }

 private:
  std::size_t items_;
  aligned_vector<std::uint64_t> counters_;
};

/// `size` steps, spread evenly over at most 4,096 items.
template <class Peer, plan how>
class even_job final : public counted_job {
 public:
  explicit even_job(setup wanted)
      : counted_job(std::clamp<std::size_t>(wanted.size / 16, 1, 4096)),
        steps_(wanted.size / items()) {}

  void call() override {
    Peer::template for_slices<how>(items(), [out = out(), steps = steps_](auto begin, auto end) {
      churn_items(out, begin, end, steps);
    });
  }

 private:
  std::size_t steps_;
};

/// `size` steps, all in the 2% of the range that starts at `percent`.
template <class Peer>
class skewed_job final : public counted_job {
 public:
  skewed_job(setup wanted, int percent)
      : counted_job(10'000),
        first_(items() / 100 * static_cast<std::size_t>(percent)),
        last_(first_ + items() / 50),
        steps_(wanted.size / (last_ - first_)) {}

  void call() override {
    Peer::template for_slices<plan::standard>(items(), [this](std::size_t begin, std::size_t end) {
      const std::size_t first = std::clamp(first_, begin, end);
      const std::size_t last = std::clamp(last_, begin, end);
      churn_items(out(), begin, first, 0);
      churn_items(out(), first, last, steps_);
      churn_items(out(), last, end, 0);
    });
  }

 private:
  std::size_t first_, last_, steps_;
};

/// An outer loop of `size` items, each of which is a loop. Too few outer items to share evenly
/// leave the balance to the inner loops.
template <class Peer>
class nested_job final : public counted_job {
 public:
  explicit nested_job(setup wanted) : counted_job(wanted.size * inner_items) {}

  void call() override {
    Peer::template for_slices<plan::uneven>(
        items() / inner_items, each_item([this](auto outer) {
          Peer::template for_slices<plan::standard>(
              inner_items, [row = out() + outer * inner_items](auto begin, auto end) {
                churn_items(row, begin, end, steps);
              });
        }));
  }

 private:
  static constexpr std::size_t inner_items = 1024;
  static constexpr std::size_t steps = 64;
};

/// A 16:9 picture of `size` rows.
template <class Peer>
class mandelbrot_job final : public counted_job {
 public:
  explicit mandelbrot_job(setup wanted) : counted_job(wanted.size) {}

  void call() override {
    Peer::template for_slices<plan::uneven>(items(), each_item([this](std::size_t row) {
                                              out()[row] +=
                                                  mandelbrot_row(row, items() * 16 / 9, items());
                                            }));
  }
};

template <class Peer>
class each_thread_job final : public job {
 public:
  explicit each_thread_job(setup wanted) : visits_(wanted.threads) {}

  void call() override {
    Peer::each_thread([visits = visits_.data()](std::size_t index) { ++visits[index].value; });
  }

  // One for each call, provided that every thread came to it exactly once.
  std::uint64_t collect(std::uint64_t calls) override {
    bool right = true;
    for (auto& visits : visits_) right &= std::exchange(visits.value, 0) == calls;
    return right ? calls : 0;
  }

 private:
  std::vector<padded<std::uint64_t>> visits_;
};

template <class Peer>
class sum_job final : public job {
 public:
  // Small whole numbers with a mean of 1/64, so that up to 2 GiB add up exactly in any order.
  explicit sum_job(setup wanted) : values_(wanted.size) {
    constexpr std::array<float, 7> cycle{3, -1, 2, -3, 1, 2, -4};
    for (std::size_t i = 0; i < values_.size(); ++i) {
      values_[i] = cycle[i % cycle.size()] + (i % 64 == 0 ? 1.F : 0.F);
    }
  }

  void call() override {
    const float all = Peer::reduce(values_.size(), [values = values_.data()](auto begin, auto end) {
      return sum({values + begin, values + end});
    });
    total_ += std::bit_cast<std::uint32_t>(all);
  }

  std::uint64_t collect(std::uint64_t /*calls*/) override { return std::exchange(total_, 0); }

 private:
  aligned_vector<float> values_;
  std::uint64_t total_ = 0;
};

/// A 4:3 RGBA image of `size` rows.
template <class Peer>
class image_job final : public job {
 public:
  explicit image_job(setup wanted)
      : rows_(wanted.size), stride_(rows_ * 4 / 3 * 4), channels_(rows_ * stride_) {}

  void call() override {
    Peer::template for_slices<plan::standard>(rows_, [this](auto begin, auto end) {
      brighten(std::span(channels_).subspan(begin * stride_, (end - begin) * stride_));
    });
  }

  // Channels start at 0, and each pass sets one more bit.
  std::uint64_t collect(std::uint64_t calls) override {
    const auto expected = static_cast<std::uint8_t>((1U << calls) - 1);
    std::uint8_t wrong = 0;
    for (std::uint8_t& p : channels_) {
      wrong |= static_cast<std::uint8_t>(p ^ expected);
      p = 0;
    }
    return wrong == 0 ? calls : 0;
  }

  std::uint64_t calls_per_collect() const override { return 7; }

 private:
  std::size_t rows_, stride_;
  aligned_vector<std::uint8_t> channels_;
};

/// Twenty Jacobi steps on a grid of `size` squared floats. Each thread's rows stay in its cache
/// only if it gets the same ones at each step.
template <class Peer>
class stencil_job final : public job {
 public:
  explicit stencil_job(setup wanted) : width_(wanted.size), start_(width_ * width_) {
    for (std::size_t i = 0; i < start_.size(); ++i) start_[i] = static_cast<float>(1 + i % 61);
    grids_.fill(start_);
  }

  void call() override {
    for (std::size_t step = 0; step < 20; ++step) {
      const float* const from = step == 0 ? start_.data() : grids_[step % 2].data();
      Peer::template for_slices<plan::standard>(
          width_, [from, to = grids_[1 - step % 2].data(), width = width_](auto begin, auto end) {
            relax_rows(from, to, width, begin, end);
          });
    }
    // Every row has a say in one of these.
    for (std::size_t y = 0; y < width_; y += 8) {
      total_ += std::bit_cast<std::uint32_t>(grids_[0][y * width_ + width_ / 2]);
    }
  }

  std::uint64_t collect(std::uint64_t /*calls*/) override { return std::exchange(total_, 0); }

 private:
  std::size_t width_;
  aligned_vector<float> start_;
  std::array<aligned_vector<float>, 2> grids_;
  std::uint64_t total_ = 0;
};

/// Counts `size` random keys in 256K bins.
template <class Peer>
class histogram_job final : public job {
 public:
  using bins = std::vector<std::uint32_t>;

  explicit histogram_job(setup wanted) : keys_(wanted.size) {
    std::uint64_t seed = 0;
    for (std::uint32_t& key : keys_)
      key = static_cast<std::uint32_t>(churn(++seed, 4) >> (64 - bits));
  }

  void call() override {
    counts_ = Peer::fold(
        keys_.size(), [] { return bins(std::size_t{1} << bits); },
        [keys = keys_.data()](bins& total, std::size_t begin, std::size_t end) {
          count_keys({keys + begin, keys + end}, total.data());
        },
        [](bins& into, const bins& next) { add_bins(into, next.data()); });
  }

  std::uint64_t collect(std::uint64_t /*calls*/) override {
    std::uint64_t total = 0;
    for (std::size_t i = 0; i < counts_.size(); ++i) total += (2 * i + 1) * counts_[i];
    return total;
  }

  std::uint64_t calls_per_collect() const override { return 1; }

 private:
  static constexpr unsigned bits = 18;

  aligned_vector<std::uint32_t> keys_;
  bins counts_;
};

/// Ten steps of `size` bodies from the same start. A step is two loops: pull, then move.
template <class Peer, plan how>
class nbody_job final : public job {
 public:
  explicit nbody_job(setup wanted) : start_(wanted.size), pulls_(wanted.size) {
    std::uint64_t seed = 0;
    const auto random = [&] { return static_cast<float>(churn(++seed, 4) >> 54) / 1024; };
    for (body& one : start_) one = {{random(), random(), random()}, {}, random()};
  }

  void call() override {
    bodies_ = start_;
    for (int step = 0; step < 10; ++step) {
      each_body([this](std::size_t i) { pulls_[i] = acceleration(bodies_[i], bodies_); });
      each_body([this](std::size_t i) { advance(bodies_[i], pulls_[i]); });
    }
    for (const body& one : bodies_) total_ += std::bit_cast<std::uint32_t>(one.position.x);
  }

  std::uint64_t collect(std::uint64_t /*calls*/) override { return std::exchange(total_, 0); }

 private:
  void each_body(auto item) { Peer::template for_slices<how>(bodies_.size(), each_item(item)); }

  aligned_vector<body> start_, bodies_;
  aligned_vector<vector3> pulls_;
  std::uint64_t total_ = 0;
};

template <class Peer>
void add_loops(catalog& workloads) {
  workloads["loop"] = maker<even_job<Peer, plan::standard>>();
  workloads["fixed"] = maker<even_job<Peer, plan::fixed>>();
  workloads["skew-first"] = maker<skewed_job<Peer>>(0);
  workloads["skew-middle"] = maker<skewed_job<Peer>>(60);
  workloads["skew-last"] = maker<skewed_job<Peer>>(98);
  workloads["mandelbrot"] = maker<mandelbrot_job<Peer>>();
  workloads["sum"] = maker<sum_job<Peer>>();
  workloads["image"] = maker<image_job<Peer>>();
  workloads["nbody-fixed"] = maker<nbody_job<Peer, plan::fixed>>();
  workloads["nbody-dynamic"] = maker<nbody_job<Peer, plan::dynamic>>();
  workloads["stencil"] = maker<stencil_job<Peer>>();
  if constexpr (requires { Peer::folds; }) workloads["histogram"] = maker<histogram_job<Peer>>();
  if constexpr (Peer::nests) workloads["nested"] = maker<nested_job<Peer>>();
  if constexpr (requires { Peer::each_thread([](std::size_t) {}); }) {
    workloads["each-thread"] = maker<each_thread_job<Peer>>();
  }
}

}  // namespace bench
