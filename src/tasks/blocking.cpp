#include "filch/blocking.hpp"

#include "filch/detail/trace.hpp"
#include "scheduler/interface.hpp"

namespace filch::detail {

void run_blocking(function_ref<> body) {
  const trace::blocked traced(&body);
  worker* const me = context::current();
  if (me == nullptr) return body();
  const lent_slots lent(lent_slots::reason::block);
  const context afresh(pool_of(*me));  // a join in the body is an outermost one, and takes a slot
  body();
}

}  // namespace filch::detail
