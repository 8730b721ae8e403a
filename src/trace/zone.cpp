#include "filch/zone.hpp"

#include "filch/detail/trace_calls.hpp"
#include "trace/tracy.hpp"

namespace filch {

zone::zone(std::string_view name, detail::source_line where) noexcept
    : in_tracy_(detail::trace::to_tracy::begin_zone(
          name, detail::trace::is_address(where) ? detail::source_line{} : where)) {
  using namespace detail::trace;
  if (!is_on()) return;
  const label text{kind::zone, name, where};
  note(step::begin_zone, this, &text);
}

zone::~zone() {
  using namespace detail::trace;
  note_if_on(step::end_zone, this);
  to_tracy::end_zone(in_tracy_);
}

}  // namespace filch
