#include "scheduler/serve.hpp"

#include "scheduler/hosted.hpp"
#include "scheduler/search.hpp"

namespace filch::detail {
namespace {

class server {
  using state = mailbox::state;

 public:
  explicit server(worker& me) noexcept : me_(me), sleep_(me.pool.sleep), search_(me) {
    if (std::exchange(me.woken_to_search, false)) search_.note_woken();
    // It was woken for the most urgent work, so a fair turn that is due comes after that.
    me.searching.picks = std::min(me.searching.picks, tuning::fairness_period - 3);
  }

  void run() noexcept {
    for (;;) {
      if (me_.mail.get() == state::between ? run_own_tasks() : find_and_run()) continue;
      me_.credit.settle();
      if (!sleep_.go_idle(me_, search_.is_counted())) continue;
      me_.stats.parks.add();
      return search_.note_uncounted();
    }
  }

 private:
  // Whether the pool has had too many threads running for long enough that this one should park.
  bool is_surplus() noexcept {
    if (!sleep_.has_surplus()) return surplus_since_ = 0, false;
    if (sleep_.is_crowded())
      return true;  // if every thread took a task that waits, more would start
    const nanoseconds now = platform::now();
    if (surplus_since_ == 0) surplus_since_ = now;
    // Spares park first. The ranks below the last are those that a caller's loops are offered to.
    const nanoseconds grace = tuning::surplus_grace * (me_.rank + 1 < sleep_.size() ? 2 : 1);
    return now - surplus_since_ >= grace;
  }

  // Each of the next three returns false if the thread should go idle. Tasks that it then leaves
  // behind were announced when they were queued.

  bool run_own_tasks() noexcept {
    bool stays = true;
    while (me_.mail.get() == state::between) {
      stays = search_.is_finishing_handoff() || !is_surplus();
      if (const found_work found = stays ? search_.own_work() : found_work{}) {
        found.run(me_, runner::idle_worker);
      } else {
        stays = stays && !search_.has_met_paused();
        me_.mail.set(state::open);
      }
    }
    me_.pool.tasks.notice();
    if (credit_time_ == 0) me_.credit.settle();
    return stays;
  }

  bool run_stolen(const found_work& found) noexcept {
    const nanoseconds since = platform::now();  // a long look is no sign of a good steal
    const std::size_t moved = search_.tasks_moved();
    found.run(me_, runner::idle_worker);
    const bool stays = run_own_tasks();
    me_.searching.pace.learn(platform::now() - since, moved);
    is_in_team_ = false;
    return stays;
  }

  // Spins until it has run something.
  bool find_and_run() noexcept {
    if (!me_.tasks.empty()) {
      if (me_.take_mailbox(state::open, state::between)) return search_.stop(), true;
      if (run_offer()) return true;
    }
    const nanoseconds since = platform::now();
    me_.idle_spin.note_share(is_in_team_ ? since - last_looked_ : 0);
    last_looked_ = since;
    // Offers come first, but a stream of them must not starve queued tasks.
    if (search_.is_turn_due() && !sleep_.has_surplus()) {
      if (const found_work found = search_.take_turn()) return run_stolen(found);
      if (me_.mail.peek() != nullptr) me_.searching.picks = tuning::fairness_period;
    }
    if (!is_in_team_ && sleep_.would_wake_for_nothing())
      static_cast<void>(search_.try_to_be_counted());
    // A look would slow down the loop whose share has just ended, and the next one.
    nanoseconds next_look = since + (is_in_team_ ? tuning::least_share : search_.pause_after(0));
    for (nanoseconds until = since + me_.idle_spin.get();; spin_once(me_)) {
      if (run_offer() || run_sent_task()) return true;
      const nanoseconds now = last_looked_ = platform::now();
      if (now - since >= credit_time_) me_.credit.settle();
      if (now < next_look && now >= since) continue;
      if (is_surplus()) return false;
      if (may_steal(now - since)) {
        if (const found_work found = search_.steal(now)) return run_stolen(found);
        if (search_.has_met_paused()) return false;
      }
      if (now >= until || now < since || me_.pool.is_stopping()) {
        // If the last searcher parked now, a thread that is forking would soon pay to wake it.
        if (!search_.is_counted() || !search_.expects_forks() || sleep_.searchers() > 1)
          return false;
        until = now + me_.idle_spin.get();
      }
      // A caller that runs one task after another leaves its slot free only for a moment.
      next_look = surplus_since_ != 0 ? now : now + search_.pause_after(now - since);
    }
  }

  // A brief search writes no word that others share, and neither does a thread between the shares
  // of loops. What a surplus thread took might keep the pool overfull for long.
  bool may_steal(nanoseconds time_searched) noexcept {
    if (surplus_since_ != 0) return false;
    if (is_in_team_ || time_searched < tuning::brief_search + credit_time_) return true;
    sleep_.board.withdraw(me_);
    return search_.try_to_be_counted();
  }

  bool run_offer() noexcept {
    offer* const work = me_.mail.peek();
    if (work == nullptr) return false;
    platform::prefetch(work);
    me_.mail.prefetch_hints();
    if (!me_.take_offer(work)) return false;
    search_.stop();
    run_job(me_, runner::idle_worker, *work, work->origin, work->mode);
    surplus_since_ = 0;
    return is_in_team_ = true;
  }

  bool run_sent_task() noexcept {
    if (inbox_ == nullptr || inbox_->empty() || !me_.take_mailbox(state::open, state::between))
      return false;
    search_.stop();
    const found_work older = search_.task_left_behind();
    run_task(me_, runner::idle_worker, older ? older.task : inbox_->pop());
    finish_tasks(me_);
    return true;
  }

  worker& me_;
  inbox* const inbox_ = inbox_of(me_);
  coordinator& sleep_;
  search search_;
  // How long it searches before it counts off its finished tasks. In a large pool it will likely
  // steal more of the same latch, which would be too busy a word if every search wrote it.
  const nanoseconds credit_time_ =
      static_cast<nanoseconds>(sleep_.width() / 8) * tuning::steal_cost;
  nanoseconds surplus_since_ = 0;
  nanoseconds last_looked_ = platform::now();  // for an offer, so about when its last one began
  bool is_in_team_ = false;                    // its last work was an offer
};

}  // namespace

void serve(worker& me) noexcept { server(me).run(); }

}  // namespace filch::detail
