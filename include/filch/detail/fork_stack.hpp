// The jobs that one thread has forked and not yet joined. docs/internals/scheduler.md has the
// proof.
//
//     0           top            split           bottom
//     |  stolen    |    public     |    private    |
//
// The owner pushes and pops at `bottom` with no fence. Thieves take the job at `top` by CAS.
// `split` moves up when the owner publishes, or when a thief forces it behind a heavy fence.
//
// Invariant: the owner keeps a job without a CAS only if, after lowering `bottom` to it, it read
// `split` at or below it; and nobody moves `split` past a job that the owner has so kept.
#pragma once

#include <cstddef>
#include <cstdint>

#include "filch/detail/latch.hpp"
#include "filch/detail/seam.hpp"

namespace filch::detail {

struct scope;
class shared_fence;

// Work that lives in the frame of the thread that will wait for it.
struct job {
  explicit job(void (*function)(job&) noexcept) noexcept : run(function) {}

  void (*run)(job&) noexcept;
  latch done{1};
};

class fork_stack {
 public:
  using index = std::size_t;

  // Why the owner must leave the fast path after its next push.
  static constexpr std::uint32_t wanted = 1;   // a thief asks for the private jobs
  static constexpr std::uint32_t alarm = 2;    // nobody is watching: new work must be announced
  static constexpr std::uint32_t tracing = 4;  // a recording wants to hear of forks

  static constexpr unsigned index_bits = 18;
  static constexpr index max_depth = (index{1} << index_bits) - 1;

  struct fork {
    job* work = nullptr;
    const scope* origin = nullptr;
  };

  explicit fork_stack(index capacity);
  ~fork_stack();
  fork_stack(const fork_stack&) = delete;
  fork_stack& operator=(const fork_stack&) = delete;

  // ---- For the owner.

  [[nodiscard]] index depth() const noexcept { return bottom_.load(relaxed); }
  [[nodiscard]] index capacity() const noexcept { return capacity_; }

  // False if memory has run out or the capacity is `max_depth` already.
  [[nodiscard]] bool grow() noexcept;

  // `at` is `depth()`, and below the capacity. Returns the raised signals.
  FILCH_INLINE std::uint32_t push(index at, job& work) noexcept {
    cell& entry = own_cells_[at];
    entry.work.store(&work, relaxed);
    entry.origin.store(current, release);  // for a thief that reads it too late: see `oldest`
    bottom_.store(at + 1, release);        // to `force`
    return raised_signals();
  }

  // To be read after new work is stored. Partner: the heavy fence that follows `raise(alarm)`.
  [[nodiscard]] FILCH_INLINE std::uint32_t raised_signals() const noexcept {
    light_fence();
    return signals_.load(relaxed);
  }

  // Pops the newest job, which was pushed at `at`. If this returns false, call `reclaim`.
  [[nodiscard]] FILCH_INLINE bool pop_private(index at) noexcept {
    bottom_.store(at, release);  // to `force`, which may publish the jobs below
    light_fence();               // partner: the heavy fence in `force`
    return ends_.load(relaxed) >> split_shift <= at;
  }

  [[nodiscard]] job& pushed_at(index at) const noexcept {
    return *own_cells_[at].work.load(relaxed);
  }
  [[nodiscard]] job& just_popped() const noexcept { return pushed_at(depth()); }

  // Whether a recording is content to have this fork counted, which it then is.
  [[nodiscard]] FILCH_INLINE bool passes_untimed() noexcept { return --untimed >= 0; }

  // Settles who has the job just popped. False if a thief does.
  [[nodiscard]] bool reclaim() noexcept;

  void publish() noexcept;
  void lower(std::uint32_t signal) noexcept;

  // ---- For any thread.

  // True if the signal was not raised before.
  bool raise(std::uint32_t signal) noexcept;
  [[nodiscard]] bool is_raised(std::uint32_t signal) const noexcept;

  // The stack at one moment.
  class view {
   public:
    [[nodiscard]] bool has_public() const noexcept { return !forcing() && top() < split(); }
    [[nodiscard]] index top() const noexcept { return word_ & max_depth; }
    friend bool operator==(view, view) noexcept = default;

   private:
    friend class fork_stack;
    explicit view(std::uint64_t word) noexcept : word_(word) {}

    [[nodiscard]] index split() const noexcept { return static_cast<index>(word_ >> split_shift); }
    [[nodiscard]] bool forcing() const noexcept { return (word_ & forcing_bit) != 0; }
    [[nodiscard]] std::uint64_t moved_to(index new_top, index new_split,
                                         bool force = false) const noexcept;

    std::uint64_t word_;
  };

  // Acquires the public jobs from whoever published them.
  [[nodiscard]] view look() const noexcept { return view{ends_.load(acquire)}; }

  // Whether any job, public or private, is left to steal.
  [[nodiscard]] bool has_jobs(view seen) const noexcept {
    return bottom_.load(acquire) > seen.top();
  }

  // How many jobs are left to steal, as an estimate.
  [[nodiscard]] index backlog() const noexcept {
    const index top = look().top();
    const index bottom = depth();
    return bottom > top ? bottom - top : 0;
  }

  // The job at the top, given `has_public` or `has_jobs`. Until `steal` succeeds with the same
  // view it may be stale: `work` may dangle, though `origin` is always a scope that can be read.
  [[nodiscard]] fork oldest(view seen) const noexcept;

  // Takes the oldest job, given `has_public`. False if the stack has changed.
  [[nodiscard]] bool steal(view seen) noexcept;

  // Publishes for an owner that does not answer, given not `has_public`.
  void force(view seen, shared_fence& fence) noexcept;

  // The scope that new forks belong to. Only the owner touches it, so it keeps away from `bottom_`.
  const scope* current = nullptr;
  // How many more forks `passes_untimed` will let through. Only the owner touches it.
  std::int32_t untimed = 0;

 private:
  // The word `ends_`, from the lowest bit: top, forcing, a tag, split. Every change but a steal
  // advances the tag, so a stale view fails unless it is stale by a multiple of 2^27 changes.
  static constexpr std::uint64_t forcing_bit = std::uint64_t{1} << index_bits;
  static constexpr std::uint64_t tag_one = forcing_bit << 1;
  static constexpr unsigned split_shift = 64 - index_bits;
  static constexpr std::uint64_t tag_mask = (std::uint64_t{1} << split_shift) - tag_one;

  struct cell {
    atomic<job*> work{nullptr};
    atomic<const scope*> origin{nullptr};
  };
  struct array;

  alignas(line_pair) atomic<index> bottom_{0};
  index capacity_ = 0;
  cell* own_cells_ = nullptr;
  array* arrays_ = nullptr;  // outgrown ones too, since a thief may still read them

  alignas(line_pair) atomic<std::uint64_t> ends_{0};
  atomic<std::uint32_t> signals_{alarm};
  atomic<cell*> cells_{nullptr};
};

// Where `join` pushes. Null when the next join is an outermost one.
FILCH_API extern constinit thread_local fork_stack* current_forks;

}  // namespace filch::detail
