// How a state learns that its inputs have finished.
//
// Invariant: each link is counted exactly once, by whoever takes it out of its input's list, or
// finds no need to put it in. A link in a list is a holder of its owner.
#include "futures/locked.hpp"
#include "futures/thread_queue_state.hpp"
#include "scheduler/interface.hpp"

namespace filch::detail {
namespace {

void unlink(link& listener) noexcept {
  if (listener.next != nullptr) listener.next->back = listener.back;
  *std::exchange(listener.back, nullptr) = listener.next;
}

}  // namespace

void future_state::set_home(pool_id home, std::optional<priority> level) {
  home_ = home;
  mode = {platform::get_float_mode(), level ? checked(*level) : thread_priority()};
  inputs()->generation = process_generation();
  trace::reset(&done_);
}

void future_state::prepare(pool_id home, submit_options&& options, source_line where) {
  FILCH_TRY {
    const dependence& needs = *inputs();
    for (const link& each : needs.links) {
      if (home != pool_id::none) break;
      home = each.input->home_;
      if (home != pool_id::none && !options.priority) options.priority = each.input->mode.level();
    }
    if (home == pool_id::none && needs.when == trigger::queued_after_all) {
      home = id_of(current_scheduler());
    }
    set_home(home, options.priority);
    stop_ = std::move(options.stop);
    trace::spawn(this, {trace::kind::task, options.name, where});
  }
  FILCH_CATCH_ALL {
    free();
    FILCH_RETHROW;
  }
}

// The count includes this call, so that the inputs stay until it is done with them.
void future_state::attach() noexcept {
  dependence& needs = *inputs();
  needs.awaited.store((needs.when == trigger::after_any ? 1 : needs.links.size()) + 1, relaxed);
  for (link& each : needs.links) {
    each.owner = this;
    if (!each.input->listen(each)) static_cast<void>(count_input());
    if (needs.has_first.load(relaxed)) break;
  }
  if (needs.awaited.fetch_sub(1, acq_rel) == 1 && release_from_inputs()) notify();
  if (stop_.stop_possible()) watch_stop();
}

// False if this state has finished and will not count the link. A mark that comes in time makes the
// producer find the link. After one that does not, the latch is about to open.
bool future_state::listen(link& listener) noexcept {
  if (is_ready()) return false;
  listener.owner->hold();
  {
    const locked guard(*this);
    listener.next = std::exchange(listeners_, &listener);
    listener.back = &listeners_;
    if (listener.next != nullptr) listener.next->back = &listener.next;
  }
  if (mark_followed()) return true;
  while (!is_ready()) platform::yield();
  return !unlisten(listener);
}

// False if the link was not in the list. The caller is another holder of its owner.
bool future_state::unlisten(link& listener) noexcept {
  {
    const locked guard(*this);
    if (listener.back == nullptr) return false;
    unlink(listener);
  }
  listener.owner->let_go();
  return true;
}

// True for the last input that is needed. Releases each input's result to whoever counts that one.
bool future_state::count_input() noexcept {
  dependence& needs = *inputs();
  if (needs.when == trigger::after_any && needs.has_first.exchange(true, relaxed)) return false;
  return needs.awaited.fetch_sub(1, acq_rel) == 1;
}

// States that finish on the way are kept in a list, so that no depth of nesting takes stack.
FILCH_NOINLINE void future_state::notify() noexcept {
  future_state* finished = nullptr;
  for (future_state* input = this; input != nullptr;) {
    future_state* owner = nullptr;
    if (const locked guard(*input); input->listeners_ != nullptr) {
      owner = input->listeners_->owner;
      unlink(*input->listeners_);
    }
    if (owner == nullptr) {
      if (input != this) input->let_go();
      input = finished;
      if (input != nullptr) finished = input->inputs()->next_to_notify;
    } else if (owner->count_input() && owner->release_from_inputs()) {
      owner->inputs()->next_to_notify = std::exchange(finished, owner);
    } else {
      owner->let_go();
    }
  }
}

// True for the first caller: `cancel`, or whoever counted the last input.
bool future_state::seal() noexcept {
  const locked guard(*this);
  return !std::exchange(inputs()->sealed, true);
}

// Queues the state or finishes it. True if the caller, who is a holder, must then `notify` it.
bool future_state::release_from_inputs() noexcept {
  dependence& needs = *inputs();
  bool is_followed = false;
  if (seal()) {
    const bool is_queued = needs.when == trigger::queued_after_all &&
                           (needs.thread ? queue_on(*needs.thread) : queue_at_home());
    needs.released.count_down();
    if (is_queued) return false;
    if (needs.when == trigger::after_any) {
      for (link& each : needs.links) static_cast<void>(each.input->unlisten(each));
    }
    // A task comes here only if it could not be queued. One that needs its own thread is skipped.
    if (claim()) {  // or else `cancel` has, and opens the latch
      {
        const trace::piece traced(this, &done_);
        if (trace::is_on()) note_inputs();
        is_followed = store_result(stop_.stop_requested() || needs.thread != nullptr);
      }
      done_.count_down();
    }
  }
  let_go();  // for the queue, which it never reached
  return is_followed;
}

// False if it has been released already. Its links go, since an input may never finish.
bool future_state::cancel_unreleased(dependence& needs) noexcept {
  if (!seal() || !claim()) return false;
  needs.released.count_down();
  for (link& each : needs.links) {
    if (each.input->unlisten(each) && count_input()) let_go();  // for the queue
  }
  publish();
  if (needs.is_walked) interruption::raise();
  return true;
}

bool future_state::queue_at_home() noexcept {
  FILCH_TRY {
    enter_by_id(home_, [this](worker& me) {
      reserve_task(me, mode.level());
      pool_ = &pool_of(me);
      queued_with_ = &me;
      spawn(me, {this, &done_});
    });
    return true;
  }
  FILCH_CATCH_ALL { return false; }
}

bool future_state::queue_on(thread_queue_state& thread) noexcept {
  return thread.push(*this, [](task& unrun) noexcept {
    auto& state = static_cast<future_state&>(unrun);
    if (state.claim()) state.publish();
    state.let_go();
  });
}

FILCH_NOINLINE void future_state::note_inputs() noexcept {
  if (const dependence* const needs = inputs()) {
    for (const link& each : needs->links) {
      if (each.input->is_ready()) each.input->note_seen();
    }
  }
}

void future_state::point_at(future_state* input) noexcept {
  const locked guard(*this);
  inputs()->links.front().input = input;
}

}  // namespace filch::detail
