// The walk on filch: one group, and a task for each job.
#include "scan/scan.hpp"

#include <atomic>
#include <chrono>
#include <filch/pool.hpp>
#include <filch/task_group.hpp>
#include <mutex>
#include <utility>

#include "scan/staffing.hpp"
#include "scan/walk.hpp"

namespace cli::scan {
namespace {

// Making a pool, starting a thread and ending both take about this long, so the caller works alone
// until then. Most directories that people ask about are done sooner.
constexpr std::chrono::milliseconds time_alone{1};

class pool_runner final : public runner {
 public:
  explicit pool_runner(staffing threads) : threads_{threads} {}

  std::size_t threads() const override { return threads_.most; }
  void limit_threads(std::size_t most) override { threads_.limit(most); }

  void run(std::vector<job> first) override {
    held_ = std::move(first);
    while (!held_.empty() && clock::now() < alone_until_) {
      job next = std::move(held_.back());
      held_.pop_back();
      perform(next, 0);
    }
    if (held_.empty()) return;
    if (!pool_) pool_.emplace(threads_.now);
    filch::task_group group{*pool_};
    group_ = &group;
    for (job& each : std::exchange(held_, {})) spawn(std::move(each));
    // Not helping keeps the walk depth first. Workers give turns to the tasks of an outside
    // thread, and each such turn would start a subtree on top of one that is half done.
    pool_->wait_idle();
    group.wait();
    group_ = nullptr;
  }

  // Not `filch::per_thread`: a worker's index passes to its successor when a thread retires, and
  // with it the descriptors that the walk holds for it.
  void spawn(job next) override {
    if (group_ == nullptr) return held_.push_back(std::move(next));
    group_->spawn(
        [this, next = std::move(next)]() mutable { perform(next, *filch::current_worker()); });
  }

 private:
  using clock = std::chrono::steady_clock;

  // One job in each `time_alone` is watched, to see if it sleeps.
  void perform(job& work, std::size_t thread) {
    if (threads_.least == threads_.most || !is_watch_due()) return work(thread);
    const std::uint64_t before = times_slept();
    work(thread);
    const bool has_slept = times_slept() != before;
    const std::lock_guard lock{resizing_};
    if (threads_.adjust(has_slept) && pool_) pool_->resize(threads_.now);
  }

  // Relaxed: it guards no data.
  bool is_watch_due() {
    const clock::time_point now = clock::now();
    clock::time_point due = next_watch_.load(std::memory_order_relaxed);
    return now >= due &&
           next_watch_.compare_exchange_strong(due, now + time_alone, std::memory_order_relaxed);
  }

  staffing threads_;
  std::mutex resizing_;  // guards `threads_.now` while the pool has jobs
  std::atomic<clock::time_point> next_watch_{};
  const clock::time_point alone_until_ = clock::now() + time_alone;
  std::vector<job> held_;
  std::optional<filch::pool> pool_;
  filch::task_group* group_ = nullptr;
};

staffing staffing_for(const request& asked) {
  if (asked.threads) return staffing::exactly(*asked.threads);
  const filch::pool_sizing size = filch::default_size();
  return size.environment ? staffing::exactly(size.threads) : staffing::for_cores(size.threads);
}

}  // namespace

result scan(const request& asked) {
  pool_runner threads{staffing_for(asked)};
  return walk(asked, threads);
}

}  // namespace cli::scan
