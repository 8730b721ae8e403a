// A loop with its types erased, and values as bytes.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "filch/detail/function_ref.hpp"
#include "filch/loop_options.hpp"
#include "filch/mpi/communicator.hpp"

namespace filch::mpi::detail {

// Values reach compiled code as borrowed bytes, since a user's flags can change a vector's layout.
using byte_view = std::span<const std::byte>;
using receiver = filch::detail::function_ref<byte_view>;

template <class T>
concept plain = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>;

template <class T>
inline constexpr bool is_sequence = false;
template <plain T>
inline constexpr bool is_sequence<std::vector<T>> = !std::is_same_v<T, bool>;
template <plain T>
inline constexpr bool is_sequence<std::basic_string<T>> = true;

// Equal for two types if the bytes of one can be unpacked as the other.
template <class T>
constexpr std::uint64_t shape_of() noexcept {
  if constexpr (is_sequence<T>) {
    return ~std::uint64_t{sizeof(typename T::value_type)};
  } else {
    return sizeof(T);
  }
}

template <class T>
byte_view bytes_of(const T& value) noexcept {
  if constexpr (is_sequence<T>) {
    const auto* const first = reinterpret_cast<const std::byte*>(value.data());
    return {first, first + value.size() * sizeof(typename T::value_type)};
  } else {
    const auto* const first = reinterpret_cast<const std::byte*>(std::addressof(value));
    return {first, first + sizeof(T)};
  }
}

template <class T>
T unpack(byte_view packed) {
  if constexpr (is_sequence<T>) {
    using item = typename T::value_type;
    // An item need not have a default constructor.
    T value(packed.size() / sizeof(item),
            std::bit_cast<item>(std::array<std::byte, sizeof(item)>{}));
    if (!value.empty()) {
      std::memcpy(static_cast<void*>(value.data()), packed.data(), value.size() * sizeof(item));
    }
    return value;
  } else {
    std::array<std::byte, sizeof(T)> image;
    std::memcpy(image.data(), packed.data(), sizeof(T));
    return std::bit_cast<T>(image);
  }
}

struct loop {
  template <integer Begin, integer End>
  loop(Begin begin, End end, loop_options given)
      : first(static_cast<std::uint64_t>(+begin)), options(std::move(given)) {
    if (std::cmp_greater_equal(+begin, +end)) return;
    items = static_cast<std::uint64_t>(+end) - first;
    bounds_fit = std::cmp_equal(+static_cast<std::common_type_t<Begin, End>>(+begin), +begin);
  }

  /// Runs this rank's part. The result of a reduction is the same on every rank.
  void run(communicator& ranks, receiver result = [](byte_view) {}) const;

  [[nodiscard]] std::uint64_t grain() const noexcept {
    return options.grain.value() != 0 ? options.grain.value() : default_grain;
  }

  std::uint64_t first;  // modulo 2^64, as are the bounds of a chunk
  std::uint64_t items = 0;
  bool bounds_fit = true;
  loop_options options;
  std::uint64_t default_grain = 1;
  std::function<void(std::uint64_t begin, std::uint64_t end, const filch::loop_options&, receiver)>
      chunk;

  // For a reduction.
  std::uint64_t value_shape = 0;
  byte_view initial;
  std::function<void(byte_view left, byte_view right, receiver)> combine;
};

}  // namespace filch::mpi::detail
