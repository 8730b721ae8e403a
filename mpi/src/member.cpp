#include "member.hpp"

#include <algorithm>
#include <stdexcept>
#include <thread>
#include <utility>

#include "filch/blocking.hpp"
#include "filch/errors.hpp"

namespace filch::mpi::detail {
namespace {

// Ten times the longest rest between polls, so the next chunk is there before this one ends.
constexpr std::chrono::milliseconds chunk_time{10};
// One being finished, and one for the threads that come free meanwhile. More are asked for
// while long items hold these up and leave threads idle.
constexpr std::size_t chunks_at_once = 2;

}  // namespace

member::member(const loop& work, channel& post, int rank, filch::pool& threads)
    : work_(work), post_(post), rank_(rank), threads_(threads) {
  const char* const refusal = work.options.grain.negative() ? "filch::mpi: the grain is negative"
                              : !work.bounds_fit
                                  ? "filch::mpi: the bounds do not fit their common type"
                                  : nullptr;
  if (refusal != nullptr) fail(std::make_exception_ptr(std::invalid_argument(refusal)));
  post_.to_dealer({verb::hello, signature_of(work)});
}

bool member::poll() {
  bool any = false;
  while (!verdict_) {
    std::optional<message> note = post_.receive(recipient::member);
    if (!note) break;
    any = true;
    handle(std::move(*note));
  }
  for (auto chunk = running_.begin(); chunk != running_.end();) {
    if (chunk->wait_for(std::chrono::seconds{0}) != std::future_status::ready) {
      ++chunk;
      continue;
    }
    any = true;
    finish(std::move(*chunk));
    chunk = running_.erase(chunk);
  }
  if (!left_) ask_or_leave();
  return any;
}

void member::rest(std::chrono::microseconds time) {
  if (running_.empty()) return std::this_thread::sleep_for(time);
  blocking([&] { running_.front().wait_for(time); });
}

void member::handle(message note) {
  switch (note.what) {
    case verb::grant:
      put_off_ = false;
      start(note.values[0], note.values[1]);
      break;
    case verb::later:
      put_off_ = true;
      break;
    case verb::none_left:
      refused_ = true;
      break;
    case verb::stop:
      stop_.request_stop();
      return;
    default:
      verdict_ = std::move(note);
      return;
  }
  asking_ = false;
}

void member::start(std::uint64_t begin, std::uint64_t end) {
  const std::uint64_t grain = work_.grain();
  const std::uint64_t first = begin * grain;
  const std::uint64_t last = end > work_.items / grain ? work_.items : end * grain;
  const filch::loop_options local{
      .grain = grain, .stop = stop_.get_token(), .progress = &items_finished_};
  const auto run = [&work = work_, begin, end, first, last, local] {
    const auto since = std::chrono::steady_clock::now();
    bytes value;
    work.chunk(work.first + first, work.first + last, local, copy_to(value));
    return outcome{{verb::partial, {begin, end}, channel::checked(std::move(value))},
                   std::chrono::steady_clock::now() - since};
  };
  items_granted_ += last - first;
  // If the system refuses the pool every thread, becoming a `std::future` runs the chunk here.
  running_.push_back(threads_.submit(run));
}

void member::finish(std::future<outcome> chunk) {
  std::optional<outcome> found;
  try {
    found = chunk.get();
  } catch (const cancelled&) {
    if (!stop_.stop_requested()) fail(std::current_exception());
  } catch (...) {
    fail(std::current_exception());
  }
  if (!found) return;
  if (work_.combine) post_.to_dealer(found->report);

  // A short chunk measures poorly, so the size grows only so fast.
  constexpr double most_growth = 16;
  const auto leaves = static_cast<double>(found->report.values[1] - found->report.values[0]);
  const double slowness = std::chrono::duration<double>(found->time) / chunk_time;
  wanted_ =
      static_cast<std::uint64_t>(std::min(leaves / std::max(slowness, 1 / most_growth), 1e18));
}

void member::fail(std::exception_ptr error) {
  if (error_) return;
  error_ = std::move(error);
  stop_.request_stop();
  post_.to_dealer(failure_of(rank_, error_));
}

void member::ask_or_leave() {
  if (work_.options.stop.stop_requested() && stop_.request_stop()) {
    post_.to_dealer({verb::cancelled});
  }
  if (asking_) return;
  if (refused_ || stop_.stop_requested()) {
    left_ = running_.empty();
    if (left_) post_.to_dealer({verb::done});
    return;
  }
  const std::uint64_t threads = threads_.size();
  const std::uint64_t unfinished = unfinished_leaves();
  asking_ = put_off_ ? unfinished < std::min(threads, unfinished_when_asked_)
                     : unfinished < threads || running_.size() < chunks_at_once;
  if (!asking_) return;
  unfinished_when_asked_ = unfinished;
  post_.to_dealer({verb::ask, {wanted_, threads, unfinished}});
}

std::uint64_t member::unfinished_leaves() const {
  // Relaxed: it only decides when to ask, and is exact once every chunk's future has been read.
  const std::uint64_t items = items_granted_ - items_finished_.load(std::memory_order_relaxed);
  return items == 0 ? 0 : (items - 1) / work_.grain() + 1;
}

}  // namespace filch::mpi::detail
