#if defined(__linux__)

#include "platform/modules.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#if defined(FILCH_SHARES_STATE)
// The sizes of the name and of the value, a type, the name, and the distance to this copy.
asm(R"(
  .pushsection .note.filch, "a", %note
  .balign 4
  .long 6, 4, 1
  .asciz "filch"
  .balign 4
  .long filch_this_copy - .
  .popsection
)");
#endif

namespace filch::detail::platform {
namespace {

// Calls `visit(module)` in the order of loading, until it returns true. It holds the loader's lock.
template <class Visit>
void for_each_module(Visit visit) {
  const auto call = [](dl_phdr_info* module, std::size_t, void* visitor) {
    return (*static_cast<Visit*>(visitor))(*module) ? 1 : 0;
  };
  dl_iterate_phdr(call, &visit);
}

auto segments_of(const dl_phdr_info& module) noexcept {
  return std::span(module.dlpi_phdr, module.dlpi_phnum);
}

const copy* copy_in_notes(const dl_phdr_info& module, const ElfW(Phdr) & segment) noexcept {
  constexpr std::string_view own_name{"filch\0", 6};
  const std::size_t step = segment.p_align == 8 ? 8 : 4;
  const auto padded = [step](std::size_t size) { return (size + step - 1) / step * step; };
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers
  const auto* const notes = reinterpret_cast<const char*>(module.dlpi_addr + segment.p_vaddr);
  for (std::size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment.p_memsz;) {
    ElfW(Nhdr) note;
    std::memcpy(&note, notes + at, sizeof(note));
    const std::size_t value = padded(at + sizeof(note) + note.n_namesz);
    if (note.n_type == 1 &&
        own_name == std::string_view(notes + at + sizeof(note), note.n_namesz)) {
      std::int32_t distance = 0;
      std::memcpy(&distance, notes + value, sizeof(distance));
      return reinterpret_cast<const copy*>(notes + value + distance);
    }
    at = padded(value + note.n_descsz);
  }
  return nullptr;
}

// The error is cleared so that no user sees it.
void* open_if_loaded(const char* file) noexcept {
  void* const held = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
  if (held == nullptr) dlerror();
  return held;
}

template <class Function>
Function* function_in(void* module, const char* name) noexcept {
  void* const found = dlsym(module, name);
  if (found == nullptr) dlerror();
  return reinterpret_cast<Function*>(found);
}

// Python's wheels bring their own, under names such as libgomp-a34b3233.so.1.
std::vector<std::string> files_of_libgomp() {
  std::vector<std::string> files;
  for_each_module([&](const dl_phdr_info& module) {
    const std::string_view path = module.dlpi_name;
    const std::string_view name = path.substr(path.rfind('/') + 1);
    if (name.starts_with("libgomp") && !name.starts_with("libgomp-filch")) files.emplace_back(path);
    return false;
  });
  return files;
}

}  // namespace

const copy* find_copy(bool (*accepts)(const copy&) noexcept) noexcept {
  const copy* found = nullptr;
  for_each_module([&](const dl_phdr_info& module) {
    for (const auto& segment : segments_of(module)) {
      const copy* const each = segment.p_type == PT_NOTE ? copy_in_notes(module, segment) : nullptr;
      if (each != nullptr && accepts(*each)) found = each;
    }
    return found != nullptr;
  });
  return found;
}

// `dladdr` would give the program's name, and `dlopen` would search the disk for that.
void* hold_module(const void* address) noexcept {
  const char* file = "";
  for_each_module([&](const dl_phdr_info& module) {
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - module.dlpi_addr;
    for (const auto& segment : segments_of(module)) {
      if (segment.p_type != PT_LOAD || offset - segment.p_vaddr >= segment.p_memsz) continue;
      file = module.dlpi_name;
      return true;
    }
    return false;
  });
  return *file != '\0' ? open_if_loaded(file) : nullptr;
}

void release_module(void* held) noexcept {
  if (held != nullptr) dlclose(held);
}

std::size_t thread_local_bytes() noexcept {
  std::size_t bytes = 0;
  for_each_module([&](const dl_phdr_info& module) {
    for (const auto& segment : segments_of(module)) {
      if (segment.p_type == PT_TLS) bytes += segment.p_memsz + segment.p_align;
    }
    return false;
  });
  return bytes;
}

std::vector<std::size_t> libgomp_places() {
  std::vector<std::size_t> cpus;
  for (const std::string& file : files_of_libgomp()) {
    const std::unique_ptr<void, void (*)(void*)> module(open_if_loaded(file.c_str()),
                                                        &release_module);
    if (!module) continue;
    auto* const places = function_in<int()>(module.get(), "omp_get_num_places");
    auto* const size_of = function_in<int(int)>(module.get(), "omp_get_place_num_procs");
    auto* const read = function_in<void(int, int*)>(module.get(), "omp_get_place_proc_ids");
    if (places == nullptr || size_of == nullptr || read == nullptr) continue;
    for (int place = 0; place < places(); ++place) {
      std::vector<int> ids(static_cast<std::size_t>(size_of(place)));
      read(place, ids.data());
      for (const int id : ids) cpus.push_back(static_cast<std::size_t>(id));
    }
  }
  return cpus;
}

}  // namespace filch::detail::platform

#endif
