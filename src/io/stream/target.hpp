// Where a result goes, and in what format.
#pragma once

#include <optional>
#include <string>

#include "io/formats/hdf5/hdf5_writer.hpp"

namespace foxgrid::detail {

// `table` has blanks between its values.
enum class OutputFormat { table, csv, market, npy, npz, petsc, hdf5 };

struct Target {
  OutputFormat format = OutputFormat::table;
  Hdf5Target file;  // other formats use only its path

  [[nodiscard]] bool is(OutputFormat other) const { return format == other; }
  [[nodiscard]] bool is_text() const { return format <= OutputFormat::market; }
};

// By the name's extension. "-" has the format `standard_output`. All ranks must ask together.
Target target_named(const std::string& name, OutputFormat standard_output);

// For one rank. Throws unless the file could be written.
void check_writable(const Target& target);

}  // namespace foxgrid::detail
