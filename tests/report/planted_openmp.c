/* OpenMP programs with one known fault each, or none. They know nothing of filch. */
#include <omp.h>
#include <stdio.h>
#include <string.h>

#include "burn.h"

static void even(void) {
#pragma omp parallel for
  for (int i = 0; i < 48; ++i) burn(2000);
}

static void dynamic(void) {
#pragma omp parallel for schedule(dynamic)
  for (int i = 0; i < 48; ++i) burn(i < 24 ? 4000 : 500);
}

static void tree(int depth) {
  if (depth == 0) {
    burn(3000);
    return;
  }
#pragma omp task
  tree(depth - 1);
  tree(depth - 1);
#pragma omp taskwait
}

static void tasks(void) {
#pragma omp parallel
#pragma omp single
  tree(5);
}

static void serial(void) {
  burn(60000);
  even();
}

static void single(void) {
#pragma omp parallel
  {
#pragma omp single /* the single */
    burn(60000);
#pragma omp for
    for (int i = 0; i < 48; ++i) burn(2000);
  }
}

static void uneven(void) {
#pragma omp parallel for /* the uneven loop */
  for (int i = 0; i < 48; ++i) burn(i < 24 ? 4000 : 500);
}

static void steps(int count, long heavy, long light) {
#pragma omp parallel
  for (int step = 0; step < count; ++step) {
#pragma omp for
    for (int i = 0; i < 2; ++i) burn(light);
#pragma omp for /* the second of three */
    for (int i = 0; i < 2; ++i) burn(i == 0 ? heavy : light);
#pragma omp for
    for (int i = 0; i < 2; ++i) burn(light);
  }
}

static void barrier(void) { steps(4, 20000, 1000); }
static void long_barrier(void) { steps(3000, 300, 15); }

static void tiny_regions(void) {
  static volatile double values[256];
  for (int step = 0; step < 100000; ++step) {
#pragma omp parallel for /* the tiny region */
    for (int i = 0; i < 256; ++i) values[i] += i;
  }
}

static void tiny_tasks(void) {
  static volatile int last;
#pragma omp parallel
#pragma omp single
  for (int i = 0; i < 200000; ++i) {
#pragma omp task
    last = i;
  }
  printf("%d\n", last >= 0);
}

static void critical(void) {
#pragma omp parallel for
  for (int i = 0; i < 48; ++i) {
#pragma omp critical /* the critical section */
    burn(2000);
  }
}

static void lock(void) {
  omp_lock_t guard;
  omp_init_lock(&guard);
#pragma omp parallel for schedule(dynamic)
  for (int i = 0; i < 48; ++i) {
    omp_set_lock(&guard); /* the lock */
    burn(2000);
    omp_unset_lock(&guard);
  }
}

static void crowd(void) {
#pragma omp parallel num_threads(4 * omp_get_num_procs())
  burn(12000);
}

static void dearer(void) {
#pragma omp parallel for /* the dearer loop */
  for (int i = 0; i < 48; ++i) burn(2000L * omp_get_num_threads());
  even();
}

static void memory_bound(void) {
  enum { size = 40000000 };
  static float x[size], y[size];
  for (int i = 0; i < size; ++i) x[i] = y[i] = 1;
  for (int pass = 0; pass < 30; ++pass) {
#pragma omp parallel for
    for (int i = 0; i < size; ++i) x[i] += 3 * y[i];
  }
  printf("%g\n", (double)x[0]);
}

static void shared_line(void) {
  long total = 0;
#pragma omp parallel for
  for (int i = 0; i < 8000000; ++i) {
#pragma omp atomic
    ++total;
  }
  printf("%ld\n", total);
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } programs[] = {{"even", even},
                  {"dynamic", dynamic},
                  {"tasks", tasks},
                  {"serial", serial},
                  {"single", single},
                  {"uneven", uneven},
                  {"barrier", barrier},
                  {"long-barrier", long_barrier},
                  {"tiny-regions", tiny_regions},
                  {"tiny-tasks", tiny_tasks},
                  {"critical", critical},
                  {"lock", lock},
                  {"crowd", crowd},
                  {"dearer", dearer},
                  {"memory-bound", memory_bound},
                  {"shared-line", shared_line}};
  for (size_t i = 0; i < sizeof programs / sizeof *programs; ++i) {
    if (argc == 2 && strcmp(argv[1], programs[i].name) == 0) {
      programs[i].run();
      return 0;
    }
  }
  fputs("usage: planted_openmp PROGRAM\n", stderr);
  return 2;
}
