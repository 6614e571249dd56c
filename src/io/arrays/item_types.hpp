// The names of item types, and items as text.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "kernels/primitives/builtins.hpp"

namespace foxgrid::detail {

// Such as "u8". Its first letter is also NumPy's for the kind.
std::string name_of(ItemType type);
std::optional<ItemType> item_type_named(std::string_view name);
// Refuses any other name. All ranks must ask together.
ItemType chosen_type(std::string_view name);

template <class T>
inline constexpr ItemType real_type = std::is_same_v<T, float> ? ItemType::f32 : ItemType::f64;

// Bytes of text, with a separator.
inline constexpr std::size_t longest_number = 32;

// Writes the fewest digits that read back exactly, with a point or an exponent, so that no reader
// takes it for an index or a size. Returns their end.
char* put_real(char* to, double value);

// One item a line, in the fewest digits that read back exactly.
std::string as_lines(ItemType type, std::span<const std::byte> items);

}  // namespace foxgrid::detail
