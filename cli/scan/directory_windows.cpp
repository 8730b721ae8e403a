// Win32 has no calls relative to a handle, so a directory is its path, in the \\?\ form that may be
// 32,767 characters long. Names are WTF-8: UTF-8 that also carries an unpaired surrogate.
#define WIN32_LEAN_AND_MEAN
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>
// After windows.h, which it needs.
#include <shlwapi.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <string_view>

#include "scan/directory.hpp"

namespace cli::scan {

struct directory::native {
  std::wstring path;  // With no backslash at the end. Empty for the current directory.
  std::unique_ptr<void, decltype(&::FindClose)> search{nullptr, &::FindClose};
  WIN32_FIND_DATAW next{};  // Found, and not yet given out, while `search` is open.
};

namespace {

std::error_code last_error() {
  switch (const DWORD code = ::GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_DELETE_PENDING:
      return std::make_error_code(std::errc::no_such_file_or_directory);
    default:
      return {static_cast<int>(code), std::system_category()};
  }
}

std::wstring widened(std::string_view text) {
  std::wstring wide;
  for (std::size_t at = 0; at < text.size();) {
    const auto lead = static_cast<unsigned char>(text[at++]);
    int length = std::countl_one(lead);
    char32_t c = lead & (0x7fU >> length);
    for (; length > 1 && at < text.size(); --length) {
      c = (c << 6) | (static_cast<unsigned char>(text[at++]) & 0x3fU);
    }
    if (c >= 0x10000) wide += static_cast<wchar_t>(0xd7c0 + (c >> 10));
    wide += static_cast<wchar_t>(c >= 0x10000 ? 0xdc00 + (c & 0x3ff) : c);
  }
  return wide;
}

/// Writes `wide` and a zero, and returns the end.
char* narrow(const wchar_t* wide, char* out) {
  for (; *wide != L'\0'; ++wide) {
    char32_t c = *wide;
    if ((c & 0xfc00) == 0xd800 && (wide[1] & 0xfc00) == 0xdc00) {
      c = ((c - 0xd7c0) << 10) | (*++wide & 0x3ffU);
    }
    int more = c < 0x80 ? 0 : c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
    *out++ = static_cast<char>(more == 0 ? c : (0xff80U >> more) | (c >> (6 * more)));
    while (more-- > 0) *out++ = static_cast<char>(0x80 | ((c >> (6 * more)) & 0x3f));
  }
  *out++ = '\0';
  return out;
}

std::wstring absolute(const std::wstring& typed) {
  std::wstring path(::GetFullPathNameW(typed.c_str(), 0, nullptr, nullptr), L'\0');
  path.resize(
      ::GetFullPathNameW(typed.c_str(), static_cast<DWORD>(path.size()), path.data(), nullptr));
  while (path.ends_with(L'\\')) path.pop_back();
  if (path.empty() || path.starts_with(LR"(\\?\)")) return path;
  return path.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + path.substr(1) : LR"(\\?\)" + path;
}

std::wstring path_of(const std::wstring& base, std::string_view name) {
  if (base.empty()) return absolute(widened(name));
  if (name == ".") return base;
  if (name == "..") return base.ends_with(L':') ? base : base.substr(0, base.rfind(L'\\'));
  return base + L'\\' + widened(name);
}

// Junctions are links too. Other reparse points, such as files in a cloud, are what they stand for.
kind kind_of(DWORD attributes, DWORD tag) {
  if ((attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 && IsReparseTagNameSurrogate(tag)) {
    return kind::symlink;
  }
  return (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? kind::directory : kind::file;
}

status status_of(std::wstring path, std::error_code& error) {
  if (path.ends_with(L':')) path += L'\\';  // the drive's top directory, not its device
  void* const file = ::CreateFileW(
      path.c_str(), FILE_READ_ATTRIBUTES, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
      nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT, nullptr);
  if (file == INVALID_HANDLE_VALUE) {
    error = last_error();
    return {};
  }
  const std::unique_ptr<void, decltype(&::CloseHandle)> closer{file, &::CloseHandle};
  BY_HANDLE_FILE_INFORMATION found{};
  FILE_STANDARD_INFO size{};
  FILE_ATTRIBUTE_TAG_INFO reparse{};
  if (!::GetFileInformationByHandle(file, &found) ||
      !::GetFileInformationByHandleEx(file, FileStandardInfo, &size, sizeof size) ||
      ((found.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 &&
       !::GetFileInformationByHandleEx(file, FileAttributeTagInfo, &reparse, sizeof reparse))) {
    error = last_error();
    return {};
  }
  const kind type = kind_of(found.dwFileAttributes, reparse.ReparseTag);
  return {type,
          type != kind::directory && found.nNumberOfLinks > 1,
          {found.dwVolumeSerialNumber,
           (std::uint64_t{found.nFileIndexHigh} << 32) | found.nFileIndexLow},
          {static_cast<std::uint64_t>(size.EndOfFile.QuadPart),
           static_cast<std::uint64_t>(size.AllocationSize.QuadPart)}};
}

}  // namespace

directory::directory(std::unique_ptr<native> state) : native_{std::move(state)} {}

directory::~directory() = default;

directory::handle directory::current() {
  return std::make_shared<directory>(std::make_unique<native>());
}

directory::handle directory::open(const char* name, std::error_code& error) const {
  auto opened = std::make_unique<native>();
  opened->path = path_of(native_->path, name);
  const kind type = status_of(opened->path, error).type;
  if (type == kind::directory) return std::make_shared<directory>(std::move(opened));
  if (type != kind::unknown) error = std::make_error_code(std::errc::not_a_directory);
  return nullptr;
}

status directory::stat(const char* name, std::error_code& error) const {
  return status_of(path_of(native_->path, name), error);
}

status directory::stat(std::error_code& error) const { return status_of(native_->path, error); }

bool directory::read(batch& into, back_end /*how*/, std::error_code& error) {
  into.entries.clear();
  WIN32_FIND_DATAW& next = native_->next;
  if (!native_->search) {
    void* const search =
        ::FindFirstFileExW((native_->path + L"\\*").c_str(), FindExInfoBasic, &next,
                           FindExSearchNameMatch, nullptr, FIND_FIRST_EX_LARGE_FETCH);
    if (search == INVALID_HANDLE_VALUE) {
      error = last_error();
      return false;
    }
    native_->search.reset(search);
  }
  for (std::size_t used = 0; batch::capacity - used >= batch::reserve;) {
    if (const std::wstring_view name = next.cFileName; name != L"." && name != L"..") {
      char* const start = &into.bytes[used];
      into.entries.push_back({start, 0, kind_of(next.dwFileAttributes, next.dwReserved0)});
      const auto length = static_cast<std::size_t>(narrow(next.cFileName, start) - start);
      used += std::max(length, sizeof(batch::entry));
    }
    if (!::FindNextFileW(native_->search.get(), &next)) {
      if (::GetLastError() != ERROR_NO_MORE_FILES) error = last_error();
      native_->search.reset();
      return false;
    }
  }
  return true;
}

std::size_t reserve_handles(std::size_t wanted) { return wanted; }

std::uint64_t times_slept() { return 0; }

bool glob_matches(const char* pattern, const char* text) {
  return ::PathMatchSpecW(widened(text).c_str(), widened(pattern).c_str()) != FALSE;
}

}  // namespace cli::scan
