// The walk on filch: one group, and a task for each job.
#include "scan/scan.hpp"

#include <chrono>
#include <filch/pool.hpp>
#include <filch/task_group.hpp>
#include <utility>

#include "scan/walk.hpp"

namespace cli::scan {
namespace {

// Making a pool, starting a thread and ending both take about this long, so the caller works alone
// until then. Most directories that people ask about are done sooner.
constexpr std::chrono::milliseconds time_alone{1};

class pool_runner final : public runner {
 public:
  explicit pool_runner(std::size_t threads) : threads_{threads} {}

  std::size_t threads() const override { return threads_; }
  void limit_threads(std::size_t most) override { threads_ = most; }

  void run(std::vector<job> first) override {
    held_ = std::move(first);
    while (!held_.empty() && clock::now() < alone_until_) {
      job next = std::move(held_.back());
      held_.pop_back();
      next(0);
    }
    if (held_.empty()) return;
    if (!pool_) pool_.emplace(threads_);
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
    group_->spawn([next = std::move(next)]() mutable { next(*filch::current_worker()); });
  }

 private:
  using clock = std::chrono::steady_clock;

  std::size_t threads_;
  const clock::time_point alone_until_ = clock::now() + time_alone;
  std::vector<job> held_;
  std::optional<filch::pool> pool_;
  filch::task_group* group_ = nullptr;
};

}  // namespace

result scan(const request& asked) {
  pool_runner threads{asked.threads ? *asked.threads : filch::default_size().threads};
  return walk(asked, threads);
}

}  // namespace cli::scan
