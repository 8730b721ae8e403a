// One thread takes an item through as many stages as it can. The source is the first stage of an
// item that is still empty. Between its calls that item lies on a shelf, for any thread to take.
//
// Invariant: every item is in one place: with a thread, in a deque, on the shelf with an invitation
// in a deque, or at a gate that an earlier item will open. So the pipeline is finished when it has
// no task left.
#include "filch/pipeline.hpp"

#include <algorithm>
#include <memory>
#include <vector>

#include "filch/detail/trace_calls.hpp"
#include "flow/flow.hpp"
#include "flow/gates.hpp"

namespace filch::detail {
namespace {

class pipeline_run;

// Its block goes on with a turn for each stage, and then the memory of the cell.
struct pipeline_item final : task {
  pipeline_item(pipeline_run& run, void* memory) noexcept : owner(run), cell(memory) {}

  void execute(worker& me, runner role) noexcept override;

  [[nodiscard]] turn& turn_at(std::size_t position) noexcept {
    return reinterpret_cast<turn*>(this + 1)[position];
  }

  std::uint32_t stage = 0;   // while it waits: where. If it is queued, it has been admitted there.
  std::uint64_t number = 0;  // for a recording
  pipeline_run& owner;
  item_cell cell;
  pipeline_item* successor = nullptr;  // in the order of the source
  pipeline_item* behind = nullptr;     // in a turnstile, or in a carrier's hands
};

struct source_invitation final : task {
  explicit source_invitation(pipeline_run& run) noexcept : owner(run) {}

  void execute(worker& me, runner role) noexcept override;

  pipeline_run& owner;
};

// Where the parts of an item lie in its block.
struct item_layout {
  explicit item_layout(std::span<const stage_spec> stages) noexcept
      : alignment(std::max(alignof(pipeline_item),
                           std::ranges::max(stages, {}, &stage_spec::alignment).alignment)),
        cell((sizeof(pipeline_item) + stages.size() * sizeof(turn) + alignment - 1) / alignment *
             alignment),
        size(cell + std::ranges::max(stages, {}, &stage_spec::size).size) {}

  std::size_t alignment;
  std::size_t cell;
  std::size_t size;
};

class pipeline_run {
 public:
  pipeline_run(std::span<const stage_spec> specs, std::uint64_t max_in_flight, halt& stop)
      : stages(specs),
        limit(max_in_flight),
        layout(specs),
        turnstiles(std::ranges::count(specs, stage_kind::serial, &stage_spec::kind) != 0
                       ? specs.size()
                       : 0),
        tasks(stop),
        room(max_in_flight - 1),
        newest(&make_item()) {
    for (std::size_t i = 1; i < stages.size(); ++i) newest->turn_at(i).open();
  }

  // The source left the last item empty. It was kept because the one before makes way for it.
  ~pipeline_run() { free(*newest); }

  pipeline_run(const pipeline_run&) = delete;
  pipeline_run& operator=(const pipeline_run&) = delete;

  [[nodiscard]] pipeline_item& make_item() {
    auto* const block = static_cast<char*>(allocate(layout.size, layout.alignment));
    auto* const item = ::new (block) pipeline_item(*this, block + layout.cell);
    std::uninitialized_default_construct_n(&item->turn_at(0), stages.size());
    return *item;
  }

  void free(pipeline_item& item) const noexcept {
    deallocate(&item, layout.size, layout.alignment);
  }

  // Items are numbered from the time, so that no key of an earlier run at this address matches.
  void record_start() noexcept {
    newest->number = static_cast<std::uint64_t>(platform::now()) << 24;
    for (const auto& each : turnstiles) trace::reset(&each);
    trace::precede({stages.data(), newest->number});
    for (const stage_spec& each : stages) {
      trace::note_site({trace::kind::stage, each.name, each.where},
                       each.kind == stage_kind::parallel ? limit : 0);
    }
  }

  const std::span<const stage_spec> stages;
  const std::uint64_t limit;
  const item_layout layout;
  std::vector<turnstile<pipeline_item>> turnstiles;
  flow tasks;
  source_invitation invitation{*this};

  // These go with the source.
  alignas(line_pair) permits room;
  pipeline_item* newest;
  shelf source;
};

class item_carrier {
 public:
  item_carrier(pipeline_run& run, worker& me, runner role) noexcept
      : run_(run), stop_(run.tasks.stop), me_(me), stint_(run.tasks, me, role) {}

  ~item_carrier() {
    if (spare_ != nullptr) run_.free(*spare_);
    // A thief that takes the source leaves its victim idle after one item, so only that one item
    // ran in parallel. Counting the rest as gain would have threads steal it from each other all
    // the time.
    if (const auto items = static_cast<nanoseconds>(stint_.steps()); items > 1) {
      const nanoseconds took = std::max<nanoseconds>(platform::now() - since_, 0);
      discount_steal(me_, took - took / items);
    }
  }

  item_carrier(const item_carrier&) = delete;
  item_carrier& operator=(const item_carrier&) = delete;

  FILCH_FLATTEN void work(pipeline_item* item) noexcept {
    do {
      item = trace::is_on() ? carry_recorded(*item) : carry<false>(*item);
      if (item == nullptr) item = next_item();
    } while (item != nullptr && (unqueued_ != nullptr || stint_.goes_on_to(*item)));
  }

 private:
  FILCH_COLD pipeline_item* carry_recorded(pipeline_item& item) noexcept {
    return carry<true>(item);
  }

  // Until the item must wait or is gone. Returns the item to go on with, if it knows of one.
  template <bool Recorded>
  FILCH_INLINE pipeline_item* carry(pipeline_item& item) noexcept {
    const stage_spec* const stages = run_.stages.data();
    const std::size_t last = run_.stages.size() - 1;
    std::size_t at = item.stage;
    if (at == 0) {
      if (!(Recorded ? visit_recorded(item, 0) : pull(item))) return nullptr;
      if (run_.room.take()) share_source();
      at = 1;
      if (!enter(item, at, stages[at].kind)) return nullptr;
    }
    for (;;) {
      const stage_spec& stage = stages[at];
      if constexpr (Recorded) {
        visit_recorded(item, at);
      } else {
        process(item, stage);
      }
      if (at == last) return finish(item, at, stage.kind);
      if (pipeline_item* const admitted = leave(item, at, stage.kind)) share(*admitted);
      ++at;
      if (!enter(item, at, stages[at].kind)) return nullptr;
    }
  }

  // False if the source has ended, or is not to be called again.
  FILCH_INLINE bool pull(pipeline_item& item) noexcept {
    if (stop_.is_due()) return false;
    FILCH_TRY {
      if (spare_ == nullptr) spare_ = &run_.make_item();
      run_.stages[0].run(run_.stages[0].callable, item.cell);
    }
    FILCH_CATCH_ALL { return stop_.fail(); }
    if (item.cell.empty()) return false;
    spare_->stage = 0;
    spare_->number = item.number + 1;
    run_.newest = item.successor = std::exchange(spare_, nullptr);
    return true;
  }

  // An item that is dropped, or cut short, goes on empty: later ones wait for it to make way.
  FILCH_INLINE void process(pipeline_item& item, const stage_spec& stage) noexcept {
    if (item.cell.empty()) return;
    if (!stop_.is_due()) [[likely]] {
      FILCH_TRY { return stage.run(stage.callable, item.cell); }
      FILCH_CATCH_ALL { stop_.fail(); }
    }
    item.cell.clear();
  }

  bool visit_recorded(pipeline_item& item, std::size_t at) noexcept {
    const stage_spec& stage = run_.stages[at];
    const trace::piece recorded({&stage, item.number}, &run_.tasks,
                                {trace::kind::stage, stage.name, stage.where});
    const bool is_serial = stage.kind == stage_kind::serial;
    const trace::key previous = is_serial ? &run_.turnstiles[at] : nullptr;
    if (is_serial) trace::follow(previous), trace::reset(previous);
    if (at != 0) {
      process(item, stage);
    } else if (!pull(item)) {
      return false;
    }
    if (is_serial) {
      trace::precede(previous);
    } else if (stage.kind != stage_kind::parallel) {
      trace::precede({&stage, item.number + 1});
    }
    trace::precede(&stage != &run_.stages.back()
                       ? trace::key(&stage + 1, item.number)
                       : trace::key(run_.stages.data(), item.number + run_.limit));
    return true;
  }

  // False if the item must wait, and so is no longer this thread's.
  FILCH_INLINE bool enter(pipeline_item& item, std::size_t at, stage_kind kind) noexcept {
    if (kind == stage_kind::parallel) return true;
    item.stage = static_cast<std::uint32_t>(at);
    return kind == stage_kind::ordered ? item.turn_at(at).arrive()
                                       : run_.turnstiles[at].enter(item);
  }

  // Returns the item that is admitted to the stage in this one's place.
  FILCH_INLINE pipeline_item* leave(pipeline_item& item, std::size_t at, stage_kind kind) noexcept {
    if (kind == stage_kind::parallel) return nullptr;
    if (kind == stage_kind::serial) return run_.turnstiles[at].leave();
    item.turn_at(at).reset();
    return item.successor->turn_at(at).make_way() ? item.successor : nullptr;
  }

  // Leaves the last stage. A thread that takes back the very next item has the source as well, and
  // so has nobody to agree with.
  FILCH_INLINE pipeline_item* finish(pipeline_item& item, std::size_t at,
                                     stage_kind kind) noexcept {
    pipeline_item* next = next_item();
    if (next != nullptr && next->stage == 0 && next == item.successor &&
        kind == stage_kind::ordered) {
      item.turn_at(at).reset();
      next->turn_at(at).open();
    } else if (pipeline_item* const admitted = leave(item, at, kind)) {
      if (next != nullptr) share(*next);
      next = admitted;
    }
    if (pipeline_item* const surplus = std::exchange(spare_, &item)) run_.free(*surplus);
    if (next != nullptr && next->stage == 0) {
      run_.room.keep();
    } else if (run_.room.give_back()) {
      if (next == nullptr) return run_.newest;
      share_source();
    }
    return next;
  }

  // With no memory to queue it, the pipeline halts, and this thread sees the item out itself.
  FILCH_INLINE void share(pipeline_item& item) noexcept {
    if (item.stage == 0) return share_source();
    if (!stint_.queue(item)) item.behind = std::exchange(unqueued_, &item);
  }

  // A pipeline that halts for want of memory has no more use for its source.
  FILCH_INLINE void share_source() noexcept {
    if (run_.source.put()) static_cast<void>(stint_.queue(run_.invitation));
  }

  FILCH_INLINE pipeline_item* next_item() noexcept {
    if (unqueued_ != nullptr) return std::exchange(unqueued_, unqueued_->behind);
    // Tasks that a stage has queued come first, or they would pile up behind the source.
    if (!stint_.has_task_besides(run_.invitation) && run_.source.take()) return run_.newest;
    while (task* const step = stint_.take_back()) {
      if (step != &run_.invitation) return static_cast<pipeline_item*>(step);
      if (run_.source.answer()) return run_.newest;
    }
    return nullptr;
  }

  pipeline_run& run_;
  halt& stop_;
  worker& me_;
  const nanoseconds since_ = platform::now();
  flow::stint stint_;
  pipeline_item* spare_ = nullptr;  // empty, with its turns reset
  pipeline_item* unqueued_ = nullptr;
};

void pipeline_item::execute(worker& me, runner role) noexcept {
  item_carrier(owner, me, role).work(this);
}

void source_invitation::execute(worker& me, runner role) noexcept {
  item_carrier carrier(owner, me, role);
  if (owner.source.answer()) carrier.work(owner.newest);
}

}  // namespace

status run_pipeline(std::span<const stage_spec> stages, const pipeline_options& options) {
  const count limit = options.max_in_flight;
  if (limit.negative() || limit == 0) return status::invalid_argument;
  halt stop(options.stop);
  pipeline_run run(stages, limit.value(), stop);
  if (trace::is_on()) run.record_start();
  run.tasks.run(*run.newest);
  return stop.report();
}

}  // namespace filch::detail
