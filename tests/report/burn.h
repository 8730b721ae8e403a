/* Work by the thread's own clock, so that it is the same on any machine and under any load. */
#ifndef FILCH_TESTS_BURN_H
#define FILCH_TESTS_BURN_H

#include <time.h>

static inline long thread_time(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000000000L + now.tv_nsec;
}

static inline void burn(long microseconds) {
  const long end = thread_time() + microseconds * 1000;
  while (thread_time() < end) {
  }
}

#endif
