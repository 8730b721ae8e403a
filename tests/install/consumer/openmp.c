// Succeeds only on filch's OpenMP runtime, which takes the default size of a team from the pool.
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char** argv) {
  if (argc == 1) {
    setenv("FILCH_THREADS", "37", 1);
    unsetenv("OMP_NUM_THREADS");
    return execl(argv[0], argv[0], "again", (char*)NULL);
  }
  int members = 0;
#pragma omp parallel reduction(+ : members)
  ++members;
  return members == 37 ? EXIT_SUCCESS : EXIT_FAILURE;
}
