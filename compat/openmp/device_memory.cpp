// The routines for devices and their memory. The host is the only device.
#include <cerrno>
#include <cstring>

#include "fortran.hpp"
#include "tasks.hpp"

namespace filch::openmp {
namespace {

// One side of a copy between arrays of several dimensions.
struct window {
  [[nodiscard]] window row(std::size_t index, std::size_t stride) const noexcept {
    return {start + (offsets[0] + index) * stride, offsets + 1, extents + 1};
  }
  [[nodiscard]] std::size_t stride(std::size_t element, int dimensions) const noexcept {
    for (int i = 1; i < dimensions; ++i) element *= extents[i];
    return element;
  }

  char* start;
  const std::size_t* offsets;
  const std::size_t* extents;
};

void copy_box(window to, window from, std::size_t element, int dimensions,
              const std::size_t* volume) noexcept {
  if (dimensions == 1) {
    std::memmove(to.row(0, element).start, from.row(0, element).start, volume[0] * element);
    return;
  }
  for (std::size_t i = 0; i < volume[0]; ++i) {
    copy_box(to.row(i, to.stride(element, dimensions)),
             from.row(i, from.stride(element, dimensions)), element, dimensions - 1, volume + 1);
  }
}

// An asynchronous routine may do its work at once, when its dependences allow.
void wait_for_objects(int count, void** objects) {
  if (count <= 0) return;
  std::vector<std::uintptr_t> clauses{0, static_cast<std::uintptr_t>(count), 0, 0, 0};
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    clauses.push_back(reinterpret_cast<std::uintptr_t>(objects + 2 * i));
  }
  wait_for_dependences(self(), reinterpret_cast<void**>(clauses.data()));
}

}  // namespace

FILCH_ROUTINE(int, omp_get_num_devices) { return 0; }
FILCH_ROUTINE(int, omp_get_device_num) { return 0; }
FILCH_ROUTINE(int, omp_get_initial_device) { return 0; }
FILCH_ROUTINE(int, omp_is_initial_device) { return 1; }

FILCH_ENTRY void* omp_target_alloc(std::size_t size, int device) noexcept {
  return is_host(device) ? std::malloc(size) : nullptr;
}
FILCH_ENTRY void omp_target_free(void* block, int device) noexcept {
  if (is_host(device)) std::free(block);
}

FILCH_ENTRY int omp_target_is_present(const void* address, int device) noexcept {
  return address == nullptr || is_host(device) ? 1 : 0;
}
FILCH_ENTRY int omp_target_is_accessible(const void*, std::size_t, int device) noexcept {
  return is_host(device) ? 1 : 0;
}
FILCH_ENTRY void* omp_get_mapped_ptr(void* address, int device) noexcept {
  return is_host(device) ? address : nullptr;
}
FILCH_ENTRY int omp_target_associate_ptr() noexcept { return EINVAL; }
FILCH_ENTRY int omp_target_disassociate_ptr() noexcept { return EINVAL; }

FILCH_ENTRY int omp_target_memcpy(char* to, const char* from, std::size_t size,
                                  std::size_t to_offset, std::size_t from_offset, int to_device,
                                  int from_device) noexcept {
  if (!is_host(to_device) || !is_host(from_device)) return EINVAL;
  if (size != 0) std::memmove(to + to_offset, from + from_offset, size);
  return 0;
}

// With two nulls it asks how many dimensions are supported.
FILCH_ENTRY int omp_target_memcpy_rect(char* to, char* from, std::size_t element, int dimensions,
                                       const std::size_t* volume, const std::size_t* to_offsets,
                                       const std::size_t* from_offsets,
                                       const std::size_t* to_extents,
                                       const std::size_t* from_extents, int to_device,
                                       int from_device) noexcept {
  if (to == nullptr && from == nullptr) return INT_MAX;
  if (!is_host(to_device) || !is_host(from_device) || dimensions < 1) return EINVAL;
  copy_box({to, to_offsets, to_extents}, {from, from_offsets, from_extents}, element, dimensions,
           volume);
  return 0;
}

FILCH_ENTRY void* omp_target_memset(void* block, int value, std::size_t size, int device) noexcept {
  return is_host(device) ? std::memset(block, value, size) : nullptr;
}

FILCH_ENTRY int omp_target_memcpy_async(char* to, const char* from, std::size_t size,
                                        std::size_t to_offset, std::size_t from_offset,
                                        int to_device, int from_device, int count,
                                        void** objects) noexcept {
  wait_for_objects(count, objects);
  return omp_target_memcpy(to, from, size, to_offset, from_offset, to_device, from_device);
}

FILCH_ENTRY int omp_target_memcpy_rect_async(char* to, char* from, std::size_t element,
                                             int dimensions, const std::size_t* volume,
                                             const std::size_t* to_offsets,
                                             const std::size_t* from_offsets,
                                             const std::size_t* to_extents,
                                             const std::size_t* from_extents, int to_device,
                                             int from_device, int count, void** objects) noexcept {
  wait_for_objects(count, objects);
  return omp_target_memcpy_rect(to, from, element, dimensions, volume, to_offsets, from_offsets,
                                to_extents, from_extents, to_device, from_device);
}

FILCH_ENTRY void* omp_target_memset_async(void* block, int value, std::size_t size, int device,
                                          int count, void** objects) noexcept {
  wait_for_objects(count, objects);
  return omp_target_memset(block, value, size, device);
}

}  // namespace filch::openmp
