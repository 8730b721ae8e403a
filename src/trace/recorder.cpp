#include "trace/recorder.hpp"

#include <algorithm>
#include <utility>

#include "platform/platform.hpp"
#include "scheduler/interface.hpp"

namespace filch::detail::trace {

constinit thread_local untimed_chunks passing_chunks;

namespace {

// It only ends the strand under way.
constexpr event cut{.what = step::follow};

}  // namespace

recorder::recorder(allowance& shared, bool is_first) : shared_(shared), buffer_(shared) {
  passing_chunks = {};
  const worker* const me = context::current();
  if (auto name = me != nullptr ? thread_name(*me) : std::nullopt) {
    buffer_.log.is_worker = true;
    buffer_.log.name = std::move(*name);
    works_outside_frames_ = is_first;
  }
  watch_locks();
  absence_.start();
  written_.time = now_.time = usage_read_at_ = platform::now();
  write(cut, now_);
}

// ---- Time.

nanoseconds recorder::resolution(nanoseconds time) const noexcept {
  return std::max(limits::listed_join, (time - shared_.start) / limits::resolution_parts);
}

// Every hook that looks at the clock comes through here first.
void recorder::advance(nanoseconds time, bool needs_usage) {
  if (untimed_.stack != nullptr) time_untimed_forks(untimed_.stack->depth());
  if (const std::uint64_t items = std::exchange(passing_chunks, {}).items; items != 0) {
    // Only untimed joins can have begun since that chunk was on top.
    const auto is_chunk = [](const frame& each) { return each.is(step::begin_chunk); };
    std::find_if(frames_.rbegin(), frames_.rend(), is_chunk)->begin.second += items;
  }
  if (const worker* const me = context::current()) {
    buffer_.log.pool_size = std::max(buffer_.log.pool_size, pool_size(*me));
  }
  // A long stretch with no hook is kept apart from what was summed before it.
  if (now_.sums != written_.sums && time - now_.time >= resolution(now_.time)) write_now(cut);
  account(std::max(now_.time, time), needs_usage);
}

void recorder::account(nanoseconds time, bool needs_usage) {
  const nanoseconds passed = time - std::exchange(now_.time, time);
  const nanoseconds lock_wait = std::min(std::exchange(locks_.waited, 0), passed);
  now_.lock_wait += lock_wait;
  now_.brief_holds += std::exchange(locks_.brief_holds, 0);
  for (const lock_span& each : locks_.spans) buffer_.add(each);
  locks_.spans.clear();
  watch_locks();

  if (needs_usage || time - usage_read_at_ >= limits::usage_period) {
    usage_read_at_ = time;
    absence_.read(now_.lock_wait - std::exchange(lock_wait_at_reading_, now_.lock_wait));
  }
  const absence absent = absence_.take(passed - lock_wait);
  const nanoseconds saved = std::min(std::exchange(untimed_saved_, 0), passed);
  if (is_working()) {
    busy_until_ = time;
    now_.busy += passed;
    now_.asleep += absent.asleep;
    now_.preempted += absent.preempted;
    // The estimate for untimed joins is by the clock.
    const auto work = static_cast<double>(passed - lock_wait - absent.preempted);
    if (saved != 0)
      now_.saved +=
          static_cast<nanoseconds>(work * static_cast<double>(saved) / static_cast<double>(passed));
  } else if (!frames_.empty() && frames_.back().is(step::begin_park)) {
    now_.parked += passed;
    absence_.forget();
  }
}

// ---- Writing.

void recorder::write(event next, const moment& at) {
  tally since = notes_;
  for (const auto time : totals::times()) since.*time = at.*time - written_.*time;
  for (const auto count : totals::counts()) since.*count = at.*count - written_.*count;
  since.lock = locks_.most_held;
  if (since.joins != 0 || since.sums != 0 || since.span() != since.busy || since.asleep != 0 ||
      since.brief_holds != 0) {
    buffer_.add(since, at.time);
    if (since.summed != 0) notes_.longest_piece = 0;
    if (since.sums != 0) notes_.spawn_site = none;
  }
  written_ = at;
  next.time = at.time;
  buffer_.add(next);
}

void recorder::write_deferred(std::size_t depth, const moment& at) {
  auto next = deferred_.begin();
  for (; next != deferred_.end() && next->depth <= depth; ++next) {
    if (next->what == step::spawn) --trace::at(buffer_.log.sites, next->site).summed_calls;
    write({.what = next->what, .site = next->site, .subject = next->key}, at);
  }
  deferred_.erase(deferred_.begin(), next);
}

void recorder::list_frames(std::size_t count) {
  for (; listed_ < count; ++listed_) {
    const frame& each = frames_[listed_];
    write_deferred(listed_, each.at);
    write(each.begin, each.at);
    if (each.is_share) write({.what = step::begin_share}, each.at);
    if (each.turned)
      write({.what = step::begin_piece, .subject = each.begin.subject}, *each.turned);
    if (each.is(step::begin_chunk)) listed_call_ = each.begin.subject;
  }
}

void recorder::write_now(const event& next) {
  list_frames(frames_.size());
  write_deferred(frames_.size(), now_);
  write(next, now_);
}

// Sums are written as often as the resolution asks, but no brief frame is listed for their sake.
void recorder::cut_if_due() {
  if (!is_long(written_.time)) return;
  std::size_t old = listed_;
  while (old < frames_.size() && is_long(frames_[old].at.time)) ++old;
  list_frames(old);
  const moment& at = old < frames_.size() ? frames_[old].at : now_;
  if (at.sums == written_.sums) return;
  write_deferred(old, at);
  write(cut, at);
}

// ---- Frames.

recorder::frame& recorder::push(const event& begin, bool is_working) {
  return frames_.emplace_back(begin, now_, is_working);
}

void recorder::pop() noexcept {
  frames_.pop_back();
  listed_ = std::min(listed_, frames_.size());
  for (auto last = deferred_.size(); last != 0 && deferred_[last - 1].depth > frames_.size();) {
    deferred_[--last].depth = frames_.size();
  }
}

bool recorder::is_working() const noexcept {
  return frames_.empty() ? works_outside_frames_ : frames_.back().is_working;
}

// Zones do not count.
recorder::frame* recorder::innermost() noexcept {
  const auto found = std::find_if(frames_.rbegin(), frames_.rend(),
                                  [](const frame& each) { return !each.is(step::begin_zone); });
  return found != frames_.rend() ? &*found : nullptr;
}

// Null if the innermost frame is of another kind, as when this one began before the recording.
// Zones that were left open in it are given up.
recorder::frame* recorder::find_top(step kind) {
  frame* const found = innermost();
  if (found == nullptr || !found->is(kind)) return nullptr;
  if (found != &frames_.back()) list_frames(frames_.size());
  while (found != &frames_.back()) pop();
  return found;
}

bool recorder::can_sum_top() const noexcept {
  const frame& top = frames_.back();
  return is_summing() && listed_ < frames_.size() && !top.is_wanted && !is_long(top.at.time);
}

void recorder::sum_call(const frame& ended, bool is_counted) {
  const nanoseconds work = now_.work() - ended.at.work() - (now_.summed - ended.at.summed);
  const nanoseconds asleep =
      now_.asleep - ended.at.asleep - (now_.summed_asleep - ended.at.summed_asleep);
  now_.summed += work;
  now_.summed_asleep += asleep;
  now_.calls = ended.at.calls + 1;
  ++now_.sums;
  if (ended.site == none) {
    buffer_.log.summed_elsewhere += work - asleep;
    return;
  }
  site& place = at(buffer_.log.sites, notes_.summed_site = ended.site);
  place.summed_work += work - asleep;
  place.summed_calls += is_counted ? 1 : 0;
}

void recorder::begin_piece(key start, const label* name) {
  const row site = name != nullptr ? buffer_.intern(*name) : none;
  frame& piece = push({.what = step::begin_piece, .site = site, .subject = start.bits}, true);
  piece.spawned_at = now_.span();
  // A node or a stage may follow anything, which no sum could tell.
  piece.is_exact = name != nullptr;
  if (piece.is_exact) return list_frames(frames_.size());
  if (const auto spawn = find_deferred(step::spawn, start.bits); spawn != deferred_.end()) {
    piece.site = spawn->site;
    piece.spawned_at = spawn->span;
  }
}

// The code that a piece interrupted goes on as though it had taken no time.
void recorder::end_piece(key end) {
  end_chunk();
  const frame* const piece = find_top(step::begin_piece);
  if (piece == nullptr || !can_sum_top()) {
    write_now({.what = step::end_piece, .subject = end.bits});
    if (piece != nullptr) pop();
    if (piece == nullptr && buffer_.log.is_worker) works_outside_frames_ = false;
    return;
  }
  const nanoseconds span = now_.span() - piece->at.span();
  now_.saved += span;
  notes_.longest_piece = std::max(notes_.longest_piece, span);
  summed_end& known = end_for(end);
  const nanoseconds ended = piece->spawned_at + span;
  const bool has_others = known.key == end.bits && known.time >= written_.time;
  known = {end.bits, has_others ? std::max(known.span, ended) : ended, now_.time};

  static_cast<void>(recall(step::spawn, piece->begin.subject));
  sum_call(*piece, false);
  pop();
  cut_if_due();
}

// A wait that ends idle has been waiting for the critical path, wherever that ran.
void recorder::end_wait(step what, key awaited) {
  const frame* const wait = find_top(step::begin_wait);
  if (wait == nullptr || !can_sum_top()) {
    write_now({.what = what, .subject = awaited.bits});
    if (wait != nullptr) pop();
    return;
  }
  const nanoseconds idle = now_.time - std::max(wait->at.time, busy_until_);
  const nanoseconds least_span = now_.span() + idle;
  ++now_.sums;
  pop();
  if (awaited.bits != 0) follow(awaited);
  if (is_working()) now_.saved -= std::max<nanoseconds>(least_span - now_.span(), 0);
  cut_if_due();
}

// A zone may end out of turn. Those that were opened in it then end with it.
void recorder::end_plain(step begin, const event& end) {
  auto found = frames_.rbegin();
  const auto matches = [&] { return found->is(begin) && found->begin.subject == end.subject; };
  while (found != frames_.rend() && !matches() && found->is(step::begin_zone)) ++found;
  if (found == frames_.rend() || !matches()) return write_now(end);
  if (found == frames_.rbegin() && can_sum_top()) {
    ++now_.sums;
    pop();
    return cut_if_due();
  }
  write_now(end);
  for (auto count = found - frames_.rbegin(); count >= 0; --count) pop();
}

// ---- Order.

bool recorder::defers() noexcept {
  const frame* const top = innermost();
  return is_summing() && (top == nullptr || !top->is_exact);
}

void recorder::defer(step what, key subject, row site) {
  if (!defers()) return write_now({.what = what, .site = site, .subject = subject.bits});
  if (deferred_.size() == 2 * limits::deferred_events) {
    deferred_.erase(deferred_.begin(), deferred_.begin() + limits::deferred_events);
  }
  deferred_.push_back({what, site, subject.bits, now_.span(), frames_.size()});
  ++now_.sums;
  if (what == step::spawn) {
    ++now_.calls;
    ++at(buffer_.log.sites, notes_.spawn_site = site).summed_calls;
  }
  cut_if_due();
}

// The newest of that kind.
auto recorder::find_deferred(step what, std::uint64_t subject) noexcept -> deferred_list::iterator {
  const auto found = std::find_if(deferred_.rbegin(), deferred_.rend(), [&](const auto& each) {
    return each.key == subject && each.what == what;
  });
  return found != deferred_.rend() ? std::next(found).base() : deferred_.end();
}

// Takes it back, and returns whether there was one.
bool recorder::recall(step what, std::uint64_t subject) noexcept {
  const auto found = find_deferred(what, subject);
  if (found == deferred_.end()) return false;
  deferred_.erase(found);
  return true;
}

recorder::summed_end& recorder::end_for(key subject) noexcept {
  return ends_[(key(nullptr, subject.bits).bits >> 32) % ends_.size()];
}

void recorder::follow(key earlier) {
  if (summed_end& known = end_for(earlier); known.key == earlier.bits) {
    const nanoseconds ahead = known.time >= written_.time ? known.span - now_.span() : 0;
    now_.saved -= std::max<nanoseconds>(ahead, 0);
    known = {};
  }
  // If the key was new a moment ago, nothing that precedes it was long.
  if (!recall(step::reset, earlier.bits)) defer(step::follow, earlier);
}

void recorder::note(step what, key subject, const label* name) {
  if (what == step::begin_share) {
    if (listed_ == frames_.size() || !frames_.back().is(step::begin_piece)) return;
    frames_.back().is_share = true;
    frames_.back().is_working = false;
    return;
  }
  // With the CPU time known at both ends of a park, that sleep is not taken for any other.
  advance(platform::now(), what == step::begin_park || what == step::end_park);
  const event plain{.what = what, .subject = subject.bits};
  switch (what) {
    case step::spawn:
      return defer(what, subject, buffer_.intern(*name));
    case step::reset:
      return defer(what, subject);
    case step::follow:
      if (!end_stolen_join(subject)) follow(subject);
      return;
    case step::begin_piece:
      return begin_piece(subject, name);
    case step::end_piece:
      return end_piece(subject);
    case step::begin_wait:
    case step::begin_park:
      return static_cast<void>(push(plain, false));
    case step::end_wait:
    case step::follow_tasks:
      return end_wait(what, subject);
    case step::end_park:
      return end_plain(step::begin_park, plain);
    case step::begin_blocking:
      push(plain, is_working()).is_wanted = true;
      return;
    case step::end_blocking:
      return end_plain(step::begin_blocking, plain);
    case step::begin_zone:
      push(plain, is_working()).begin.site = buffer_.intern(*name);
      return;
    case step::end_zone:
      return end_plain(step::begin_zone, plain);
    case step::end_chunk:
      return end_chunk();
    case step::end_loop:
      return end_loop();
    default:
      return write_now(plain);
  }
}

void recorder::note_site(const label& name, std::uint64_t limit) {
  std::uint64_t& known = at(buffer_.log.sites, buffer_.intern(name)).limit;
  known = std::max(known, limit);
}

// ---- Locks.

void recorder::watch_locks() {
  const auto follow_this_thread = shared_.follow_locks.load(relaxed);
  if (follow_this_thread == nullptr || std::exchange(is_watched_, true)) return;
  if (!locks_.is_open()) locks_.open();
  follow_this_thread();
}

void recorder::want_lock(const void* lock, lock_kind kind, const label& name) {
  if (!locks_.is_open()) locks_.open();
  if (is_working()) locks_.want({.address = lock, .site = buffer_.intern(name), .kind = kind});
}

// The scheduler's own locks are left out. So is a wait for a condition in a thread's own code,
// which remains sleep: it is how threads wait for each other, and for input.
void recorder::want_watched_lock(const void* lock, lock_kind kind, const void* caller) noexcept {
  if (!locks_.is_open() || !is_working()) return;
  if (kind >= lock_kind::condition_variable && innermost() == nullptr) return;
  locks_.want({.address = lock, .caller = caller, .kind = kind});
}

void recorder::note_lock(lock_step what, const void* lock) noexcept {
  locks_.note(what, lock, is_summing() ? resolution(now_.time) : limits::listed_lock, now_.time);
}

// ---- The end.

void recorder::sign_off() {
  advance(platform::now(), true);
  buffer_.log.has_ended = true;
}

void recorder::note_thread_exit() {
  sign_off();
  locks_.close();
}

void recorder::note_loss() noexcept { buffer_.log.dropped.drop(written_.time, shortage::memory); }

thread_log recorder::finish() {
  FILCH_TRY {
    for (const lock_span& each : locks_.spans) buffer_.add(each);
    write_now(cut);
  }
  FILCH_CATCH_ALL { note_loss(); }
  buffer_.log.usage = absence_.used();
  return std::move(buffer_.log);
}

}  // namespace filch::detail::trace
