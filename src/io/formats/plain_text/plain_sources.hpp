// The matrices that the numbers of a plain text can stand for.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/formats/plain_text/number_text.hpp"
#include "io/matrices/entry_source.hpp"

namespace foxgrid::detail {

// A dense matrix, row after row from a position.
struct NumberBlock {
  std::int64_t first = 0;
  std::int64_t rows = 0;
  std::int64_t cols = 0;

  [[nodiscard]] std::int64_t end() const { return first + rows * cols; }
};

struct PlainLayout {
  enum class Kind { dense, triplets, csr };

  Kind kind = Kind::dense;
  std::string format;
  NumberBlock matrix;         // of a sparse one, its size and where its data start
  std::int64_t base = 0;      // the first index
  bool is_companion = false;  // its numbers are kept, since they may be both B and b
  std::optional<NumberBlock> rhs = {};
  std::optional<NumberBlock> second = {};
  std::vector<std::string> notes = {};
};

// Collective.
std::unique_ptr<Source> open_layout(Runtime& runtime, std::shared_ptr<NumberText> text,
                                    PlainLayout layout, const InputOptions& options);

// Collective. For a text with three numbers on each line. Empty if that is better taken as a table.
// Refuses one that could be either, unless the options decide.
std::optional<PlainLayout> as_triplets(const Communicator& comm, NumberText& text,
                                       const InputOptions& options,
                                       std::vector<std::string>& notes);

}  // namespace foxgrid::detail
