#include "machine/address_space.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <system_error>

void sim::address_space::reserve() {
  if (mmap(at(heap), profile + profile_size - heap, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0) != at(heap)) {
    throw std::system_error(errno, std::generic_category(), "cannot reserve the simulated memory");
  }
  // Only for speed. The stacks are too sparse for it.
  madvise(at(heap), stacks - heap, MADV_HUGEPAGE);
  madvise(at(line_states + heap), stacks - heap, MADV_HUGEPAGE);
}
