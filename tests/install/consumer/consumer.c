#include <filch/filch.h>

static int mark(void* marks, int64_t index) {
  ((int*)marks)[index] = 1;
  return 0;
}

int main(void) {
  int marks[100] = {0};
  return filch_parallel_for(0, 100, mark, marks, NULL) == FILCH_OK && marks[99] == 1 ? 0 : 1;
}
