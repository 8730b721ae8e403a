#include "filch/blocking.hpp"

#include "core/seat.hpp"
#include "filch/detail/trace.hpp"

namespace filch::detail {

void run_blocking(function_ref<> body) {
  const trace::blocked traced(&body);
  worker* const me = seat::current();
  if (me == nullptr) return body();
  const lent_places lent;
  const seat afresh(me->pool);  // a join in the body is an outermost one, and takes a place
  body();
}

}  // namespace filch::detail
