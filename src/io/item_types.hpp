// The names of item types, and items as text.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "kernels/builtins.hpp"

namespace foxgrid::detail {

// Such as "u8". Its first letter is also NumPy's for the kind.
std::string name_of(ItemType type);
std::optional<ItemType> item_type_named(std::string_view name);
// Refuses any other name. All ranks must ask together.
ItemType chosen_type(std::string_view name);

// One item a line, in the fewest digits that read back exactly.
std::string as_lines(ItemType type, std::span<const std::byte> items);

}  // namespace foxgrid::detail
