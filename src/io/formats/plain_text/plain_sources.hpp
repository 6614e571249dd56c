// The matrices that the numbers of a text can stand for.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/formats/plain_text/number_text.hpp"
#include "io/matrices/entry_source.hpp"

namespace foxgrid::detail {

// A matrix whose numbers lie side by side from a position on.
struct NumberBlock {
  enum class Kind {
    by_rows,
    by_columns,
    triplets,
    diagonal,  // square blocks of `side` rows, each row by row
    csr,
  };

  std::int64_t first = 0;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  Kind kind = Kind::by_rows;
  std::int64_t entries = 0;  // of triplets or a diagonal
  std::int64_t base = 0;     // the first index
  Symmetry symmetry = Symmetry::general;
  bool skips_lower = false;  // the triplets below the diagonal only repeat those above it
  std::int64_t side = 1;

  [[nodiscard]] bool is_sparse() const { return kind >= Kind::triplets; }
  // Not for CSR.
  [[nodiscard]] std::int64_t end() const {
    return first + (kind == Kind::triplets ? 3 * entries : is_sparse() ? entries : rows * cols);
  }
};

// Collective. A matrix is checked, and its faults are reported, only when it is wanted.
using BlockOpener = std::function<NumberBlock()>;

struct PlainLayout {
  std::string format;
  NumberBlock matrix;
  std::optional<NumberBlock> diagonal = {};  // of the matrix, if that is stored apart
  std::map<Input::Part, BlockOpener> companions = {};
  bool is_companion = false;  // its numbers are kept, since they may be both B and b
  std::vector<std::string> notes = {};

  void add(Input::Part part, const NumberBlock& block) {
    companions[part] = [block] { return block; };
  }
};

// Collective.
std::unique_ptr<Source> open_layout(Runtime& runtime, std::shared_ptr<ParsedNumbers> text,
                                    PlainLayout layout, const InputOptions& options);

// Collective. For a text with three numbers on each line. Empty if that is better taken as a table.
// Refuses one that could be either, unless the options decide.
std::optional<PlainLayout> as_triplets(const Communicator& comm, NumberText& text,
                                       const InputOptions& options,
                                       std::vector<std::string>& notes);

}  // namespace foxgrid::detail
