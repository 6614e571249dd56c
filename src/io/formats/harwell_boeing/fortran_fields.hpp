// Numbers as Fortran's formatted input reads them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace foxgrid::detail {

// One repeated edit descriptor, such as (16I5) or (1P,3D24.15).
struct FortranFormat {
  int per_line = 1;
  int width = 0;     // with the blanks that X puts in each field
  int indent = 0;    // those that X puts before the first
  int decimals = 0;  // implied, in a field with no point
  int scale = 0;     // of P, for a field with no exponent
  bool integer = false;
};

std::optional<FortranFormat> parse_fortran_format(std::string_view text);

// Cuts a line that has no blanks at its end into `count` fields, with no blanks around them.
// A missing field is empty. Returns false if the line has more than the format allows.
bool cut_fields(std::string_view line, const FortranFormat& format, int count,
                std::vector<std::string_view>& fields);

std::optional<std::int64_t> fortran_integer(std::string_view field);
std::optional<double> fortran_real(std::string_view field, const FortranFormat& format);

}  // namespace foxgrid::detail
