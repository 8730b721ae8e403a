// The scan's jobs in a baseline's queues. As in the other benchmarks, idle threads poll.

#include <atomic>
#include <thread>
#include <utility>
#include <vector>

#include "baselines/queues.hpp"
#include "scan/scheduler.hpp"
#include "scan/walk.hpp"

namespace bench {
namespace {

thread_local std::size_t me = 0;

class queue_runner final : public cli::scan::runner {
 public:
  explicit queue_runner(std::size_t threads) : threads_(threads) {}

  std::size_t threads() const override { return threads_; }
  void limit_threads(std::size_t most) override { threads_ = most; }

  void run(std::vector<cli::scan::job> first) override {
    queues_ = make_queues(threads_);
    for (cli::scan::job& each : first) spawn(std::move(each));
    std::vector<std::jthread> others;
    others.reserve(threads_);
    for (std::size_t index = 1; index < threads_; ++index) {
      others.emplace_back([this, index] { serve(index); });
    }
    serve(0);
  }

  void spawn(cli::scan::job next) override {
    ++pending_;
    queues_->push(me, [next = std::move(next)]() mutable { next(me); });
  }

 private:
  void serve(std::size_t index) {
    me = index;
    while (pending_ != 0) {
      if (const task work = queues_->take(me)) {
        work();
        --pending_;
      } else {
        std::this_thread::yield();
      }
    }
  }

  std::size_t threads_;
  std::unique_ptr<queues> queues_;
  alignas(128) std::atomic<std::size_t> pending_{0};
};

}  // namespace

cli::scan::result run_scan(const cli::scan::request& asked) {
  queue_runner threads(asked.threads.value());
  return cli::scan::walk(asked, threads);
}

}  // namespace bench
