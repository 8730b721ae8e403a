#include "run/program.hpp"

#include <link.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <optional>

namespace cli::run {
namespace {

namespace fs = std::filesystem;

using segment = ElfW(Phdr);

template <class T>
std::optional<T> read_at(std::istream& file, std::uint64_t offset) {
  T record{};
  file.seekg(static_cast<std::streamoff>(offset));
  return file.read(reinterpret_cast<char*>(&record), sizeof(T)) ? std::optional(record)
                                                                : std::nullopt;
}

std::vector<std::string> libraries_in(std::istream& file, const segment& dynamic,
                                      const std::vector<segment>& segments) {
  std::vector<std::uint64_t> offsets;
  std::uint64_t strings = 0;
  for (std::uint64_t at = 0; at < dynamic.p_filesz; at += sizeof(ElfW(Dyn))) {
    const auto entry = read_at<ElfW(Dyn)>(file, dynamic.p_offset + at);
    if (!entry || entry->d_tag == DT_NULL) break;
    if (entry->d_tag == DT_NEEDED) offsets.push_back(entry->d_un.d_val);
    if (entry->d_tag == DT_STRTAB) strings = entry->d_un.d_ptr;
  }
  const auto holder = std::ranges::find_if(segments, [&](const segment& each) {
    return each.p_type == PT_LOAD && strings - each.p_vaddr < each.p_filesz;
  });
  std::vector<std::string> names;
  if (holder == segments.end()) return names;
  for (const std::uint64_t offset : offsets) {
    file.seekg(static_cast<std::streamoff>(strings - holder->p_vaddr + holder->p_offset + offset));
    std::getline(file, names.emplace_back(), '\0');
  }
  return names;
}

}  // namespace

bool linkage::needs(const std::string& prefix) const {
  return std::ranges::any_of(libraries,
                             [&](const std::string& each) { return each.starts_with(prefix); });
}

linkage linkage_of(const fs::path& program) {
  std::error_code ignored;
  if (!fs::is_regular_file(program, ignored)) return {};
  std::ifstream file{program, std::ios::binary};
  const auto header = read_at<ElfW(Ehdr)>(file, 0);
  if (!header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) return {};
  linkage found;
  found.is_foreign = header->e_ident[EI_CLASS] != (sizeof(void*) == 8 ? ELFCLASS64 : ELFCLASS32);
  if (found.is_foreign) return found;

  std::vector<segment> segments;
  for (std::uint64_t i = 0; i < header->e_phnum; ++i) {
    const auto next = read_at<segment>(file, header->e_phoff + i * sizeof(segment));
    if (!next) return {};
    segments.push_back(*next);
  }
  found.is_static = std::ranges::find(segments, PT_INTERP, &segment::p_type) == segments.end();
  const auto dynamic = std::ranges::find(segments, PT_DYNAMIC, &segment::p_type);
  if (dynamic != segments.end()) found.libraries = libraries_in(file, *dynamic, segments);
  return found;
}

}  // namespace cli::run
