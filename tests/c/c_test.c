/* The C interface, from C99. Run as `c_test NAME`. */
#include <filch/filch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support.h"

static void check(int holds, const char* text, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s\nlast error: %s\n", line, text, filch_last_error());
  abort();
}

#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(call) CHECK((call) == FILCH_OK)
#define FAILS(call, code, cause) CHECK((call) == (code) && strstr(filch_last_error(), cause))
#define REFUSED(call, cause) FAILS(call, FILCH_ERROR_INVALID_ARGUMENT, cause)

/* Each test runs inside this pool of 4. */
static filch_pool* pool;

static filch_pool* pool_of(int64_t threads) {
  const filch_pool_options options = {.struct_size = sizeof options, .threads = threads};
  filch_pool* made = NULL;
  OK(filch_pool_create(&made, &options));
  return made;
}

static filch_loop_options on_schedule(int schedule) {
  const filch_loop_options options = {.struct_size = sizeof options, .schedule = schedule};
  return options;
}

static filch_status count_end(void* context) {
  (void)context;
  count_add(ENDED, 1);
  return 0;
}

static void count_release(void* context) {
  (void)context;
  count_add(RELEASED, 1);
}

static filch_status return_code(void* code) { return *(int*)code; }

static filch_status meet_then_return(void* code) {
  count_add(STARTED, 1);
  count_await(STARTED, 2);
  return *(int*)code;
}

static filch_status hold_until_gate(void* context) {
  (void)context;
  count_add(STARTED, 1);
  count_await(GATE, 1);
  return 0;
}

/* A pool of 1 whose slot is held until GATE opens, so that what is queued stays queued. */
static filch_pool* busy_pool(void) {
  filch_pool* const busy = pool_of(1);
  filch_future* holder = NULL;
  OK(filch_submit(&holder, busy, hold_until_gate, NULL));
  count_await(STARTED, 1);
  filch_future_destroy(holder);
  return busy;
}

/* ---- Joins */

struct fib {
  int n;
  long result;
};

static filch_status fib(void* context) {
  struct fib* const job = context;
  struct fib a = {job->n - 1, 0}, b = {job->n - 2, 0};
  const filch_status status = job->n < 2 ? FILCH_OK : filch_join(fib, &a, fib, &b);
  job->result = job->n < 2 ? job->n : a.result + b.result;
  return status;
}

static void test_joins_recurse_and_run_at_once(void) {
  struct fib job = {20, 0};
  int zero = 0;
  OK(fib(&job));
  CHECK(job.result == 6765);
  OK(filch_join(meet_then_return, &zero, meet_then_return, &zero));
}

static void test_join_returns_the_leftmost_code(void) {
  int left = 3, right = 4;
  FAILS(filch_join(meet_then_return, &left, meet_then_return, &right), 3, "returned 3");
  FAILS(filch_join(count_end, NULL, return_code, &right), 4, "returned 4");
}

static filch_status fail_before_a_count(void* code) {
  return filch_join(return_code, code, count_end, NULL);
}

static void test_a_failed_branch_stops_the_one_not_started(void) {
  filch_pool* const busy = busy_pool();
  int code = 9;
  CHECK(filch_pool_run(busy, fail_before_a_count, &code) == 9);
  count_add(GATE, 1);
  OK(filch_pool_destroy(busy));
  CHECK(count_of(ENDED) == 0);
}

static void split_fib(void* context);

static filch_status split_fib_branch(void* context) {
  split_fib(context);
  return 0;
}

static void split_fib(void* context) {
  struct fib* const job = context;
  struct fib a = {job->n - 1, 0}, b = {job->n - 2, 0};
  filch_fork fork;
  if (job->n < 2) {
    a.result = job->n;
  } else if (filch_fork_begin(&fork, split_fib, &b)) {
    count_add(STARTED, 1);
    split_fib(&a);
    if (!filch_fork_end(&fork)) split_fib(&b);
  } else {
    OK(filch_join(split_fib_branch, &a, split_fib_branch, &b));
  }
  job->result = a.result + b.result;
}

static void test_all_but_the_outermost_join_may_be_split(void) {
  struct fib job = {20, 0};
  split_fib(&job);
  CHECK(job.result == 6765 && count_of(STARTED) == 10945 - 1);
}

static void start_then_end(void* context) {
  count_add(STARTED, 1);
  count_end(context);
}

static filch_status fork_for_a_thief(void* context) {
  filch_fork fork;
  CHECK(!filch_fork_begin(NULL, start_then_end, NULL) && !filch_fork_begin(&fork, NULL, NULL));
  CHECK(filch_fork_begin(&fork, start_then_end, context));
  count_await(STARTED, 1);
  CHECK(filch_fork_end(&fork) && count_of(ENDED) == 1);
  CHECK(filch_fork_begin(&fork, start_then_end, context));
  count_await(STARTED, 2);
  filch_fork_abandon(&fork);
  CHECK(count_of(ENDED) == 2);
  return 0;
}

static void test_a_stolen_fork_is_waited_for(void) {
  int zero = 0;
  OK(filch_join(fork_for_a_thief, NULL, return_code, &zero));
}

/* ---- Loops */

struct marks {
  int64_t first;
  int64_t grain;
  unsigned char seen[1000];
};

static filch_status mark(void* context, int64_t index) {
  struct marks* const marks = context;
  ++marks->seen[index - marks->first];
  return 0;
}

static filch_status mark_slice(void* context, int64_t begin, int64_t end) {
  const struct marks* const marks = context;
  CHECK(begin < end && (begin - marks->first) % marks->grain == 0);
  while (begin < end) mark(context, begin++);
  return 0;
}

static filch_status mark_tile(void* context, const filch_tile* tile) {
  CHECK(tile->x1 - tile->x0 == (tile->x0 == 35 ? 5 : 7));
  for (int64_t y = tile->y0; y < tile->y1; ++y) {
    for (int64_t x = tile->x0; x < tile->x1; ++x) mark(context, y * 40 + x);
  }
  return 0;
}

static int all_seen(const struct marks* marks, int times) {
  for (size_t i = 0; i < sizeof marks->seen; ++i) {
    if (marks->seen[i] != times) return 0;
  }
  return 1;
}

static void test_loops_cover_their_range_once(void) {
  const int64_t firsts[] = {0, -500, INT64_MIN, INT64_MAX - 1000};
  for (int schedule = 0; schedule <= FILCH_SCHEDULE_DYNAMIC; ++schedule) {
    filch_loop_options options = on_schedule(schedule);
    struct marks tiles = {0, 1, {0}};
    OK(filch_parallel_for_tiles(40, 25, 7, 4, mark_tile, &tiles, &options));
    CHECK(all_seen(&tiles, 1));

    options.grain = 7;
    for (int i = 0; i < 4; ++i) {
      struct marks marks = {firsts[i], 7, {0}};
      OK(filch_parallel_for(firsts[i], firsts[i] + 1000, mark, &marks, &options));
      OK(filch_parallel_for_slices(firsts[i], firsts[i] + 1000, mark_slice, &marks, &options));
      OK(filch_parallel_for(firsts[i] + 1000, firsts[i], mark, &marks, NULL));
      CHECK(all_seen(&marks, 2));
    }
  }
}

static filch_status expect_whole_range(void* context, int64_t begin, int64_t end) {
  CHECK(begin == INT64_MIN && end == INT64_MAX);
  return count_end(context);
}

static void test_one_thread_gets_the_widest_range_whole(void) {
  filch_loop_options options = on_schedule(FILCH_SCHEDULE_FIXED);
  options.max_threads = 1;
  OK(filch_parallel_for_slices(INT64_MIN, INT64_MAX, expect_whole_range, NULL, &options));
  CHECK(count_of(ENDED) == 1);
}

static filch_status fail_at_zero(void* context, int64_t index) {
  (void)context;
  return index == 0 ? 42 : 0;
}

static void test_a_failed_item_ends_a_vast_loop(void) {
  for (int schedule = 0; schedule <= FILCH_SCHEDULE_DYNAMIC; ++schedule) {
    const filch_loop_options options = on_schedule(schedule);
    FAILS(filch_parallel_for(0, INT64_MAX, fail_at_zero, NULL, &options), 42, "returned 42");
  }
}

static filch_status meet_the_team(void* context, size_t index, size_t count) {
  (void)context;
  count_add(ENDED, (long)index + 1);
  count_add(STARTED, 1);
  count_await(STARTED, (long)count);
  return index + 1 == count ? (int)count : 0;
}

static void test_each_thread_runs_at_once(void) {
  CHECK(filch_for_each_thread(meet_the_team, NULL) == 4);
  CHECK(count_of(ENDED) == 1 + 2 + 3 + 4);
}

/* ---- Reductions */

/* A value is `size` bytes, each of which hashes the order of combining. */
static filch_status hash_slice(void* size, int64_t begin, int64_t end, void* value) {
  unsigned char* const bytes = value;
  for (size_t i = 0; i < *(size_t*)size; ++i) {
    CHECK(bytes[i] == 0);
    bytes[i] = (unsigned char)(begin * 3 + end + (int64_t)i);
  }
  return 0;
}

static filch_status hash_both(void* size, void* left, void* right) {
  unsigned char *const a = left, *const b = right;
  for (size_t i = 0; i < *(size_t*)size; ++i) a[i] = (unsigned char)(a[i] * 5 + b[i] * 3);
  return 0;
}

static void hash_tree(size_t* size, int64_t begin, int64_t end, unsigned char* out) {
  unsigned char right[100] = {0};
  if (end - begin == 1) {
    hash_slice(size, begin * 10, end * 10, out);
    return;
  }
  hash_tree(size, begin, begin + (end - begin) / 2, out);
  hash_tree(size, begin + (end - begin) / 2, end, right);
  hash_both(size, out, right);
}

static void test_reductions_keep_one_order_at_every_size_of_value(void) {
  for (size_t size = 1; size <= 100; ++size) {
    const filch_reducer reducer = {sizeof reducer, size, hash_slice, hash_both, NULL};
    filch_loop_options options = on_schedule((int)(size % 3));
    unsigned char total[100] = {1}, expected[100] = {1}, whole[100] = {0};
    options.grain = 10;
    OK(filch_parallel_reduce_slices(5, 5, total, &reducer, &size, &options));
    OK(filch_parallel_reduce_slices(0, 1230, total, &reducer, &size, &options));
    hash_tree(&size, 0, 123, whole);
    hash_both(&size, expected, whole);
    CHECK(memcmp(total, expected, sizeof total) == 0);
  }
  CHECK(filch_default_reduce_grain(1 << 20) == 128);
}

static filch_status make_live(void* failing_call, int64_t begin, int64_t end, void* value) {
  if (count_add(STARTED, 1) == *(long*)failing_call) return 7;
  count_add(LIVE, 1);
  *(int64_t*)value = end - begin;
  return 0;
}

static filch_status add_live(void* failing_call, void* left, void* right) {
  if (count_add(STARTED, 1) == *(long*)failing_call) return 7;
  *(int64_t*)left += *(int64_t*)right;
  return 0;
}

static void destroy_live(void* context, void* value) {
  (void)context;
  CHECK(*(int64_t*)value > 0);
  count_add(LIVE, -1);
}

static void test_reductions_destroy_each_value_whichever_call_fails(void) {
  for (int round = 0; round < 6; ++round) {
    const size_t size = round < 3 ? sizeof(int64_t) : 200;
    const filch_reducer reducer = {sizeof reducer, size, make_live, add_live, destroy_live};
    filch_loop_options options = on_schedule(round % 3);
    options.grain = 1;
    for (long failing = 1; failing <= 33; ++failing) { /* there are 16 slices and 16 combines */
      int64_t total = 100;
      count_add(STARTED, -count_of(STARTED));
      CHECK(filch_parallel_reduce_slices(0, 16, &total, &reducer, &failing, &options) ==
            (failing <= 32 ? 7 : FILCH_OK));
      CHECK(total == (failing <= 32 ? 100 : 116) && count_of(LIVE) == 0);
    }
  }
}

/* ---- Folds. Item 0 waits for a second total, so that the work changes hands. */

enum fold_step { MAKING, ADDING, MERGING, NO_STEP };

static filch_status make_digits(void* failing, void** total) {
  count_add(GATE, 1);
  if (*(int*)failing == MAKING) return 7;
  count_add(LIVE, 1);
  *total = calloc(1, sizeof(int64_t));
  return *total == NULL;
}

static filch_status add_digits(void* failing, void* total, int64_t begin, int64_t end) {
  if (begin == 0) count_await(GATE, 1);
  if (begin != 0 && *(int*)failing == ADDING) return 7;
  for (int64_t i = begin; i < end; ++i) *(int64_t*)total = *(int64_t*)total * 10 + i + 1;
  return 0;
}

static filch_status merge_digits(void* failing, void* into, void* next) {
  *(int64_t*)into = *(int64_t*)into * 10 + *(int64_t*)next;
  return *(int*)failing == MERGING ? 7 : 0;
}

static void free_digits(void* context, void* total) {
  (void)context;
  count_add(LIVE, -1);
  free(total);
}

static void test_folds_keep_order_and_destroy_each_total_whichever_step_fails(void) {
  filch_folder folder = {sizeof folder, make_digits, add_digits, merge_digits, free_digits};
  const filch_loop_options options = on_schedule(FILCH_SCHEDULE_FIXED);
  int64_t total = 0;
  for (int failing = MAKING; failing <= NO_STEP; ++failing) {
    total = 9;
    count_add(GATE, -count_of(GATE));
    CHECK(filch_parallel_fold(0, 2, &total, &folder, &failing, &options) ==
          (failing == NO_STEP ? FILCH_OK : 7));
    CHECK(count_of(LIVE) == 0);
  }
  CHECK(total == 912);
  REFUSED(filch_parallel_fold(0, 1, NULL, &folder, NULL, NULL), "total");
  REFUSED(filch_parallel_fold(0, 1, &total, NULL, NULL, NULL), "folder");
  folder.merge = NULL;
  REFUSED(filch_parallel_fold(0, 1, &total, &folder, NULL, NULL), "merge");
}

/* ---- Groups and futures */

static filch_status spawn_two_more(void* group) {
  if (count_add(STARTED, 1) > 500) return count_end(NULL);
  OK(filch_group_spawn(group, spawn_two_more, group, count_release));
  return filch_group_spawn(group, spawn_two_more, group, count_release);
}

static void test_a_group_waits_for_what_its_tasks_spawn(void) {
  filch_group* group = NULL;
  OK(filch_group_create(&group, NULL));
  OK(filch_group_spawn(group, spawn_two_more, group, NULL));
  OK(filch_group_destroy(group));
  CHECK(count_of(ENDED) == 501 && count_of(RELEASED) == 1000);
}

static void test_a_group_reports_a_stop_once_and_releases_what_it_skips(void) {
  filch_group* group = NULL;
  int code = 5;
  OK(filch_group_create(&group, pool));
  OK(filch_group_cancel(group));
  OK(filch_group_spawn(group, count_end, NULL, count_release));
  FAILS(filch_group_wait(group), FILCH_ERROR_CANCELLED, "cancelled");

  OK(filch_group_spawn(group, return_code, &code, count_release));
  count_await(RELEASED, 2);
  OK(filch_group_spawn(group, count_end, NULL, count_release));
  CHECK(filch_group_wait(group) == 5);
  CHECK(count_of(ENDED) == 0 && count_of(RELEASED) == 3);

  OK(filch_group_spawn(group, count_end, NULL, NULL));
  OK(filch_group_wait(group));
  CHECK(count_of(ENDED) == 1);
  OK(filch_group_spawn(group, return_code, &code, NULL));
  CHECK(filch_group_destroy(group) == 5);
}

static void test_a_future_outlives_its_pool_and_a_task_its_future(void) {
  filch_pool* const busy = busy_pool();
  filch_future *kept = NULL, *dropped = NULL;
  int code = 6;
  OK(filch_submit(&kept, busy, return_code, &code));
  OK(filch_submit(&dropped, busy, count_end, NULL));
  filch_future_destroy(dropped);
  CHECK(!filch_future_ready(kept));
  count_add(GATE, 1);
  OK(filch_pool_destroy(busy));
  CHECK(filch_future_ready(kept) && count_of(ENDED) == 1);
  CHECK(filch_future_wait(kept) == 6);
  CHECK(filch_future_wait(kept) == 6 && filch_future_ready(kept));
  filch_future_destroy(kept);
}

/* ---- Pools */

static void count_hook(void* counter, size_t worker) {
  CHECK(filch_current_worker() == (int64_t)worker);
  count_add(*(int*)counter, 1);
}

static void test_a_pool_takes_its_options(void) {
  int counter = LIVE;
  const filch_pool_options options = {sizeof options, "c",        3,        1 << 20,
                                      count_hook,     count_hook, &counter, 0};
  filch_stats stats = {.struct_size = sizeof stats};
  filch_pool* made = NULL;
  filch_future* future = NULL;
  OK(filch_pool_create(&made, &options));
  OK(filch_pool_start(made));
  count_await(LIVE, 3);
  CHECK(filch_pool_size(made) == 3);
  OK(filch_pool_resize(made, 2));
  CHECK(filch_pool_size(made) == 2);
  OK(filch_submit(&future, made, count_end, NULL));
  OK(filch_pool_wait_idle(made));
  OK(filch_pool_stats(made, &stats));
  CHECK(count_of(ENDED) == 1 && stats.tasks == 1);
  filch_future_destroy(future);
  OK(filch_pool_destroy(made));
  CHECK(count_of(LIVE) >= 6 && count_of(LIVE) % 2 == 0);
}

static filch_status use_an_index(void* uses, int64_t item) {
  const int64_t index = filch_current_worker();
  (void)item;
  CHECK(index == 0 || index == 1);
  ++((long*)uses)[index];
  return 0;
}

static filch_status loop_over_indices(void* uses) {
  return filch_parallel_for(0, 1000, use_an_index, uses, NULL);
}

static filch_status block_then_loop(void* uses) { return filch_blocking(loop_over_indices, uses); }

static void test_a_bounded_pool_keeps_indices_below_its_size(void) {
  const filch_pool_options options = {.struct_size = sizeof options, .threads = 2, .bounded = 1};
  long uses[2] = {0, 0};
  filch_pool* made = NULL;
  OK(filch_pool_create(&made, &options));
  for (int i = 0; i < 20; ++i) {
    filch_future* future = NULL;
    OK(filch_submit(&future, made, block_then_loop, uses));
    filch_future_destroy(future);
    OK(filch_pool_run(made, loop_over_indices, uses));
  }
  OK(filch_pool_resize(made, 2));
  FAILS(filch_pool_resize(made, 3), FILCH_ERROR_MISUSE, "bounded");
  OK(filch_pool_destroy(made));
  CHECK(uses[0] + uses[1] == 40000);
}

static filch_status await_an_end(void* context) {
  (void)context;
  count_await(ENDED, 1);
  return 0;
}

static filch_status block_on_a_queued_task(void* context) {
  filch_future* future = NULL;
  OK(filch_submit(&future, NULL, count_end, context));
  OK(filch_blocking(await_an_end, NULL));
  OK(filch_future_wait(future));
  filch_future_destroy(future);
  return 0;
}

static void test_blocking_lends_the_only_slot(void) {
  filch_pool* const single = pool_of(1);
  filch_future* future = NULL;
  OK(filch_submit(&future, single, block_on_a_queued_task, NULL));
  OK(filch_pool_destroy(single));
  OK(filch_future_wait(future));
  CHECK(count_of(ENDED) == 1);
  filch_future_destroy(future);
}

static filch_status return_priority(void* context) {
  (void)context;
  return 10 + priority_now();
}

static void test_priorities_reach_the_core(void) {
  for (int priority = FILCH_PRIORITY_LOW; priority <= FILCH_PRIORITY_HIGH; ++priority) {
    CHECK(filch_with_priority(priority, return_priority, NULL) == 10 + priority);
  }
}

/* ---- Errors */

static filch_status misuse_from_inside(void* group) {
  FAILS(filch_group_wait(group), FILCH_ERROR_MISUSE, "inside its own");
  FAILS(filch_group_destroy(group), FILCH_ERROR_MISUSE, "inside its own");
  FAILS(filch_pool_wait_idle(pool), FILCH_ERROR_MISUSE, "inside");
  FAILS(filch_pool_destroy(pool), FILCH_ERROR_MISUSE, "inside its own");
  return count_end(NULL);
}

static void test_misuse_is_refused(void) {
  filch_group* group = NULL;
  filch_pool* shared = NULL;
  OK(filch_group_create(&group, NULL));
  OK(filch_group_spawn(group, misuse_from_inside, group, NULL));
  OK(filch_group_destroy(group));
  CHECK(count_of(ENDED) == 1);
  OK(filch_default_pool(&shared));
  FAILS(filch_pool_destroy(shared), FILCH_ERROR_MISUSE, "default pool");
  OK(filch_pool_run(shared, count_end, NULL));
}

static void test_bad_arguments_are_refused_by_name(void) {
  filch_pool_options sized = {.struct_size = sizeof sized, .threads = 4097};
  filch_loop_options loop = on_schedule(3);
  filch_reducer reducer = {sizeof reducer, 0, hash_slice, hash_both, NULL};
  filch_pool* made = pool;
  filch_future* future = NULL;
  int total = 0;

  REFUSED(filch_pool_create(&made, &sized), "4096");
  CHECK(made == NULL);
  sized.threads = 1, sized.stack_size = -1;
  REFUSED(filch_pool_create(&made, &sized), "stack size");
  REFUSED(filch_pool_resize(pool, -1), "threads");
  REFUSED(filch_with_priority(2, count_end, NULL), "priority");

  REFUSED(filch_parallel_for(0, 1, mark, NULL, &loop), "schedule");
  loop.schedule = 0, loop.grain = -1;
  REFUSED(filch_parallel_for(0, 1, mark, NULL, &loop), "grain");
  loop.grain = 0, loop.max_threads = -1;
  REFUSED(filch_parallel_for(0, 1, mark, NULL, &loop), "max_threads");
  REFUSED(filch_parallel_for_tiles(-1, 1, 1, 1, mark_tile, NULL, NULL), "negative");
  REFUSED(filch_parallel_for_tiles(1, 1, 0, 1, mark_tile, NULL, NULL), "1 by 1");
  REFUSED(filch_parallel_for_tiles(INT64_MAX, INT64_MAX, 1, 1, mark_tile, NULL, NULL), "large");
  REFUSED(filch_parallel_reduce_slices(0, 1, &total, &reducer, NULL, NULL), "value_size");
  reducer.value_size = SIZE_MAX;
  REFUSED(filch_parallel_reduce_slices(0, 1, &total, &reducer, NULL, NULL), "value_size");
  reducer.value_size = 1, reducer.combine = NULL;
  REFUSED(filch_parallel_reduce_slices(0, 1, &total, &reducer, NULL, NULL), "combine");

  REFUSED(filch_parallel_reduce_slices(0, 1, NULL, &reducer, NULL, NULL), "null");
  REFUSED(filch_parallel_reduce_slices(0, 1, &total, NULL, NULL, NULL), "null");
  REFUSED(filch_parallel_for(0, 1, NULL, NULL, NULL), "null");
  REFUSED(filch_parallel_for_slices(0, 1, NULL, NULL, NULL), "null");
  REFUSED(filch_parallel_for_tiles(1, 1, 1, 1, NULL, NULL, NULL), "null");
  REFUSED(filch_for_each_thread(NULL, NULL), "null");
  REFUSED(filch_join(count_end, NULL, NULL, NULL), "null");
  REFUSED(filch_blocking(NULL, NULL), "null");
  REFUSED(filch_with_priority(0, NULL, NULL), "null");
  REFUSED(filch_pool_create(NULL, NULL), "null");
  REFUSED(filch_default_pool(NULL), "null");
  REFUSED(filch_pool_start(NULL), "null");
  REFUSED(filch_pool_run(NULL, count_end, NULL), "null");
  REFUSED(filch_pool_run(pool, NULL, NULL), "null");
  REFUSED(filch_pool_resize(NULL, 1), "null");
  REFUSED(filch_pool_wait_idle(NULL), "null");
  REFUSED(filch_pool_stats(pool, NULL), "null");
  REFUSED(filch_group_create(NULL, pool), "null");
  REFUSED(filch_group_spawn(NULL, count_end, NULL, count_release), "null");
  REFUSED(filch_group_wait(NULL), "null");
  REFUSED(filch_group_cancel(NULL), "null");
  REFUSED(filch_submit(NULL, pool, count_end, NULL), "null");
  REFUSED(filch_submit(&future, pool, NULL, NULL), "null");
  REFUSED(filch_future_wait(NULL), "null");
  OK(filch_pool_destroy(NULL));
  OK(filch_group_destroy(NULL));
  filch_future_destroy(NULL);
  CHECK(filch_pool_size(NULL) == 0 && !filch_future_ready(NULL));
  CHECK(count_of(ENDED) == 0 && count_of(RELEASED) == 1);
}

static filch_status loop_with_no_body(void* context) {
  return filch_parallel_for(0, 1, NULL, context, NULL);
}

static void test_a_code_that_is_handed_on_keeps_its_cause(void) {
  int code = FILCH_ERROR_INVALID_ARGUMENT;
  REFUSED(filch_pool_run(pool, loop_with_no_body, NULL), "the body is null");
  REFUSED(filch_blocking(loop_with_no_body, NULL), "the body is null");
  REFUSED(filch_with_priority(0, loop_with_no_body, NULL), "the body is null");
  REFUSED(filch_pool_run(pool, return_code, &code), "an argument is invalid");
}

/* Programs that are already compiled rely on every number here. */
static void test_codes_and_fields_keep_their_places(void) {
  const int codes[] = {FILCH_OK,
                       FILCH_ERROR_CANCELLED,
                       FILCH_ERROR_INVALID_ARGUMENT,
                       FILCH_ERROR_UNSUPPORTED,
                       FILCH_ERROR_OUT_OF_MEMORY,
                       FILCH_ERROR_NO_THREAD,
                       FILCH_ERROR_MISUSE,
                       FILCH_ERROR_LIMIT,
                       FILCH_ERROR_EXCEPTION};
  for (int i = 0; i < 9; ++i) CHECK(codes[i] == -i);
  CHECK(FILCH_PRIORITY_LOW == -1 && FILCH_PRIORITY_NORMAL == 0 && FILCH_PRIORITY_HIGH == 1);
  CHECK(FILCH_SCHEDULE_ADAPTIVE == 0 && FILCH_SCHEDULE_FIXED == 1 && FILCH_SCHEDULE_DYNAMIC == 2);
  CHECK(sizeof(filch_fork) == 64 && sizeof(filch_tile) == 32);
#if SIZE_MAX == UINT64_MAX
#define AT(type, field, word) CHECK(offsetof(type, field) == (word) * sizeof(uint64_t))
  AT(filch_pool_options, name, 1);
  AT(filch_pool_options, threads, 2);
  AT(filch_pool_options, stack_size, 3);
  AT(filch_pool_options, on_start, 4);
  AT(filch_pool_options, on_stop, 5);
  AT(filch_pool_options, hook_context, 6);
  AT(filch_pool_options, bounded, 7);
  AT(filch_stats, tasks, 1);
  AT(filch_stats, steals, 2);
  AT(filch_stats, parks, 3);
  AT(filch_loop_options, name, 1);
  AT(filch_loop_options, schedule, 2);
  AT(filch_loop_options, grain, 3);
  AT(filch_loop_options, max_threads, 4);
  AT(filch_reducer, value_size, 1);
  AT(filch_reducer, slice, 2);
  AT(filch_reducer, combine, 3);
  AT(filch_reducer, destroy, 4);
  AT(filch_folder, make, 1);
  AT(filch_folder, add, 2);
  AT(filch_folder, merge, 3);
  AT(filch_folder, destroy, 4);
  AT(filch_tile, x1, 1);
  AT(filch_tile, y0, 2);
  AT(filch_tile, y1, 3);
#endif
}

/* As a program built with the first header passes them, however the structs have grown since. */
static void test_structs_of_their_first_size_are_accepted(void) {
#if SIZE_MAX == UINT64_MAX
  size_t size = 1;
  unsigned char total = 0;
  const filch_pool_options options = {.struct_size = 56};
  const filch_loop_options loop = {.struct_size = 40};
  const filch_reducer reducer = {
      .struct_size = 40, .value_size = size, .slice = hash_slice, .combine = hash_both};
  filch_stats stats = {.struct_size = 32};
  filch_pool* made = NULL;
  OK(filch_pool_create(&made, &options));
  OK(filch_pool_stats(made, &stats));
  OK(filch_pool_destroy(made));
  OK(filch_parallel_reduce_slices(0, 1, &total, &reducer, &size, &loop));
  CHECK(total == 3);
#else
  exit(77); /* skipped */
#endif
}

static void test_nothing_is_read_beyond_the_first_pool_options(void) {
  filch_pool_options options = {
      .struct_size = offsetof(filch_pool_options, bounded), .threads = 3, .bounded = 1};
  filch_pool* made = NULL;
  OK(filch_pool_create(&made, &options));
  CHECK(filch_pool_size(made) == 3);
  OK(filch_pool_resize(made, 2)); /* which a bounded pool would refuse */
  OK(filch_pool_destroy(made));
  options.struct_size += 1;
  REFUSED(filch_pool_create(&made, &options), "struct_size");
  options.struct_size -= 2;
  REFUSED(filch_pool_create(&made, &options), "struct_size");
}

static void test_structs_from_a_newer_header_work_until_they_use_it(void) {
  struct {
    filch_loop_options known;
    int64_t added;
  } loop = {{.struct_size = sizeof loop}, 0};
  struct {
    filch_stats known;
    uint64_t added;
  } stats = {{.struct_size = sizeof stats}, 99};
  struct marks marks = {0, 1, {0}};
  OK(filch_parallel_for(0, 1000, mark, &marks, &loop.known));
  loop.added = 1;
  FAILS(filch_parallel_for(0, 1000, mark, &marks, &loop.known), FILCH_ERROR_UNSUPPORTED, "field");
  loop.known.struct_size = 0;
  REFUSED(filch_parallel_for(0, 1000, mark, &marks, &loop.known), "struct_size");
  loop.known.struct_size = SIZE_MAX;
  REFUSED(filch_parallel_for(0, 1000, mark, &marks, &loop.known), "struct_size");
  CHECK(all_seen(&marks, 1));
  OK(filch_pool_stats(pool, &stats.known));
  CHECK(stats.added == 0 && stats.known.struct_size == sizeof stats);
}

static void test_each_code_has_its_own_message(void) {
  for (filch_status a = FILCH_ERROR_EXCEPTION - 1; a <= 1; ++a) {
    for (filch_status b = a + 1; b <= 1; ++b) {
      CHECK(strcmp(filch_status_message(a), filch_status_message(b)) != 0);
    }
  }
}

static void test_an_exception_becomes_a_code(void) {
  filch_group* group = NULL;
  filch_future* future = NULL;
  FAILS(filch_join(count_end, NULL, throw_exception, NULL), FILCH_ERROR_EXCEPTION, "exception");
  CHECK(filch_pool_run(pool, throw_exception, NULL) == FILCH_ERROR_EXCEPTION);
  OK(filch_group_create(&group, NULL));
  OK(filch_group_spawn(group, throw_exception, NULL, NULL));
  CHECK(filch_group_destroy(group) == FILCH_ERROR_EXCEPTION);
  OK(filch_submit(&future, NULL, throw_exception, NULL));
  CHECK(filch_future_wait(future) == FILCH_ERROR_EXCEPTION);
  filch_future_destroy(future);
}

static void test_work_is_done_with_no_threads(void) {
  struct marks marks = {0, 1, {0}};
  filch_future* future = NULL;
  refuse_threads();
  FAILS(filch_pool_start(pool), FILCH_ERROR_NO_THREAD, "refused");
  OK(filch_parallel_for(0, 1000, mark, &marks, NULL));
  OK(filch_submit(&future, NULL, count_end, NULL));
  filch_future_destroy(future);
  CHECK(all_seen(&marks, 1) && count_of(ENDED) == 1);
}

static filch_status use_memory(void* spawns) {
  size_t size = 100;
  unsigned char total[100] = {0};
  const filch_reducer reducer = {sizeof reducer, size, hash_slice, hash_both, NULL};
  filch_group* group = NULL;
  filch_status status = filch_parallel_reduce_slices(0, 4, total, &reducer, &size, NULL);
  if (status == FILCH_OK) status = filch_group_create(&group, NULL);
  if (status != FILCH_OK) return status;
  ++*(long*)spawns;
  status = filch_group_spawn(group, count_end, NULL, count_release);
  OK(filch_group_destroy(group));
  return status;
}

static void test_each_failed_allocation_becomes_a_code(void) {
  filch_status status = FILCH_ERROR_OUT_OF_MEMORY;
  unsigned granted = 0;
  long spawns = 0;
  refuse_threads();
  for (; status == FILCH_ERROR_OUT_OF_MEMORY; ++granted) {
    filch_pool* made = NULL;
    refuse_allocations_after(granted);
    status = filch_pool_create(&made, NULL);
    if (status == FILCH_OK) status = filch_pool_run(made, use_memory, &spawns);
    grant_allocations();
    OK(filch_pool_destroy(made));
  }
  CHECK(status == FILCH_OK && granted > 5);
  CHECK(count_of(ENDED) == 1 && count_of(RELEASED) == spawns);
}

struct test {
  const char* name;
  void (*run)(void);
};

#define TEST(name) {#name, test_##name}
static struct test tests[] = {
    TEST(joins_recurse_and_run_at_once),
    TEST(join_returns_the_leftmost_code),
    TEST(a_failed_branch_stops_the_one_not_started),
    TEST(all_but_the_outermost_join_may_be_split),
    TEST(a_stolen_fork_is_waited_for),
    TEST(loops_cover_their_range_once),
    TEST(one_thread_gets_the_widest_range_whole),
    TEST(a_failed_item_ends_a_vast_loop),
    TEST(each_thread_runs_at_once),
    TEST(reductions_keep_one_order_at_every_size_of_value),
    TEST(reductions_destroy_each_value_whichever_call_fails),
    TEST(folds_keep_order_and_destroy_each_total_whichever_step_fails),
    TEST(a_group_waits_for_what_its_tasks_spawn),
    TEST(a_group_reports_a_stop_once_and_releases_what_it_skips),
    TEST(a_future_outlives_its_pool_and_a_task_its_future),
    TEST(a_pool_takes_its_options),
    TEST(a_bounded_pool_keeps_indices_below_its_size),
    TEST(blocking_lends_the_only_slot),
    TEST(priorities_reach_the_core),
    TEST(misuse_is_refused),
    TEST(bad_arguments_are_refused_by_name),
    TEST(a_code_that_is_handed_on_keeps_its_cause),
    TEST(codes_and_fields_keep_their_places),
    TEST(structs_of_their_first_size_are_accepted),
    TEST(nothing_is_read_beyond_the_first_pool_options),
    TEST(structs_from_a_newer_header_work_until_they_use_it),
    TEST(each_code_has_its_own_message),
    TEST(an_exception_becomes_a_code),
    TEST(work_is_done_with_no_threads),
    TEST(each_failed_allocation_becomes_a_code),
};

static filch_status run_test(void* test) {
  ((struct test*)test)->run();
  return 0;
}

int main(int argc, char** argv) {
  for (size_t i = 0; argc == 2 && i < sizeof tests / sizeof *tests; ++i) {
    if (strcmp(argv[1], tests[i].name) != 0) continue;
    CHECK(filch_current_worker() == -1 && *filch_last_error() == '\0');
    pool = pool_of(4);
    OK(filch_pool_run(pool, run_test, &tests[i]));
    OK(filch_pool_destroy(pool));
    return 0;
  }
  fputs("usage: c_test NAME\n", stderr);
  return 2;
}
