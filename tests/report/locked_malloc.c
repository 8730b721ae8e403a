/* An OpenMP program whose allocator takes pthread mutexes, one inside another. */
#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>

/* NOLINTBEGIN(*-reserved-identifier,readability-inconsistent-declaration-parameter-name) */
void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void __libc_free(void* block);

static pthread_mutex_t heap = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t bins[64];

static void enter(size_t size) {
  pthread_mutex_lock(&heap); /* the heap */
  pthread_mutex_lock(&bins[size % 64]);
}

static void* leave(size_t size, void* block) {
  pthread_mutex_unlock(&bins[size % 64]);
  pthread_mutex_unlock(&heap);
  return block;
}

void* malloc(size_t size) { return enter(size), leave(size, __libc_malloc(size)); }
void* calloc(size_t count, size_t size) {
  return enter(size), leave(size, __libc_calloc(count, size));
}
void free(void* block) { enter(0), __libc_free(block), leave(0, NULL); }
/* NOLINTEND(*-reserved-identifier,readability-inconsistent-declaration-parameter-name) */

int main(void) {
  for (int round = 0; round < 200; ++round) {
#pragma omp parallel for schedule(dynamic)
    for (size_t size = 1; size <= 200; ++size) {
      void* volatile block = malloc(size);
      free(block);
    }
  }
  return 0;
}
