/* A C program with a serial zone, an uneven loop, two joins and a task. */
#include <filch/filch.h>
#include <stddef.h>

#include "burn.h"

static filch_status row(void* context, int64_t index) {
  (void)context;
  burn(index < 24 ? 4000 : 500);
  return FILCH_OK;
}

static filch_status step(void* context) {
  (void)context;
  burn(200);
  return FILCH_OK;
}

int main(void) {
  filch_zone parsing;
  filch_zone_begin(&parsing, "parse"); /* the zone */
  burn(60000);
  filch_zone_end(&parsing);

  const filch_loop_options options = {sizeof options, NULL, FILCH_SCHEDULE_FIXED, 0, 0};
  filch_future* later = NULL;
  int failed = filch_parallel_for(0, 48, row, NULL, &options); /* the fixed loop */
  failed |= filch_join(step, NULL, step, NULL);                /* the first join */
  failed |= filch_join(step, NULL, step, NULL);                /* the second join */
  failed |= filch_submit(&later, NULL, step, NULL);            /* the task */
  failed |= filch_future_wait(later);
  filch_future_destroy(later);
  return failed != 0;
}
