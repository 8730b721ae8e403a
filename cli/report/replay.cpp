// A greedy schedule, event by event. A core that ends a node goes on with its first successor, as a
// worker does after a fork or a spawn. Other work waits, oldest first, for a core to come free or
// to arrive. A node whose span is below its work is a pile of pieces, each as long as the span, and
// cores take it in bites.
#include "report/replay.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <deque>
#include <queue>
#include <tuple>
#include <utility>

#include "report/wording.hpp"

namespace cli::report {
namespace {

// The scheduler's own costs, as in src/common/tuning.hpp.
constexpr double steal_delay = 1'000;  // for a worker that is spinning
constexpr double wake_delay = 50'000;  // for one that has parked
constexpr double longest_spin = 100'000;
constexpr double smallest_bite = 2'000;

class machine {
 public:
  machine(const work_graph& graph, unsigned cores)
      : graph_{graph},
        trace_{graph.recording()},
        piles_{graph.piles_on(cores)},
        idle_since_(cores - 1, -longest_spin),
        lock_free_(trace_.locks.size()) {
    const std::size_t size = graph.nodes().size();
    result_ = {cores,
               0,
               std::vector<double>(size),
               std::vector<double>(size),
               std::vector<double>(trace_.loops.size()),
               std::vector<double>(trace_.locks.size())};
    states_.reserve(size);
    for (std::size_t i = 0; i < size; ++i)
      states_.push_back({piles_[i].work, 0, graph.nodes()[i].needs, 0});
  }

  replay_result run() {
    for (row i = 0; i < states_.size(); ++i) {
      if (graph_.nodes()[i].needs == 0) released_.push_back(i);
    }
    queue_released();
    find_work();
    while (!events_.empty()) {
      const event e = events_.top();
      events_.pop();
      advance_to(e.time);
      handle(e);
    }
    return std::move(result_);
  }

 private:
  struct state {
    nanoseconds untaken;
    double ended;
    std::uint32_t needs;
    std::uint32_t bites;  // being run
  };

  enum class kind : std::uint8_t { bite_ends, loop_ends, core_arrives };

  struct event {
    double time;
    std::uint64_t serial;  // so that ties fall the same way with any standard library
    kind what;
    row node;
    double blame_before;
    double company_before;

    bool operator<(const event& other) const {
      return std::tie(time, serial) > std::tie(other.time, other.serial);
    }
  };

  void schedule(double time, kind what, row node) {
    events_.push({time, serial_++, what, node, blame_, company_});
  }

  void advance_to(double time) {
    const double passed = time - std::exchange(now_, time);
    if (const unsigned holding_up = running_ + loops_held_; holding_up != 0) {
      blame_ += passed * (result_.cores - running_) / holding_up;
    }
    if (running_ > 1) company_ += passed;
  }

  void handle(const event& e) {
    switch (e.what) {
      case kind::bite_ends:
        --running_;
        result_.idle_beside[e.node] += blame_ - e.blame_before;
        result_.accompanied[e.node] += company_ - e.company_before;
        if (--states_[e.node].bites == 0 && states_[e.node].untaken == 0) end(e.node);
        queue_released();
        return find_work();
      case kind::loop_ends:
        --loops_held_;
        result_.idle_in_loop[graph_.nodes()[e.node].ends_loop] += blame_ - e.blame_before;
        released_.push_back(e.node);
        queue_released();
        // The thread that ran the last slice has only just stopped.
        if (!idle_since_.empty()) idle_since_.back() = now_;
        return summon();
      case kind::core_arrives:
        --coming_;
        return find_work();
    }
  }

  void end(row node) {
    states_[node].ended = result_.time = now_;
    for (const row later : graph_.successors(node)) {
      if (--states_[later].needs == 0) released_.push_back(later);
    }
  }

  // Chunks are replayed as though any core could take any of them. Where the schedule forbids
  // that, the loop's end is put off until its busiest thread would have finished.
  double earliest_start(row node) const {
    const row loop = graph_.nodes()[node].ends_loop;
    if (loop == none || trace_.loops[loop].before == none) return 0;
    return states_[trace_.loops[loop].before].ended +
           graph_.loops().floor(loop, result_.cores) *
               graph_.growth(trace_.loops[loop].site, result_.cores);
  }

  void queue_released() {
    bool is_first = true;
    // Not a range-for: a node without work ends at once, and releases more.
    for (std::size_t i = 0; i < released_.size(); ++i) {  // NOLINT(modernize-loop-convert)
      const row node = released_[i];
      if (const double start = earliest_start(node); start > now_ + steal_delay) {
        ++loops_held_;
        schedule(start, kind::loop_ends, node);
      } else if (states_[node].untaken == 0) {
        end(node);
      } else {
        backlog_ += states_[node].untaken;
        ready_.insert(std::exchange(is_first, false) ? ready_.begin() : ready_.end(), node);
      }
    }
    released_.clear();
  }

  // For a core with nothing to do. Each that finds work calls two more, as a loop fans out.
  void find_work() {
    if (ready_.empty()) return idle_since_.push_back(now_);
    take_bite(ready_.front());
    summon();
    summon();
  }

  void summon() {
    const double bites =
        static_cast<double>(ready_.size()) + static_cast<double>(backlog_) / smallest_bite;
    if (idle_since_.empty() || coming_ >= bites) return;
    const bool is_parked = now_ - idle_since_.back() >= longest_spin;
    idle_since_.pop_back();
    ++coming_;
    schedule(now_ + (is_parked ? wake_delay : steal_delay), kind::core_arrives, none);
  }

  // Bites shrink with the backlog, so there are few of them and the cores finish together.
  void take_bite(row node) {
    state& s = states_[node];
    const nanoseconds piece = piles_[node].piece;
    const auto wanted =
        std::max(static_cast<nanoseconds>(smallest_bite), backlog_ / 2 / result_.cores);
    const nanoseconds bite = std::min(s.untaken, std::max(piece, wanted - wanted % piece));
    s.untaken -= bite;
    backlog_ -= bite;
    if (s.untaken == 0) ready_.pop_front();
    ++s.bites;
    ++running_;
    const auto length = static_cast<double>(bite);
    schedule(now_ + length + wait_for_lock(node, length), kind::bite_ends, node);
  }

  // A lock serves one bite at a time, while the rest of the bite goes on beside the queue. Of many
  // mutexes that share a row, only the busiest is followed.
  double wait_for_lock(row node, double length) {
    const work_graph::node& s = graph_.nodes()[node];
    if (s.lock == none) return 0;
    const traced_lock& lock = trace_.locks[s.lock];
    const double hold = length * s.held * std::min(ratio(lock.busiest_hold, lock.hold), 1.0);
    if (hold == 0) return 0;
    double& free = lock_free_[s.lock];
    free = std::max(free, now_) + hold;
    const double wait = std::max(free - (now_ + length), 0.0);
    result_.lock_wait[s.lock] += wait;
    return wait;
  }

  const work_graph& graph_;
  const trace& trace_;
  std::vector<work_graph::pile> piles_;
  replay_result result_;
  std::vector<state> states_;
  std::priority_queue<event> events_;
  std::uint64_t serial_ = 0;
  double now_ = 0;

  std::vector<row> released_;
  std::deque<row> ready_;
  nanoseconds backlog_ = 0;         // the untaken work of `ready_`
  std::vector<double> idle_since_;  // for each idle core, the latest last
  unsigned running_ = 0;
  unsigned coming_ = 0;
  unsigned loops_held_ = 0;
  std::vector<double> lock_free_;

  // Running totals. What a bite earns is the difference between its end and its start.
  double blame_ = 0;
  double company_ = 0;
};

}  // namespace

replay_result replay(const work_graph& graph, unsigned cores) {
  return machine{graph, cores}.run();
}

}  // namespace cli::report
