// Pools, and the setting that work runs in, for C.
#include "filch/pool.hpp"

#include <cstddef>
#include <cstring>

#include "c/boundary.hpp"
#include "filch/blocking.hpp"
#include "filch/priority.hpp"

namespace filch::c {
namespace {

// The new field is as aligned as the struct, so it begins where that used to end on every platform.
constexpr std::size_t first_options_size = offsetof(filch_pool_options, bounded);
static_assert(sizeof(filch_pool_options) == first_options_size + sizeof(std::int64_t));

// The pool checks this too, but in a build without exceptions it could only abort.
filch_status check_threads(std::int64_t threads) noexcept {
  if (threads >= 0 && threads <= static_cast<std::int64_t>(max_pool_size)) return FILCH_OK;
  return refuse("the number of threads must be from 0 to 4096");
}

std::function<void(std::size_t)> hook_for(void (*hook)(void*, std::size_t), void* context) {
  if (hook == nullptr) return {};
  return [=](std::size_t worker) { notify(hook, context, worker); };
}

template <class Handle, class Body>
filch_status with_pool(Handle* handle, const Body& body) {
  if (handle == nullptr) return refuse("the pool is null");
  return guarded([&] { return body(*from_handle(handle)); });
}

}  // namespace

extern "C" {

FILCH_C_API filch_status filch_pool_create(filch_pool** pool, const filch_pool_options* options) {
  if (pool == nullptr) return refuse("the place for the pool is null");
  *pool = nullptr;
  filch_pool_options given{};
  if (const filch_status status = read_struct(options, given, first_options_size)) return status;
  if (const filch_status status = check_threads(given.threads)) return status;
  if (given.stack_size < 0) return refuse("the stack size is negative");
  return guarded([&] {
    pool_options chosen{.threads = given.threads, .stack_size = given.stack_size};
    chosen.bounded = given.bounded != 0;
    if (given.name != nullptr) chosen.name = given.name;
    chosen.on_start = hook_for(given.on_start, given.hook_context);
    chosen.on_stop = hook_for(given.on_stop, given.hook_context);
    *pool = to_handle(new filch::pool(std::move(chosen)));
    return FILCH_OK;
  });
}

FILCH_C_API filch_status filch_default_pool(filch_pool** pool) {
  if (pool == nullptr) return refuse("the place for the pool is null");
  *pool = nullptr;
  return guarded([&] {
    *pool = to_handle(&default_pool());
    return FILCH_OK;
  });
}

FILCH_C_API filch_status filch_pool_destroy(filch_pool* pool) {
  if (pool == nullptr) return FILCH_OK;
  if (filch::detail::is_default_pool(*from_handle(pool))) {
    return fail(FILCH_ERROR_MISUSE, "the default pool cannot be destroyed");
  }
  if (from_handle(pool)->contains_this_thread()) {
    return fail(FILCH_ERROR_MISUSE, "a pool cannot be destroyed from inside its own work");
  }
  delete from_handle(pool);
  return FILCH_OK;
}

FILCH_C_API filch_status filch_pool_start(filch_pool* pool) {
  return with_pool(pool, [](filch::pool& owner) {
    if (owner.try_start()) return filch_status{FILCH_OK};
    return fail(FILCH_ERROR_NO_THREAD, "the system refused to start the pool's threads");
  });
}

FILCH_C_API filch_status filch_pool_run(filch_pool* pool, filch_task_fn body, void* context) {
  if (body == nullptr) return refuse("the body is null");
  return with_pool(pool, [&](filch::pool& owner) {
    return owner.run([&] { return call_through(body, context); });
  });
}

FILCH_C_API size_t filch_pool_size(const filch_pool* pool) {
  return pool != nullptr ? from_handle(pool)->size() : 0;
}

FILCH_C_API filch_status filch_pool_resize(filch_pool* pool, int64_t threads) {
  if (const filch_status status = check_threads(threads)) return status;
  return with_pool(pool, [&](filch::pool& owner) {
    owner.resize(threads);
    return FILCH_OK;
  });
}

FILCH_C_API filch_status filch_pool_wait_idle(filch_pool* pool) {
  return with_pool(pool, [](filch::pool& owner) {
    owner.wait_idle();
    return FILCH_OK;
  });
}

FILCH_C_API filch_status filch_pool_stats(const filch_pool* pool, filch_stats* stats) {
  if (stats == nullptr) return refuse("the place for the stats is null");
  const std::size_t size = stats->struct_size;
  if (const filch_status status = check_struct_size(size, sizeof(filch_stats))) return status;
  return with_pool(pool, [&](const filch::pool& owner) {
    const pool_stats all = owner.stats();
    std::memset(stats, 0, size);
    *stats = {.struct_size = size, .tasks = all.tasks, .steals = all.steals, .parks = all.parks};
    return FILCH_OK;
  });
}

FILCH_C_API int64_t filch_current_worker() {
  const std::optional<std::size_t> index = current_worker();
  return index ? static_cast<std::int64_t>(*index) : -1;
}

FILCH_C_API filch_status filch_blocking(filch_task_fn body, void* context) {
  if (body == nullptr) return refuse("the body is null");
  return guarded([&] { return blocking([&] { return call_through(body, context); }); });
}

FILCH_C_API filch_status filch_with_priority(int priority, filch_task_fn body, void* context) {
  if (body == nullptr) return refuse("the body is null");
  if (priority < FILCH_PRIORITY_LOW || priority > FILCH_PRIORITY_HIGH) {
    return refuse("the priority is none of the FILCH_PRIORITY constants");
  }
  const filch::priority level = priority == FILCH_PRIORITY_LOW    ? filch::priority::low
                                : priority == FILCH_PRIORITY_HIGH ? filch::priority::high
                                                                  : filch::priority::normal;
  return guarded([&] { return with_priority(level, [&] { return call_through(body, context); }); });
}

}  // extern "C"
}  // namespace filch::c
