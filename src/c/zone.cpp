// Zones, for C.
#include "filch/zone.hpp"

#include <cstdint>
#include <memory>
#include <new>
#include <string_view>

#include "c/boundary.hpp"

namespace filch::c {
namespace {

static_assert(sizeof(zone) <= sizeof(filch_zone) && alignof(zone) <= alignof(filch_zone));

void begin_zone(filch_zone* room, std::string_view name, const void* caller) noexcept {
  if (room != nullptr) ::new (room) zone(name, called_from(caller));
}

}  // namespace

extern "C" {

FILCH_C_API void filch_zone_begin(filch_zone* zone, const char* name) {
  begin_zone(zone, name != nullptr ? name : "", FILCH_CALLER());
}

FILCH_C_API void filch_zone_begin_sized(filch_zone* zone, const char* name, size_t length) {
  begin_zone(zone, name != nullptr ? std::string_view(name, length) : "", FILCH_CALLER());
}

FILCH_C_API void filch_zone_end(filch_zone* zone) {
  if (zone != nullptr) std::destroy_at(std::launder(reinterpret_cast<filch::zone*>(zone)));
}

}  // extern "C"
}  // namespace filch::c
