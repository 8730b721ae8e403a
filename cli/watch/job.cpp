#include "watch/job.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "common/cores.hpp"
#include "mandelbrot/kernel.hpp"

namespace cli::watch {
namespace {

using mandelbrot::image_size;

// The real axis, where most of the work is, lies low in the picture.
constexpr mandelbrot::region area{-2.2, 0.8, -1.15, 0.4};
constexpr mandelbrot::count iterations = 500;

mandelbrot::view view_of(image_size tiles, std::size_t samples) {
  return {{tiles.width * samples, tiles.height * samples}, area, iterations};
}

/// Times the picture at one sample a tile, and scales up to `cpu_time`. The quickest of a few tries
/// was not preempted. The process's CPU clock would not do: under `ulimit -t` it counts in ticks.
std::size_t samples_for(image_size tiles, seconds cpu_time) {
  std::vector<mandelbrot::count> counts(tiles.pixels());
  seconds least = seconds::max();
  for (int attempt = 0; attempt < 3; ++attempt) {
    const auto before = std::chrono::steady_clock::now();
    mandelbrot::scalar_kernel(view_of(tiles, 1), {0, tiles.width, 0, tiles.height}, counts.data(),
                              tiles.width);
    least = std::min<seconds>(least, std::chrono::steady_clock::now() - before);
  }
  return static_cast<std::size_t>(std::ceil(std::sqrt(cpu_time / std::max(least, seconds{1e-7}))));
}

}  // namespace

job::job(std::size_t threads, image_size tiles, seconds length)
    : threads_{threads},
      tiles_{tiles},
      samples_{samples_for(tiles, length * static_cast<double>(std::min(threads, usable_cores())))},
      state_{tiles.width, std::vector<tile_state>(tiles.pixels()),
             std::vector<worker_state>(threads)},
      pool_{threads} {
  if (!pool_.try_start()) {
    throw std::runtime_error{"the system refused to start " + counted(threads, "thread")};
  }
  for (std::size_t i = 0; i < threads; ++i) group_.spawn([this] { queue_band(take_seat()); });
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] { return pool_indices_.size() == threads_; });
}

job::~job() { abandoned_ = true; }

// Holds each worker until all have come, so that each takes one band. No task makes a filch wait,
// so no spare thread starts, and these are the only workers.
std::size_t job::take_seat() {
  std::unique_lock lock{mutex_};
  const std::size_t seat = pool_indices_.size();
  pool_indices_.push_back(*filch::current_worker());
  if (pool_indices_.size() == threads_) {
    at_start_ = pool_.stats();
    changed_.notify_all();
  }
  changed_.wait(lock, [&] { return pool_indices_.size() == threads_; });
  return seat;
}

void job::queue_band(std::size_t band) {
  const std::size_t begin = tiles_.pixels() * band / threads_;
  const std::size_t end = tiles_.pixels() * (band + 1) / threads_;
  {
    const std::lock_guard lock{mutex_};
    state_.workers[band].dealt = end - begin;
  }
  // The owner takes its newest task, so it works down from the top and thieves up from the bottom.
  for (std::size_t i = end; i-- > begin;) group_.spawn([this, i, band] { run_tile(i, band); });
}

void job::run_tile(std::size_t index, std::size_t band) {
  const mandelbrot::view scene = view_of(tiles_, samples_);
  const std::size_t x = index % tiles_.width * samples_;
  const std::size_t top = index / tiles_.width * samples_;
  std::vector<mandelbrot::count> counts(samples_);
  std::uint64_t steps = 0;
  for (std::size_t y = top; y < top + samples_; ++y) {
    if (abandoned_) return;
    mandelbrot::scalar_kernel(scene, {x, x + samples_, y, y + 1}, counts.data(), samples_);
    steps = std::accumulate(counts.begin(), counts.end(), steps);
  }
  const double mean = static_cast<double>(steps) / static_cast<double>(samples_ * samples_);

  const std::lock_guard lock{mutex_};
  const auto seat = static_cast<std::size_t>(
      std::ranges::find(pool_indices_, *filch::current_worker()) - pool_indices_.begin());
  worker_state& me = state_.workers.at(seat);
  ++me.ran;
  me.stolen += seat != band ? 1 : 0;
  me.work_done += steps;
  state_.workers[band].work_dealt += steps;
  state_.tiles[index] = {seat, std::log(mean) / std::log(iterations)};
  state_.elapsed = std::chrono::steady_clock::now() - start_;
  if (++state_.done == state_.tiles.size()) changed_.notify_all();
}

bool job::wait_for(std::chrono::milliseconds time) {
  if (group_.stop_token().stop_requested()) group_.wait();  // Throws what a task threw.
  std::unique_lock lock{mutex_};
  return changed_.wait_for(lock, time, [&] { return state_.done == state_.tiles.size(); });
}

snapshot job::look() const {
  const std::lock_guard lock{mutex_};
  const filch::pool_stats now = pool_.stats();
  snapshot seen = state_;
  for (std::size_t seat = 0; seat < threads_; ++seat) {
    const std::size_t index = pool_indices_[seat];
    seen.workers[seat].queued = now.workers[index].queued;
    seen.workers[seat].steals = now.workers[index].steals - at_start_.workers[index].steals;
  }
  return seen;
}

}  // namespace cli::watch
