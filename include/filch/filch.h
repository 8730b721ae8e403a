/* filch for C99. docs/how-to/c.md is the manual.
 *
 * The interface only grows: functions, codes and fields keep their meaning and their place. A
 * struct that starts with `struct_size` may gain fields beyond its present size. Set that to its
 * `sizeof`, and leave the fields that you do not need at 0. A null pointer to options takes the
 * defaults.
 *
 * Callbacks get the `context` that was passed with them. They must return: no `longjmp` out of
 * one, and no `pthread_exit`. A C++ exception from one becomes FILCH_ERROR_EXCEPTION, or ends the
 * program if the callback returns `void`. */
#ifndef FILCH_FILCH_H
#define FILCH_FILCH_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__) && !defined(_WIN32)
#define FILCH_C_API __attribute__((visibility("default")))
#else
#define FILCH_C_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors */

/* 0 is success, negative codes are filch's, and positive ones are yours. A callback that returns
 * anything but 0 stops the work that has not started, and the call that waits returns its code. */
typedef int filch_status;

enum {
  FILCH_OK = 0,
  FILCH_ERROR_CANCELLED = -1,        /* some of the work may not have run */
  FILCH_ERROR_INVALID_ARGUMENT = -2, /* nothing ran */
  FILCH_ERROR_UNSUPPORTED = -3,      /* a struct sets a field that this library does not have */
  FILCH_ERROR_OUT_OF_MEMORY = -4,
  FILCH_ERROR_NO_THREAD = -5, /* the system refused a thread that was needed */
  FILCH_ERROR_MISUSE = -6,    /* such as a wait inside the work that it waits for */
  FILCH_ERROR_LIMIT = -7,     /* joins are nested too deep */
  FILCH_ERROR_EXCEPTION = -8  /* a callback threw a C++ exception */
};

/* What a code means, as a static string. */
FILCH_C_API const char* filch_status_message(filch_status status);

/* The cause of this thread's last failed call, or "". The next failure overwrites it. */
FILCH_C_API const char* filch_last_error(void);

/* ---- Callbacks */

typedef filch_status (*filch_task_fn)(void* context);
typedef void (*filch_release_fn)(void* context);

/* ---- Pools */

typedef struct filch_pool filch_pool;

typedef struct filch_pool_options {
  size_t struct_size;
  const char* name;   /* threads are called name-index; it is copied */
  int64_t threads;    /* at most 4096; 0 takes FILCH_THREADS, else what the process may use */
  int64_t stack_size; /* in bytes, for each thread */
  /* Called on each of the pool's threads, before its first work and after its last. They must not
   * wait for work in this pool. */
  void (*on_start)(void* context, size_t worker);
  void (*on_stop)(void* context, size_t worker);
  void* hook_context;
  /* If not 0: no spares. `filch_current_worker` is then below the size, stays the same across a
   * nested wait and is held by one thread at a time. docs/how-to/pools.md has the limits. */
  int64_t bounded;
} filch_pool_options;

/* Totals since the pool was made. Set `struct_size` before asking. A field that the library does
 * not have reads 0. */
typedef struct filch_stats {
  size_t struct_size;
  uint64_t tasks;
  uint64_t steals;
  uint64_t parks;
} filch_stats;

/* These two set `*pool`, to null if they fail. The default pool is never destroyed. */
FILCH_C_API filch_status filch_pool_create(filch_pool** pool, const filch_pool_options* options);
FILCH_C_API filch_status filch_default_pool(filch_pool** pool);

/* Runs every task that was submitted, ends the threads and frees the pool. Null is ignored. From
 * inside the pool, and for the default pool, it does nothing and returns FILCH_ERROR_MISUSE. */
FILCH_C_API filch_status filch_pool_destroy(filch_pool* pool);

/* Starts the workers now, not on demand. */
FILCH_C_API filch_status filch_pool_start(filch_pool* pool);

/* Calls `body` on this thread. Calls to filch inside it use this pool. In a bounded pool it
 * first borrows a worker's index, and waits its turn if all are held. */
FILCH_C_API filch_status filch_pool_run(filch_pool* pool, filch_task_fn body, void* context);

/* How many threads run at once, or 0 for null. */
FILCH_C_API size_t filch_pool_size(const filch_pool* pool);

/* 0 threads takes the default size. A bounded pool refuses another, with FILCH_ERROR_MISUSE. */
FILCH_C_API filch_status filch_pool_resize(filch_pool* pool, int64_t threads);

/* Waits until no submitted or spawned task is queued or running. Inside the pool's own work, and
 * inside `filch_pool_run` on a bounded pool, it returns FILCH_ERROR_MISUSE. */
FILCH_C_API filch_status filch_pool_wait_idle(filch_pool* pool);

FILCH_C_API filch_status filch_pool_stats(const filch_pool* pool, filch_stats* stats);

/* This thread's index in the current pool, or -1 outside every pool. It may exceed the pool's size,
 * unless that is bounded. */
FILCH_C_API int64_t filch_current_worker(void);

/* Calls `body` on this thread, and lends the thread's slot in the pool while it blocks. */
FILCH_C_API filch_status filch_blocking(filch_task_fn body, void* context);

enum { FILCH_PRIORITY_LOW = -1, FILCH_PRIORITY_NORMAL = 0, FILCH_PRIORITY_HIGH = 1 };

/* Calls `body` on this thread. All the work that it starts has this priority. */
FILCH_C_API filch_status filch_with_priority(int priority, filch_task_fn body, void* context);

/* ---- Fork and join */

/* Runs `left` on this thread, and `right` beside it if a worker is free. If both fail, it returns
 * the code of `left`. */
FILCH_C_API filch_status filch_join(filch_task_fn left, void* left_context, filch_task_fn right,
                                    void* right_context);

/* The same in two calls, so that you call the branches and the compiler can inline them. */
typedef struct filch_fork {
  uint64_t reserved[8];
} filch_fork;

/* 1 if `right` is now on offer. Then run the left branch, and call one of the next two: once, on
 * this thread, and after those for any fork begun since. `fork` must stay in place until then.
 * 0 if nothing was done, as outside every join: call `filch_join` instead. */
FILCH_C_API int filch_fork_begin(filch_fork* fork, void (*right)(void* context), void* context);

/* 1 if `right` has been run, and has finished. 0 if it is yours to run. */
FILCH_C_API int filch_fork_end(filch_fork* fork);

/* Waits for `right` if it has started. Otherwise it never will. */
FILCH_C_API void filch_fork_abandon(filch_fork* fork);

/* ---- Loops. A range runs from `begin` up to `end`, and is empty if reversed. */

enum {
  FILCH_SCHEDULE_ADAPTIVE = 0, /* sizes chunks by measured cost, splits when a worker is free */
  FILCH_SCHEDULE_FIXED = 1,    /* one even slice for each thread */
  FILCH_SCHEDULE_DYNAMIC = 2   /* `grain` items at a time, in order of asking */
};

typedef struct filch_loop_options {
  size_t struct_size;
  const char* name; /* what a recording calls the loop; it need outlive only the call */
  int schedule;
  int64_t grain;       /* the range is cut only at multiples of this many items */
  int64_t max_threads; /* the caller included */
} filch_loop_options;

/* The points with x0 <= x < x1 and y0 <= y < y1. */
typedef struct filch_tile {
  int64_t x0, x1, y0, y1;
} filch_tile;

typedef filch_status (*filch_item_fn)(void* context, int64_t index);
typedef filch_status (*filch_slice_fn)(void* context, int64_t begin, int64_t end);
typedef filch_status (*filch_tile_fn)(void* context, const filch_tile* tile);
typedef filch_status (*filch_thread_fn)(void* context, size_t index, size_t count);

/* The calls may run at once or one after another, so they must not wait for each other. */
FILCH_C_API filch_status filch_parallel_for(int64_t begin, int64_t end, filch_item_fn body,
                                            void* context, const filch_loop_options* options);

/* The slices are never empty, and cover the range once. */
FILCH_C_API filch_status filch_parallel_for_slices(int64_t begin, int64_t end, filch_slice_fn body,
                                                   void* context,
                                                   const filch_loop_options* options);

/* Tiles at the far edges are cut to fit. The grain counts tiles. */
FILCH_C_API filch_status filch_parallel_for_tiles(int64_t width, int64_t height, int64_t tile_width,
                                                  int64_t tile_height, filch_tile_fn body,
                                                  void* context, const filch_loop_options* options);

/* Calls `body` on `count` distinct threads at once, so a barrier inside it works. `count` is the
 * pool's size, or fewer when workers are busy. The caller has index 0. */
FILCH_C_API filch_status filch_for_each_thread(filch_thread_fn body, void* context);

/* ---- Reductions */

/* A value is aligned as any type of its size would be, up to the alignment of `malloc`. It is moved
 * with `memcpy`, so it must not point into itself. */
typedef struct filch_reducer {
  size_t struct_size;
  size_t value_size;
  /* Stores the value of a slice in `value`, which starts zeroed. If it fails, no value was made. */
  filch_status (*slice)(void* context, int64_t begin, int64_t end, void* value);
  /* Combines `right` into `left`. It must be associative, and need not commute. */
  filch_status (*combine)(void* context, void* left, void* right);
  /* May be null. Called once for each value that `slice` made, whatever fails. */
  void (*destroy)(void* context, void* value);
} filch_reducer;

/* Combines the slices in an order fixed by the range and the grain alone, and then, if everything
 * ran, combines the whole into `total`. */
FILCH_C_API filch_status filch_parallel_reduce_slices(int64_t begin, int64_t end, void* total,
                                                      const filch_reducer* reducer, void* context,
                                                      const filch_loop_options* options);

/* The grain with which slices that fold their items from the left give the bits of C++'s
 * `parallel_reduce`. Without it they give those of `parallel_reduce_slices`. */
FILCH_C_API int64_t filch_default_reduce_grain(uint64_t length);

/* ---- Folds */

typedef struct filch_folder {
  size_t struct_size;
  /* Sets `*total` to a new, empty total. If it fails, none was made. */
  filch_status (*make)(void* context, void** total);
  filch_status (*add)(void* context, void* total, int64_t begin, int64_t end);
  /* Adds `next` to `into`, which holds the items just before it. */
  filch_status (*merge)(void* context, void* into, void* next);
  /* May be null. Called once for each total that `make` made, whatever fails. */
  void (*destroy)(void* context, void* total);
} filch_folder;

/* Adds the range to `total`. A new total is made only when another thread takes over some of it, so
 * the grouping depends on the run. After a failure, `total` holds only some of the range. */
FILCH_C_API filch_status filch_parallel_fold(int64_t begin, int64_t end, void* total,
                                             const filch_folder* folder, void* context,
                                             const filch_loop_options* options);

/* ---- Groups. Any thread may spawn, cancel and wait, except that a group's tasks must not wait. */

typedef struct filch_group filch_group;

/* Sets `*group`, to null if it fails. A null `pool` is the current one. The pool must outlive the
 * group's last spawn. */
FILCH_C_API filch_status filch_group_create(filch_group** group, filch_pool* pool);

/* `release` may be null. It is called exactly once: after the task, or in its place if that is
 * cancelled or this call fails. */
FILCH_C_API filch_status filch_group_spawn(filch_group* group, filch_task_fn task, void* context,
                                           filch_release_fn release);

/* Waits for every task, running those that have not started. Returns the code of the first that
 * failed, or FILCH_ERROR_CANCELLED after a cancel. The group is then as new. */
FILCH_C_API filch_status filch_group_wait(filch_group* group);

/* Tasks that have not started never will, until a wait has reported it. */
FILCH_C_API filch_status filch_group_cancel(filch_group* group);

/* Waits as `filch_group_wait` does, then frees the group. Null is ignored. From inside one of its
 * tasks it does nothing and returns FILCH_ERROR_MISUSE. */
FILCH_C_API filch_status filch_group_destroy(filch_group* group);

/* ---- Single tasks. One thread at a time may use a future. It may outlive its pool. */

typedef struct filch_future filch_future;

/* Queues `task` and sets `*future`, to null if it fails. A null `pool` is the current one. */
FILCH_C_API filch_status filch_submit(filch_future** future, filch_pool* pool, filch_task_fn task,
                                      void* context);

/* 1 if the task has ended, else 0. */
FILCH_C_API int filch_future_ready(const filch_future* future);

/* Waits for the task, or runs it here if nobody has started it, and returns its code. If the wait
 * itself fails, the future is not ready afterwards and the task may yet run. */
FILCH_C_API filch_status filch_future_wait(filch_future* future);

/* Frees the future without waiting. The task still runs: here, if no worker can be started. Null
 * is ignored. */
FILCH_C_API void filch_future_destroy(filch_future* future);

/* ---- Zones: names for stretches of code, in recordings and in Tracy */

/* Room for a zone. It must not move between the two calls. */
typedef struct filch_zone {
  uint64_t reserved[2];
} filch_zone;

/* `name` is copied, and may be null. Null for `zone` is ignored. */
FILCH_C_API void filch_zone_begin(filch_zone* zone, const char* name);

/* The same, for a name of `length` bytes that need not end in a zero. */
FILCH_C_API void filch_zone_begin_sized(filch_zone* zone, const char* name, size_t length);

/* On the thread where it began. */
FILCH_C_API void filch_zone_end(filch_zone* zone);

#ifdef __cplusplus
}
#endif

#endif
