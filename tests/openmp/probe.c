// An OpenMP program that knows nothing of filch. Each argument names something to do and print.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <dlfcn.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

extern int acc_get_num_devices(int kind);

static int members(void) {
  int count = 0;
#pragma omp parallel reduction(+ : count)
  {
#pragma omp barrier
    count += omp_get_thread_num() < omp_get_num_threads();
  }
  return count;
}

static int cpus_of_this_thread(void) {
  cpu_set_t cpus;
  sched_getaffinity(0, sizeof cpus, &cpus);
  return CPU_COUNT(&cpus);
}

static void team(void) { printf("%d\n", members()); }
static void cpus(void) { printf("%d\n", cpus_of_this_thread()); }
static void places(void) { printf("%d\n", omp_get_num_places()); }
static void openacc(void) { printf("%d\n", acc_get_num_devices(0)); }

static void members_cpus(void) {
  int most = 0, least = CPU_SETSIZE;
#pragma omp parallel reduction(max : most) reduction(min : least)
  most = least = cpus_of_this_thread();
  printf("%d-%d\n", least, most);
}

static void schedule(void) {
  omp_sched_t kind;
  int chunk = 0;
  omp_get_schedule(&kind, &chunk);
  printf("%u,%d\n", kind & 0xfU, chunk);
}

// The child goes on with the remaining arguments, and then the parent does.
static void fork_and_wait(void) {
  fflush(stdout);
  int status = 0;
  if (fork() != 0 && (wait(&status) < 0 || status != 0)) exit(3);
}

static void fork_in_region(void) {
#pragma omp parallel num_threads(1)
  fork_and_wait();
}

// How often any other thread stopped running or was stopped, during a sleep of the whole team.
static void switches_when_idle(void) {
  long counts[2];
  for (int i = 0; i < 2; ++i) {
    usleep(300000);
    struct rusage all, own;
    getrusage(RUSAGE_THREAD, &own);
    getrusage(RUSAGE_SELF, &all);
    counts[i] = all.ru_nvcsw + all.ru_nivcsw - own.ru_nvcsw - own.ru_nivcsw;
  }
  printf("%ld\n", counts[1] - counts[0]);
}

// Leaves room for a few stacks only.
static void limit_memory(void) {
  const struct rlimit limit = {1UL << 30, 1UL << 30};
  setrlimit(RLIMIT_AS, &limit);
}

__attribute__((noinline)) static void fill_large_frame(void) {
  volatile char frame[40 << 20];
  for (size_t i = sizeof frame; i != 0; i -= 4096) frame[i - 1] = 1;
}

static void large_frames(void) {
#pragma omp parallel
  if (omp_get_thread_num() != 0) fill_large_frame();
  puts("fits");
}

static void priorities(void) {
#pragma omp parallel num_threads(1)
  for (int i = 0; i < 4; ++i) {
#pragma omp task priority(i * 3 % 4)
    printf("%d", i * 3 % 4);
  }
  puts("");
}

// Member 1 runs a task of member 0's group, whose child then lies under one of its own. Its next
// task waits for member 0's lock.
static void buried_task(void) {
  _Atomic int stage = 0, ran = 0;
#pragma omp parallel num_threads(2)
  {
    if (omp_get_thread_num() == 0) {
#pragma omp critical
#pragma omp taskgroup
      {
#pragma omp task priority(2)
#pragma omp task
        ++ran;
        for (stage = 1; stage != 2;) sched_yield();
      }
    } else {
      while (stage != 1) sched_yield();
#pragma omp task
      ++ran;
#pragma omp task priority(1)
      {
        stage = 2;
#pragma omp critical
        ++ran;
      }
    }
#pragma omp barrier
  }
  printf("%d\n", ran);
}

static void cancel(void) {
  int ran = 0;
#pragma omp parallel reduction(+ : ran)
  {
#pragma omp cancel parallel if (omp_get_thread_num() == 1)
#pragma omp barrier
    ++ran;
  }
  printf("%d\n", ran);
}

static void exit_in_region(void) {
#pragma omp parallel
  {
    if (omp_get_thread_num() == 1) exit(7);
#pragma omp barrier
  }
}

// One member has most of the work.
static void uneven(void) {
#pragma omp parallel for schedule(static)
  for (int i = 0; i < 8; ++i) {
    const double end = omp_get_wtime() + (i < 4 ? 0.1 : 0.001);
    while (omp_get_wtime() < end) {
    }
  }
}

static void runtime(void) {
  Dl_info found;
  dladdr(dlsym(RTLD_DEFAULT, "omp_get_num_threads"), &found);
  puts(basename(found.dli_fname));
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } steps[] = {{"team", team},
               {"cpus", cpus},
               {"places", places},
               {"members-cpus", members_cpus},
               {"schedule", schedule},
               {"openacc", openacc},
               {"fork", fork_and_wait},
               {"idle", switches_when_idle},
               {"limit", limit_memory},
               {"frames", large_frames},
               {"cancel", cancel},
               {"priorities", priorities},
               {"exit", exit_in_region},
               {"uneven", uneven},
               {"runtime", runtime},
               {"buried", buried_task},
               {"fork-inside", fork_in_region}};
  for (int i = 1; i < argc; ++i) {
    for (size_t each = 0; each < sizeof steps / sizeof *steps; ++each) {
      if (strcmp(argv[i], steps[each].name) == 0) steps[each].run();
    }
  }
  return 0;
}
