#include "trace/recorder.hpp"

#include <algorithm>

#include "filch/pool.hpp"
#include "scheduler/interface.hpp"

namespace filch::detail::trace {

constinit thread_local untimed_chunks passing_chunks;
constinit thread_local std::optional<ended_wait> unnoted_wait;

namespace {

constexpr std::uint64_t bits_of(nanoseconds time) noexcept {
  return static_cast<std::uint64_t>(time);
}

}  // namespace

recorder::recorder(allowance& shared)
    : buffer_(shared),
      first_usage_(platform::usage_of_this_thread()),
      usage_read_at_(platform::now()) {
  passing_chunks = {};
  unnoted_wait.reset();
  const worker* const me = context::current();
  if (auto name = me != nullptr ? thread_name(*me) : std::nullopt) {
    buffer_.log.is_worker = true;
    buffer_.log.name = std::move(*name);
  }
  now_.time = usage_read_at_;
  write({.what = step::usage}, now_);
}

// ---- Events.

// Every hook that looks at the clock comes through here first.
void recorder::advance(nanoseconds time, bool needs_usage) {
  if (untimed_.stack != nullptr) time_untimed_forks(untimed_.stack->depth());
  if (const auto wait = std::exchange(unnoted_wait, std::nullopt)) count_wait(*wait);
  if (chunk_) chunk_->begin.second += passing_chunks.items;
  passing_chunks = {};
  if (const worker* const me = context::current()) {
    buffer_.log.pool_size = std::max(buffer_.log.pool_size, pool_size(*me));
  }
  now_.time = std::max(now_.time, time);
  if (!needs_usage && now_.time - usage_read_at_ < limits::usage_period) return;

  usage_read_at_ = now_.time;
  const platform::thread_usage total = platform::usage_of_this_thread();
  const platform::thread_usage& used = buffer_.log.usage = {
      total.cpu - first_usage_.cpu, total.voluntary_switches - first_usage_.voluntary_switches,
      total.forced_switches - first_usage_.forced_switches};
  write_now({.what = step::usage,
             .subject = bits_of(used.cpu),
             .first = used.voluntary_switches,
             .second = used.forced_switches});
}

void recorder::write(event next, const moment& at) {
  if (at.joins != written_.joins || at.saved != written_.saved ||
      at.lock_wait != written_.lock_wait) {
    buffer_.add(event{.what = step::tally,
                      .site = fork_site_,
                      .time = at.time,
                      .subject = at.joins - written_.joins,
                      .first = bits_of(at.saved - written_.saved),
                      .second = bits_of(at.lock_wait - written_.lock_wait)});
  }
  if (at.brief_holds != written_.brief_holds) {
    buffer_.add(event{.what = step::brief_holds,
                      .site = lock_site_,
                      .time = at.time,
                      .subject = bits_of(at.brief_holds - written_.brief_holds)});
  }
  written_ = at;
  next.time = at.time;
  buffer_.add(next);
}

void recorder::list_open_work() {
  if (chunk_) write(chunk_->begin, chunk_->at);
  chunk_.reset();
  for (; listed_joins_ < joins_.size(); ++listed_joins_) {
    const open_join& each = joins_[listed_joins_];
    const std::uint64_t start = key(each.work).bits;
    write({.what = step::fork,
           .site = each.site,
           .subject = start,
           .first = key(&each.work->done).bits},
          each.forked);
    if (each.turned) write({.what = step::begin_piece, .subject = start}, *each.turned);
  }
}

void recorder::write_now(const event& next) {
  list_open_work();
  write(next, now_);
}

void recorder::note(step what, key subject, const label* name) {
  // With the CPU time known at both ends of a park, that sleep is not taken for any other.
  advance(platform::now(), what == step::begin_park || what == step::end_park);
  write_now({.what = what,
             .site = name != nullptr ? buffer_.intern(*name) : none,
             .subject = subject.bits});
}

void recorder::sign_off() {
  advance(platform::now(), true);
  buffer_.log.has_ended = true;
}

void recorder::note_loss() noexcept { buffer_.log.dropped.add(written_.time); }

thread_log recorder::finish() {
  FILCH_TRY { list_open_work(); }
  FILCH_CATCH_ALL { note_loss(); }
  return std::move(buffer_.log);
}

// ---- Loops.

void recorder::note_loop(key loop, const loop_shape& shape, const label& name) {
  advance(platform::now());
  write_now({.what = step::begin_loop,
             .schedule = shape.schedule,
             .max_threads = static_cast<std::uint16_t>(
                 std::min<std::uint64_t>(shape.max_threads, max_pool_size)),
             .site = buffer_.intern(name),
             .subject = loop.bits,
             .first = shape.items,
             .second = shape.grain});
}

void recorder::note_chunk(key loop, std::uint64_t first, std::uint64_t items) {
  const nanoseconds last_look = now_.time;
  advance(platform::now());
  const bool is_quick = now_.time - last_look < limits::listed_chunk / 16;
  const bool goes_on = chunk_ && chunk_->begin.subject == loop.bits;
  chunks_granted_ =
      goes_on && is_quick ? std::min(2 * chunks_granted_ + 1, limits::untimed_chunks) : 0;

  if (goes_on && now_.time - chunk_->at.time < limits::listed_chunk) {
    chunk_->begin.second += items;
  } else {
    list_open_work();
    chunk_ = {{.what = step::begin_chunk, .subject = loop.bits, .first = first, .second = items},
              now_};
  }
  passing_chunks = {.loop = loop.bits, .left = chunks_granted_};
}

// ---- Joins.

void recorder::open(const job& work, bool from_reserve) {
  joins_.push_back({&work, fork_site_, from_reserve, now_});
  (from_reserve ? reserve_ : budget_).spend(now_.time, limits::join_gap);
}

// The untimed forks that are open at a look are a sample of how many threads could share the work.
void recorder::leave_untimed(fork_stack& forks, nanoseconds time) {
  if (untimed_.stack == nullptr) {
    advance(time);
    untimed_ = {&forks, forks.depth() - 1};
  } else {
    // Joins older than the recording end unheard, so the stack may have sunk below `first`.
    untimed_.first = std::min(untimed_.first, forks.depth() - 1);
    const auto branches = static_cast<nanoseconds>(forks.depth() - untimed_.first + 1);
    const nanoseconds work = std::max<nanoseconds>(time - untimed_.last_look, 0);
    untimed_.saved += work - work / branches;
  }
  untimed_.last_look = time;
  forks.untimed = untimed_.granted = std::min(16 * untimed_.granted + 15, limits::untimed_joins);
  untimed_.joins += static_cast<std::uint64_t>(untimed_.granted) + 1;
}

// They were made after `now_`, which is as near as it is known, and before any thief took them.
void recorder::time_untimed_forks(fork_stack::index end) {
  const untimed_forks found = std::exchange(untimed_, {});
  const std::int32_t unused = std::exchange(found.stack->untimed, 0);
  for (fork_stack::index at = found.first; at < end; ++at) open(found.stack->pushed_at(at), false);
  now_.joins += found.joins - static_cast<std::uint64_t>(unused);
  now_.saved += found.saved;
  if (end > found.first) found.stack->publish();
}

// The fork stack may not outlive the caller.
void recorder::note_forking() {
  if (untimed_.stack != nullptr) time_untimed_forks(untimed_.stack->depth());
  may_use_reserve_ = true;
  last_branch_ = nullptr;  // its module may be unloaded
}

// The first join after a timed branch has ended may be of any size, so those have a reserve.
void recorder::note_fork(fork_stack& forks, const char* branch) {
  const nanoseconds time = platform::now();
  const bool needs_reserve = budget_.is_spent(time);
  const bool has_reserve = std::exchange(may_use_reserve_, false) && !reserve_.is_spent(time);
  const fork_stack::index at = forks.depth() - 1;

  if (needs_reserve && !has_reserve && !unnoted_wait) return leave_untimed(forks, time);
  if (untimed_.stack != nullptr) time_untimed_forks(at);
  advance(time);
  if (std::exchange(last_branch_, branch) != branch)
    fork_site_ = buffer_.intern({kind::fork, branch});
  open(forks.pushed_at(at), needs_reserve);
  ++now_.joins;
  forks.publish();
}

bool recorder::note_pop(fork_stack& forks, const job& forked, second_branch fate) {
  if (untimed_.stack == &forks && forks.depth() >= untimed_.first) {
    if (fate != second_branch::stolen) return false;
    time_untimed_forks(forks.depth() + 1);
  }
  if (joins_.empty() || joins_.back().work != &forked) return false;  // older than the recording
  advance(platform::now());
  const bool is_listed = listed_joins_ == joins_.size();
  may_use_reserve_ = !joins_.back().from_reserve;

  if (fate == second_branch::reclaimed) {
    joins_.back().turned = now_;
    if (is_listed) write_now({.what = step::begin_piece, .subject = key(&forked).bits});
    return true;
  }
  if (fate == second_branch::stolen) {
    list_open_work();
  } else if (is_listed) {
    write_now({.what = step::reset, .subject = key(&forked).bits});
  }
  joins_.pop_back();
  listed_joins_ = std::min(listed_joins_, joins_.size());
  return false;
}

void recorder::note_joined(const job& forked) {
  if (joins_.empty() || joins_.back().work != &forked) return;
  advance(platform::now());
  const open_join& ended = joins_.back();
  const nanoseconds length = now_.time - ended.forked.time;
  if (length < limits::join_gap) budget_.spend(now_.time, limits::tiny_join_fine);
  if (listed_joins_ == joins_.size() || length >= limits::listed_join) {
    write_now({.what = step::end_piece, .subject = key(&forked.done).bits});
    write_now({.what = step::follow, .subject = key(&forked.done).bits});
  } else {
    now_.saved += std::min(ended.turned->span_since(ended.forked), now_.span_since(*ended.turned));
  }
  joins_.pop_back();
  listed_joins_ = std::min(listed_joins_, joins_.size());
  may_use_reserve_ = true;
}

// ---- Locks.

row recorder::before_lock(key mutex, const label& name) {
  if (unnoted_wait) advance(unnoted_wait->end);
  return buffer_.use_of(mutex.bits, buffer_.intern(name));
}

void recorder::count_wait(const ended_wait& wait) {
  const auto [use, start, end] = wait;
  lock_use& totals = buffer_.log.locks[static_cast<std::size_t>(use)];
  ++totals.contended;
  totals.wait += end - start;
  if (end - start >= limits::listed_lock) buffer_.add(lock_span{totals.site, true, start, end});
  now_.lock_wait += end - start;
}

void recorder::note_lock_hold(row use, nanoseconds start, nanoseconds end) {
  if (unnoted_wait) advance(unnoted_wait->end);
  lock_use& totals = buffer_.log.locks[static_cast<std::size_t>(use)];
  ++totals.acquisitions;
  totals.hold += end - start;
  if (end - start >= limits::listed_lock) {
    buffer_.add(lock_span{totals.site, false, start, end});
  } else {
    now_.brief_holds += end - start;
    lock_site_ = totals.site;
  }
}

}  // namespace filch::detail::trace
