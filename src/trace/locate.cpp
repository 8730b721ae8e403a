#include "trace/locate.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

namespace filch::detail::trace {
namespace {

using namespace std::string_view_literals;

constexpr std::array library_names{"filch::"sv,     "filch_"sv,    "std::"sv,    "__pstl::"sv,
                                   "__gnu_cxx::"sv, "__gthread"sv, "pthread_"sv, "syscall"sv,
                                   "GOMP_"sv,       "omp_"sv,      "rayon::"sv,  "rayon_core::"sv,
                                   "core::"sv,      "alloc::"sv,   "__rust"sv,   "parking_lot"sv,
                                   "lock_api::"sv,  "_start"sv,    "__libc_"sv,  "start_thread"sv};
constexpr std::array library_folders{"/include/c++/"sv, "/c++/1"sv,        "/include/filch"sv,
                                     "/rustc/"sv,       "/rustlib/src/"sv, "/rayon-1."sv,
                                     "/rayon-core"sv,   "/parking_lot"sv,  "/lock_api-"sv};
constexpr std::array own_folders{"src/"sv, "compat/"sv};

bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

void replace_all(std::string& text, std::string_view old, std::string_view fresh) {
  for (std::size_t at = 0; (at = text.find(old, at)) != text.npos; at += fresh.size()) {
    text.replace(at, old.size(), fresh);
  }
}

// Rust's older scheme is C++'s, with escapes and a hash at the end.
std::size_t rust_hash_in(std::string_view name) {
  const std::size_t hash = name.rfind("::h");
  return hash != name.npos && name.find_first_not_of("0123456789abcdef", hash + 3) >= hash + 19 &&
                 name.size() >= hash + 19
             ? hash
             : name.npos;
}

bool is_rust_symbol(std::string_view name) {
  return name.starts_with("_R") || rust_hash_in(name) != name.npos;
}

// Of Rust's newer scheme, the first path: a crate, and the names that follow it.
std::string first_rust_path(std::string_view name) {
  std::size_t at = name.find('C');
  if (at == name.npos) return std::string(name);
  at = name.substr(at).starts_with("Cs") ? name.find('_', at) + 1 : at + 1;
  std::string path;
  for (std::size_t length = 0;; at += length) {
    const char* const end = name.data() + name.size();
    const auto [next, error] = std::from_chars(name.data() + at, end, length);
    if (error != std::errc{} || length == 0 || length > static_cast<std::size_t>(end - next)) break;
    at = static_cast<std::size_t>(next - name.data());
    path.append(path.empty() ? "" : "::").append(name.substr(at, length));
  }
  return path;
}

std::string plain_rust_name(std::string_view symbol) {
  if (symbol.starts_with("_R")) return first_rust_path(symbol);
  std::string name(symbol.substr(0, rust_hash_in(symbol)));
  constexpr std::array<std::pair<std::string_view, std::string_view>, 10> escapes{{{"_$LT$", "<"},
                                                                                   {"$LT$", "<"},
                                                                                   {"$GT$", ">"},
                                                                                   {"$RF$", "&"},
                                                                                   {"$C$", ","},
                                                                                   {"$u20$", " "},
                                                                                   {"..", "::"},
                                                                                   {"_$u7b$", "{"},
                                                                                   {"$u7b$", "{"},
                                                                                   {"$u7d$", "}"}}};
  for (const auto& [escape, plain] : escapes) replace_all(name, escape, plain);
  return name.substr(0, name.find("::{{"));
}

// With no result, template arguments, parameters or lambdas, and no suffix of the compiler's.
std::string plain_name(std::string name) {
  if (is_rust_symbol(name)) return plain_rust_name(name);
  replace_all(name, "(anonymous namespace)::", "");
  std::string plain;
  int depth = 0;
  for (const char next : name) {
    if (depth == 0 && (next == '(' || next == '.' || plain.ends_with("operator"))) break;
    if (depth == 0 && next == ' ') plain.clear();
    depth += next == '<' ? 1 : 0;
    if (depth == 0 && next != ' ') plain += next;
    depth -= next == '>' ? 1 : 0;
  }
  plain.resize(std::min({plain.size(), plain.find("::{"), plain.find("::$"), plain.find("::'")}));
  if (plain.ends_with("operator")) plain.resize(std::min(plain.size(), plain.rfind("::")));
  return plain == "operator" ? "" : plain;
}

bool is_library_name(std::string_view name) {
  const auto starts = [](std::string_view text) {
    return std::ranges::any_of(library_names, [&](auto each) { return text.starts_with(each); });
  };
  if (!name.starts_with('<')) return starts(name);
  // Rust's `<Type as Trait>::method`, where a type with no path is a parameter.
  const std::string_view type = name.substr(1, name.find(" as ") - 1);
  return starts(type) || !contains(type, "::");
}

}  // namespace

const std::vector<platform::symbol>& locator::symbols_at(const void* code) {
  if (const auto found = known_.find(code); found != known_.end()) return found->second;
  return known_[code] = platform::symbols_at(code);
}

bool locator::is_library_file(std::string_view file) {
  if (std::ranges::any_of(library_folders, [&](auto each) { return contains(file, each); })) {
    return true;
  }
  // This file's own name tells where filch was built.
  const auto& own = symbols_at(reinterpret_cast<const void*>(&is_library_name));
  const std::string_view own_file = own.empty() ? ""sv : own.back().file;
  const std::size_t root = own_file.rfind("src/trace/");
  if (root == own_file.npos || !file.starts_with(own_file.substr(0, root))) return false;
  return std::ranges::any_of(own_folders,
                             [&](auto each) { return file.substr(root).starts_with(each); });
}

// GCC gives a barrier's call no line, so it has that of the code before it, which may be inlined
// from another file. The construct's own line is the last one in its function's file.
const void* locator::in_own_file(const void* code) {
  constexpr int farthest = 512;
  const auto& here = symbols_at(code);
  if (here.empty() || here.back().file.empty() || here.back().start == nullptr) return code;
  const auto* const start = static_cast<const char*>(here.back().start);
  const auto& entry = symbols_at(start);
  const auto* at = static_cast<const char*>(code);
  for (int step = 0; !entry.empty() && step < farthest && at >= start; ++step, --at) {
    const auto& there = symbols_at(at);
    if (there.size() == 1 && there.back().file == entry.back().file) return at;
  }
  return code;
}

location locator::find(const void* code, std::span<const void* const> stack, api through) {
  location found;
  if (code != nullptr && symbols_at(code).empty()) {
    found.module = platform::module_and_offset(code);
    return found;
  }
  // Only the crate `filch` calls the C interface from Rust.
  std::string_view crate;
  if (through == api::c && code != nullptr) {
    const std::string_view file = symbols_at(code).front().file;
    if (file.ends_with(".rs")) crate = file.substr(0, file.rfind('/') + 1);
  }
  std::vector<const void*> addresses{code};
  // What lies inside the call at `code` is the recorder's.
  const auto call = code != nullptr ? std::ranges::find(stack, code) : stack.end();
  addresses.insert(addresses.end(), call != stack.end() ? call + 1 : stack.begin(), stack.end());

  bool is_first_call = true;
  for (const void* const address : addresses) {
    if (address == nullptr) continue;
    for (const platform::symbol& each : symbols_at(address)) {
      const std::string name = plain_name(each.function);
      found.is_rust |= is_rust_symbol(each.function) || each.file.ends_with(".rs");
      found.is_standard_algorithm |= name.starts_with("filch::detail::standard::");
      // A C function's name is only a hint, for want of its file.
      const bool trusts_name = each.file.empty() || contains(name, "::");
      if ((trusts_name && is_library_name(name)) || is_library_file(each.file)) continue;
      if (crate.ends_with("rust/src/") && each.file.starts_with(crate)) continue;
      if (found.file.empty() && found.module.empty()) {
        found.file = each.file;
        found.line = each.line;
        if (each.file.empty()) found.module = platform::module_and_offset(address);
      }
      // A lambda has no name, and takes that of a function further out.
      found.function = name;
      if (!name.empty()) return found;
    }
    // The program's lambdas may be inlined in filch's templates, and in nothing else of filch's.
    if (const auto& all = symbols_at(address); is_first_call && !all.empty()) {
      const std::string& holder = all.back().function;
      const bool is_own = plain_name(holder).starts_with("filch::");
      is_first_call = !is_own && is_library_name(plain_name(holder));
      const bool is_template = holder.find('<') < holder.find('(');
      found.is_in_core = is_own && found.file.empty() && !is_template;
    }
  }
  if (code != nullptr && found.file.empty() && found.module.empty()) {
    found.module = platform::module_and_offset(code);
  }
  return found;
}

}  // namespace filch::detail::trace
