// One thread takes an item through as many stages as it can. The source is the first stage of an
// item that is still empty, and so is a task like any other.
//
// Invariant: every item is in one place: with a thread, in a deque, or at a gate that an earlier
// item will open. So the pipeline is finished when it has no task left.
#include "filch/pipeline.hpp"

#include <algorithm>
#include <memory>
#include <vector>

#include "composition/flow.hpp"
#include "composition/gates.hpp"

namespace filch::detail {
namespace {

class pipeline_run;

// Its block goes on with a turn for each stage, and then the memory of the cell.
struct pipeline_item final : task {
  pipeline_item(pipeline_run& run, void* memory) noexcept : owner(run), cell(memory) {}

  void execute(worker& me, runner role) noexcept override;

  [[nodiscard]] turn* turns() noexcept { return reinterpret_cast<turn*>(this + 1); }

  std::uint32_t stage = 0;   // the next to run; if the item is queued, it has been admitted there
  std::uint64_t number = 0;  // for a recording
  pipeline_run& owner;
  item_cell cell;
  pipeline_item* successor = nullptr;  // in the order of the source
  pipeline_item* behind = nullptr;     // in a turnstile, or in a carrier's hands
};

class pipeline_run {
 public:
  pipeline_run(std::span<const stage_spec> specs, std::uint64_t max_in_flight, halt& stop)
      : stages(specs), limit(max_in_flight), tasks(stop), room(max_in_flight - 1) {
    std::size_t largest = 0;
    for (const stage_spec& each : stages) {
      largest = std::max(largest, each.size);
      alignment_ = std::max(alignment_, each.alignment);
      if (each.kind == stage_kind::serial && turnstiles.empty()) {
        turnstiles = std::vector<turnstile<pipeline_item>>(stages.size());
      }
    }
    const std::size_t header = sizeof(pipeline_item) + stages.size() * sizeof(turn);
    cell_offset_ = (header + alignment_ - 1) / alignment_ * alignment_;
    size_ = cell_offset_ + largest;
    newest = &make_item(new_block(), true);
  }

  // The source found no item for the last block, and the one before may have made way for it.
  ~pipeline_run() { free_block(newest); }

  pipeline_run(const pipeline_run&) = delete;
  pipeline_run& operator=(const pipeline_run&) = delete;

  [[nodiscard]] void* new_block() const { return allocate(size_, alignment_); }
  void free_block(void* block) const noexcept { deallocate(block, size_, alignment_); }

  pipeline_item& make_item(void* block, bool is_first) noexcept {
    auto* item = ::new (block) pipeline_item(*this, static_cast<char*>(block) + cell_offset_);
    for (std::size_t i = 1; i < stages.size(); ++i) std::construct_at(item->turns() + i, is_first);
    return *item;
  }

  // Items are numbered from the time, so that no key of an earlier run at this address matches.
  void record_start() noexcept {
    newest->number = static_cast<std::uint64_t>(platform::now()) << 24;
    for (const auto& each : turnstiles) trace::reset(&each);
    trace::precede({stages.data(), newest->number});
  }

  const std::span<const stage_spec> stages;
  const std::uint64_t limit;
  std::vector<turnstile<pipeline_item>> turnstiles;

 private:
  std::size_t alignment_ = alignof(pipeline_item);
  std::size_t cell_offset_ = 0;
  std::size_t size_ = 0;

 public:
  flow tasks;

  // These go with the source.
  alignas(line_pair) permits room;
  pipeline_item* newest = nullptr;
};

class item_carrier {
 public:
  item_carrier(pipeline_run& run, worker& me, runner role) noexcept
      : run_(run), stop_(run.tasks.stop), stint_(run.tasks, me, role) {}

  ~item_carrier() {
    if (spare_ != nullptr) run_.free_block(spare_);
  }

  item_carrier(const item_carrier&) = delete;
  item_carrier& operator=(const item_carrier&) = delete;

  void work(pipeline_item* item) noexcept {
    do {
      item = carry(*item);
      if (item == nullptr) item = next_item();
    } while (item != nullptr && (unqueued_ != nullptr || stint_.goes_on_to(*item)));
  }

 private:
  // Until the item must wait or is gone. Returns an item that its going has made ready.
  pipeline_item* carry(pipeline_item& item) noexcept {
    for (;;) {
      if (!(trace::is_on() ? visit_recorded(item) : visit(item))) return nullptr;
      pipeline_item* const admitted = leave_stage(item);
      if (++item.stage == run_.stages.size()) return retire(item, admitted);
      if (admitted != nullptr) share(*admitted);
      if (!enter_stage(item)) return nullptr;
    }
  }

  // False if the source has ended, or is not to be called again.
  FILCH_INLINE bool visit(pipeline_item& item) noexcept {
    if (item.stage == 0) return pull(item);
    // An item that is dropped, or cut short, goes on empty: later ones wait for it to make way.
    if (!item.cell.empty() && (stop_.is_due() || !call(item))) item.cell.clear();
    return true;
  }

  FILCH_COLD bool visit_recorded(pipeline_item& item) noexcept {
    const stage_spec& stage = run_.stages[item.stage];
    const trace::piece recorded({&stage, item.number}, &run_.tasks,
                                {trace::kind::stage, stage.name, stage.where});
    const bool is_serial = stage.kind == stage_kind::serial;
    const trace::key previous = is_serial ? &run_.turnstiles[item.stage] : nullptr;
    if (is_serial) trace::follow(previous), trace::reset(previous);
    if (!visit(item)) return false;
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

  bool pull(pipeline_item& item) noexcept {
    if (spare_ == nullptr) stop_.error.guard([this] { spare_ = run_.new_block(); });
    if (spare_ == nullptr || stop_.is_due()) return false;
    call(item);
    if (item.cell.empty()) return false;
    run_.newest = item.successor = &run_.make_item(std::exchange(spare_, nullptr), false);
    item.successor->number = item.number + 1;
    return true;
  }

  bool call(pipeline_item& item) noexcept {
    const stage_spec& stage = run_.stages[item.stage];
    bool returned = false;
    stop_.error.guard([&] {
      stage.run(stage.callable, item.cell);
      returned = true;
    });
    return returned;
  }

  bool enter_stage(pipeline_item& item) noexcept {
    const stage_kind kind = run_.stages[item.stage].kind;
    if (kind == stage_kind::ordered) return item.turns()[item.stage].arrive();
    if (kind != stage_kind::serial) return true;
    return run_.turnstiles[item.stage].enter(item);
  }

  // Returns the item that is admitted to the stage in this one's place.
  pipeline_item* leave_stage(pipeline_item& item) noexcept {
    switch (run_.stages[item.stage].kind) {
      case stage_kind::source:
        return run_.room.take() ? item.successor : nullptr;
      case stage_kind::ordered:
        return item.successor->turns()[item.stage].make_way() ? item.successor : nullptr;
      case stage_kind::serial:
        return run_.turnstiles[item.stage].leave();
      case stage_kind::parallel:
        break;
    }
    return nullptr;
  }

  pipeline_item* retire(pipeline_item& item, pipeline_item* next) noexcept {
    if (void* const surplus = std::exchange(spare_, &item)) run_.free_block(surplus);
    if (next == nullptr) next = next_item();
    if (next != nullptr && next->stage == 0) {
      run_.room.keep();
    } else if (run_.room.give_back()) {
      if (next == nullptr) return run_.newest;
      share(*run_.newest);
    }
    return next;
  }

  // With no memory to queue it, the pipeline halts, and this thread sees the item out itself.
  FILCH_INLINE void share(pipeline_item& item) noexcept {
    if (!stint_.queue(item)) item.behind = std::exchange(unqueued_, &item);
  }

  FILCH_INLINE pipeline_item* next_item() noexcept {
    if (unqueued_ != nullptr) return std::exchange(unqueued_, unqueued_->behind);
    return static_cast<pipeline_item*>(stint_.take_back());
  }

  pipeline_run& run_;
  halt& stop_;
  flow::stint stint_;
  void* spare_ = nullptr;  // the block of the last item, for the next
  pipeline_item* unqueued_ = nullptr;
};

void pipeline_item::execute(worker& me, runner role) noexcept {
  item_carrier(owner, me, role).work(this);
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
