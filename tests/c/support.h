/* What the tests need and C99 lacks. */
#ifndef FILCH_TESTS_C_SUPPORT_H
#define FILCH_TESTS_C_SUPPORT_H

#ifdef __cplusplus
extern "C" {
#endif

/* A few atomic counters, which start at 0. */
enum { STARTED, ENDED, RELEASED, LIVE, GATE, COUNTERS };
long count_add(int counter, long amount); /* returns the new value */
long count_of(int counter);
void count_await(int counter, long at_least);

int throw_exception(void* context);
int priority_now(void); /* from -1 to 1 */

/* Where these cannot be had, they end the test as skipped. */
void refuse_threads(void);
void refuse_allocations_after(unsigned granted);
void grant_allocations(void);

#ifdef __cplusplus
}
#endif

#endif
