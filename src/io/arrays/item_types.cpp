#include "io/arrays/item_types.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "mpi/agreement.hpp"

namespace foxgrid::detail {
namespace {

constexpr std::array<std::string_view, 10> type_names{"i8",  "u8",  "i16", "u16", "i32",
                                                      "u32", "i64", "u64", "f32", "f64"};

}  // namespace

std::string name_of(ItemType type) { return std::string(type_names[static_cast<int>(type)]); }

std::optional<ItemType> item_type_named(std::string_view name) {
  const auto* found = std::find(type_names.begin(), type_names.end(), name);
  if (found == type_names.end()) return std::nullopt;
  return static_cast<ItemType>(found - type_names.begin());
}

ItemType chosen_type(std::string_view name) {
  if (const std::optional<ItemType> type = item_type_named(name)) return *type;
  throw refusal("there is no type '{}'; the choices are i8 to i64, u8 to u64, f32 and f64", name);
}

char* put_real(char* to, double value) {
  char* end = fmt::format_to(to, FMT_COMPILE("{}"), value);
  const bool looks_whole = std::all_of(to, end, [](char c) { return c <= '9' && c != '.'; });
  return looks_whole ? std::copy_n(".0", 2, end) : end;
}

std::string as_lines(ItemType type, std::span<const std::byte> items) {
  std::string text;
  visit_type(type, [&]<class T>(T item) {
    std::array<char, longest_number> line{};
    for (std::size_t at = 0; at < items.size(); at += sizeof item) {
      std::memcpy(&item, &items[at], sizeof item);
      char* end = nullptr;
      if constexpr (std::is_integral_v<T>) {
        end = fmt::format_to(line.data(), FMT_COMPILE("{}"), +item);
      } else {
        end = put_real(line.data(), item);  // a float as the double that it equals
      }
      *end++ = '\n';
      text.append(line.data(), end - line.data());
    }
  });
  return text;
}

}  // namespace foxgrid::detail
