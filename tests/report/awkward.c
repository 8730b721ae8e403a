/* Things that a program may do, and that recording must not change. Each returns 0 if all is well.
 * Built as a plug-in, it uses threads while the loader's lock is held. */
#define _GNU_SOURCE /* NOLINT(*-reserved-identifier) */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void* region(void* size) {
  static int members;
#pragma omp parallel num_threads(size != NULL ? *(int*)size : 1)
#pragma omp atomic
  ++members;
  return NULL;
}

static void* on_a_thread(void* (*body)(void*), void* argument) {
  pthread_t thread;
  void* result = NULL;
  pthread_create(&thread, NULL, body, argument);
  pthread_join(thread, &result);
  return result;
}

static void* read_lock(void* unused) {
  static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
  pthread_rwlock_tryrdlock(&lock);
  pthread_rwlock_unlock(&lock);
  return unused;
}

#if defined(PLUG_IN)

__attribute__((constructor)) static void load(void) {
  int size = 3;
  on_a_thread(read_lock, NULL);
  region(&size);
}

#else

static void* die_holding(void* mutex) { return pthread_mutex_lock(mutex), NULL; }

static int robust_mutex(void) {
  static pthread_mutex_t mutex;
  pthread_mutexattr_t robust;
  pthread_mutexattr_init(&robust);
  pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&mutex, &robust);
  on_a_thread(die_holding, &mutex);
  const int first = pthread_mutex_lock(&mutex);
  pthread_mutex_unlock(&mutex);
  return first != EOWNERDEAD || pthread_mutex_lock(&mutex) != ENOTRECOVERABLE;
}

static int loader_error(void) {
  const void* const absent = dlopen("/absent.so", RTLD_NOW);
  read_lock(NULL);
  return absent != NULL || dlerror() == NULL;
}

/* The child ends when its one thread does. */
static void* fork_here(void* status) {
  const pid_t child = fork();
  if (child == 0) return region(NULL);
  waitpid(child, status, 0);
  return NULL;
}

static int signal_to_a_vfork_child(void) {
  /* NOLINTBEGIN(*vfork,*.Vfork,bugprone-unsafe-functions) */
  const pid_t child = vfork();
  if (child == 0) kill(getpid(), SIGTERM), _exit(1);
  /* NOLINTEND(*vfork,*.Vfork,bugprone-unsafe-functions) */
  int status = 0;
  waitpid(child, &status, 0);
  _exit(!WIFSIGNALED(status));
}

static int many_threads(void) {
  for (int i = 0; i < 1000; ++i) on_a_thread(region, NULL);
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss > 200L * 1024;
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  if (strchr(argv[1], '/') != NULL) return dlopen(argv[1], RTLD_NOW) == NULL;
  region(NULL);
  if (strcmp(argv[1], "robust-mutex") == 0) return robust_mutex();
  if (strcmp(argv[1], "loader-error") == 0) return loader_error();
  if (strcmp(argv[1], "vfork") == 0) return signal_to_a_vfork_child();
  if (strcmp(argv[1], "many-threads") == 0) return many_threads();
  if (strcmp(argv[1], "main-thread-exits") == 0) pthread_exit(NULL);
  int status = 2;
  if (strcmp(argv[1], "fork-on-a-thread") == 0) on_a_thread(fork_here, &status);
  return status != 0;
}

#endif
