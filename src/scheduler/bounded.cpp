#include "scheduler/bounded.hpp"

#include "scheduler/dispatch.hpp"
#include "scheduler/hosted.hpp"

namespace filch::detail {

class borrowed_index::request final : public task {
 public:
  explicit request(borrowed_index& borrower) noexcept : borrower_(borrower) {
    mode = current_mode();
  }

  void execute(worker& me, runner role) noexcept override {
    if (&me == &borrower_.me_) return answered.count_down();  // it has found a free index itself
    latch returned{1};
    const running setting(me, role, returned, mode);
    rank = me.rank;
    borrower_.running_lender_ = &returned;
    answered.count_down();
    static_cast<void>(wait_passively(returned));
  }

  latch answered{1};
  std::size_t rank = no_rank;

 private:
  borrowed_index& borrower_;
};

bool borrowed_index::try_take() noexcept {
  if (!me_.pool.options.bounded || me_.rank != no_rank) return true;
  slot_.emplace(me_);
  parked_lender_ = me_.pool.sleep.borrow_thread();
  if (parked_lender_ == nullptr) return slot_.reset(), false;
  me_.rank = static_cast<worker*>(parked_lender_)->rank;
  return true;
}

void borrowed_index::take() {
  while (!try_take()) {
    request asked(*this);
    reserve_task(me_);
    spawn(me_, {&asked, &asked.answered});
    wait_for_tasks(me_, asked.answered, help::when_stranded);
    if (running_lender_ == nullptr) continue;
    me_.rank = asked.rank;
    slot_.emplace(me_);
  }
}

borrowed_index::~borrowed_index() {
  if (!slot_) return;
  me_.rank = no_rank;
  // Relaxed: an inbox carries it to those who need it.
  me_.left_behind.store(task_queue::end_of(me_.tasks[priority::normal]), relaxed);
  if (running_lender_ != nullptr) {
    running_lender_->count_down();
  } else {
    me_.pool.sleep.return_thread(*parked_lender_);
    wake_for_inbox(static_cast<worker&>(*parked_lender_));
    if (me_.pool.is_stopping()) parked_lender_->parker.notify();
  }
}

}  // namespace filch::detail
