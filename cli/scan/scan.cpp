// The walk on filch: one group, and a task for each job.
#include "scan/scan.hpp"

#include <filch/pool.hpp>
#include <filch/task_group.hpp>
#include <utility>

#include "scan/walk.hpp"

namespace cli::scan {
namespace {

class pool_runner final : public runner {
 public:
  explicit pool_runner(std::optional<std::size_t> threads) : pool_{threads.value_or(0)} {}

  std::size_t threads() const override { return pool_.size(); }
  void limit_threads(std::size_t most) override { pool_.resize(most); }

  void run(std::vector<job> first) override {
    pool_.run([&] {
      for (job& each : first) spawn(std::move(each));
      group_.wait();
    });
  }

  void spawn(job next) override {
    group_.spawn([next = std::move(next)]() mutable { next(*filch::current_worker()); });
  }

 private:
  filch::pool pool_;
  filch::task_group group_{pool_};
};

}  // namespace

result scan(const request& asked) {
  pool_runner threads{asked.threads};
  return walk(asked, threads);
}

}  // namespace cli::scan
