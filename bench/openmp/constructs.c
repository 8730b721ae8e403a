// Times one OpenMP construct. It prints a result that any runtime must give, and on standard error
// the seconds for each use.
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static long regions(long count) {
  for (long i = 0; i < count; ++i) {
#pragma omp parallel
    __asm__ volatile("");
  }
  return count;
}

static long barriers(long count) {
#pragma omp parallel
  for (long i = 0; i < count; ++i) {
#pragma omp barrier
  }
  return count;
}

static long chunks(long count) {
  long total = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : total)
  for (long i = 0; i < count; ++i) total += i;
  return total;
}

// Loops too short for any runtime to hand out several chunks at once.
static long chunks_of_short_loops(long count) {
  long total = 0;
#pragma omp parallel reduction(+ : total)
  for (long loop = 0; loop < count / 100; ++loop) {
#pragma omp for schedule(dynamic)
    for (long i = 0; i < 100; ++i) total += i;
  }
  return total;
}

static long halves(long leaves) {
  if (leaves == 1) return 1;
  long left = 0;
#pragma omp task shared(left)
  left = halves(leaves / 2);
  const long right = halves(leaves - leaves / 2);
#pragma omp taskwait
  return left + right;
}

static long tasks(long count) {
  long total = 0;
#pragma omp parallel
#pragma omp single
  total = halves(count + 1);
  return total;
}

// About 10 us of work, every 2 ms.
static long periodic(long count) {
  unsigned long total = 0;
  for (long period = 0; period < count; ++period) {
    usleep(2000);
#pragma omp parallel for reduction(+ : total)
    for (unsigned long i = 0; i < 100; ++i) {
      unsigned long value = i;
      for (int step = 0; step < 64; ++step) value = (value ^ value >> 7) * 0x9e3779b9;
      total += value;
    }
  }
  return (long)(total >> 1);
}

static double seconds_on(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    long (*run)(long);
    long count;
    clockid_t clock;
  } all[] = {{"region", regions, 20000, CLOCK_MONOTONIC},
             {"barrier", barriers, 40000, CLOCK_MONOTONIC},
             {"chunk", chunks, 2000000, CLOCK_MONOTONIC},
             {"short-loop-chunk", chunks_of_short_loops, 1000000, CLOCK_MONOTONIC},
             {"task", tasks, 1000000, CLOCK_MONOTONIC},
             {"periodic-cpu", periodic, 250, CLOCK_PROCESS_CPUTIME_ID}};
  for (size_t i = 0; argc == 2 && i < sizeof all / sizeof *all; ++i) {
    if (strcmp(argv[1], all[i].name) != 0) continue;
    // Long enough for the kernel to spread the threads over the cores.
    for (const double end = omp_get_wtime() + 0.1; omp_get_wtime() < end;) {
      all[i].run(all[i].count / 100);
    }
    const double start = seconds_on(all[i].clock);
    printf("%ld\n", all[i].run(all[i].count));
    fprintf(stderr, "seconds: %g\n", (seconds_on(all[i].clock) - start) / (double)all[i].count);
    return 0;
  }
  fputs("expected the name of a construct\n", stderr);
  return 2;
}
