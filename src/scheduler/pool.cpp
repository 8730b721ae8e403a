// The public face of a scheduler.
#include "filch/pool.hpp"

#include <memory>

#include "common/fail.hpp"
#include "memory/storage.hpp"
#include "platform/exit.hpp"
#include "scheduler/bounded.hpp"
#include "scheduler/hosted.hpp"
#include "scheduler/wait.hpp"
#include "topology/sizing.hpp"

namespace filch {

using detail::scheduler;

pool::pool() : pool(pool_options{}) {}

pool::pool(count threads) : pool(pool_options{.threads = threads}) {}

pool::pool(const detail::pool_options_view& given) : core_(nullptr) {
  pool_options options = given.take();
  if (options.stack_size.negative()) detail::raise_invalid_argument("the stack size is negative");
  detail::prepare_process();
  detail::layout where(options.placement, options.threads, detail::cpu_quota(options.threads != 0));
  options.threads = where.size_for(options.threads);
  core_.store(new scheduler(*this, std::move(options), std::move(where)), detail::relaxed);
}

pool::~pool() {
  scheduler* const last = core_.load(detail::relaxed);
  if (last->is_inherited() || detail::platform::threads_were_killed()) return;
  if (detail::worker* const me = detail::context::find(*last)) {
    // Draining would wait for this very thread. Under `exit` it never returns to the pool, which is
    // left running; if it does return, that was misuse and is reported there.
    me->has_outlived_pool = true;
    return;
  }
  last->shut_down();
  delete last;
}

FILCH_NOINLINE scheduler& pool::core() const {
  scheduler* known = core_.load(detail::acquire);
  if (!known->is_inherited()) [[likely]] {
    return *known;
  }
  // The parent's copy was frozen at an arbitrary moment, so it can be neither used nor destroyed.
  detail::prepare_process();
  pool_options options = known->options;
  options.threads = known->sleep.size();
  // The child may have been given other CPUs.
  detail::layout where(options.placement, options.threads, known->where.cpus());
  auto fresh =
      std::make_unique<scheduler>(const_cast<pool&>(*this), std::move(options), std::move(where));
  fresh->is_immortal = known->is_immortal;
  if (known->hosted) fresh->set_host(known->hosted->host, false);  // supplied threads are gone too
  return core_.compare_exchange_strong(known, fresh.get(), detail::acq_rel) ? *fresh.release()
                                                                            : *known;
}

bool pool::try_start() noexcept {
  FILCH_TRY { return core().try_start(); }
  FILCH_CATCH_ALL { return false; }
}

void pool::enter(detail::function_ref<> body) {
  const detail::context here(core());
  detail::borrowed_index index(here.me);
  index.take();
  const detail::storage_loan cached_blocks;
  body();
}

void pool::visit(detail::function_ref<> body) {
  const detail::context here(core());
  body();
}

detail::pool_id detail::id_of(const pool& owner) { return scheduler::of(owner).id; }

std::size_t pool::size() const noexcept { return core_.load(detail::acquire)->sleep.size(); }

void pool::resize(count threads) {
  scheduler& known = core();
  const std::size_t size = known.where.size_for(threads);
  if (known.options.bounded && size != known.sleep.size()) {
    detail::raise_misuse("a bounded pool cannot be resized: its indices must stay below its size");
  }
  known.sleep.resize(size);
}

void pool::wait_idle() {
  // Inside `run` alone, no work of the pool is beneath this call, unless a task has lent its index.
  const detail::worker* const me = detail::context::find(core());
  if (me != nullptr && (!me->scopes.empty() || me->is_dedicated() || me->pool.options.bounded)) {
    detail::raise_misuse("wait_idle was called from inside the pool's own work");
  }
  detail::wait_until_idle(core());
}

void pool::read_stats(
    detail::function_ref<const worker_stats&, std::span<const worker_stats>> receive) const {
  const pool_stats all = core().stats();
  receive(all, all.workers);
}

bool pool::contains_this_thread() const noexcept {
  const scheduler& known = *core_.load(detail::acquire);  // from the exchange in `core`
  return detail::context::find(known) != nullptr ||
         (detail::this_thread_state().home_pool == known.id && !known.is_inherited());
}

pool& default_pool() { return detail::own_default_pool(); }

FILCH_NOINLINE pool& detail::own_default_pool() {
  // Not a guarded static: that would be destroyed at exit, and a fork could copy its guard locked.
  static constinit std::atomic<pool*> instance{nullptr};
  pool* known = instance.load(detail::acquire);
  if (known != nullptr) [[likely]] {
    return *known;
  }
  if (detail::default_pool_of_host != nullptr) return detail::default_pool_of_host();
  auto fresh = std::make_unique<pool>();
  scheduler::of(*fresh).is_immortal = true;
  detail::platform::pin_module();
  return instance.compare_exchange_strong(known, fresh.get(), detail::acq_rel) ? *fresh.release()
                                                                               : *known;
}

std::optional<std::size_t> current_worker() noexcept {
  const detail::worker* const me = detail::context::current();
  if (me == nullptr) return std::nullopt;
  if (!me->pool.options.bounded) return me->id;
  return me->rank != detail::no_rank ? std::optional(me->rank) : std::nullopt;
}

}  // namespace filch
