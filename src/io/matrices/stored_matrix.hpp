// A matrix as a file keeps it: up to three arrays, any part of which a rank can read by itself.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "io/arrays/array_source.hpp"
#include "io/matrices/entry_source.hpp"

namespace foxgrid::detail {

// No side of a matrix and no count is larger, so sums of a few thousand of them cannot overflow.
inline constexpr std::int64_t largest_stored_count = std::int64_t{1} << 46;

// An array whose count has been checked against the file.
struct Numbers {
  std::int64_t count = 0;
  std::function<std::vector<double>(Range)> reals = {};
  std::function<std::vector<std::int64_t>(Range)> integers = {};  // null if they are reals
  std::function<std::string(std::int64_t)> place = {};            // of an item, such as "line 7"
};

// fetch(items, to) gets them in this machine's byte order. Places are of the form "label[7]".
Numbers typed_numbers(const std::string& label, ArrayShape shape,
                      const std::function<void(Range, std::span<std::byte>)>& fetch);
// Items that lie side by side from `offset` on.
Numbers numbers_in_file(const std::string& label, ArrayShape shape,
                        std::shared_ptr<const RangeFile> file, std::int64_t offset, bool swapped);

// The major lines are the rows, or else the columns, and the minor ones cross them.
struct StoredMatrix {
  enum class Kind {
    dense,        // values, one major line after another
    pointers,     // `majors` has the start of each line's entries, and then their end
    lengths,      // `majors` has the number of entries in each line
    coordinates,  // `majors` has the line of each entry
  };

  std::string name = {};  // for messages
  Kind kind = Kind::dense;
  bool by_rows = true;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  int base = 0;  // the first index and pointer
  Symmetry symmetry = Symmetry::general;
  Numbers majors = {};
  Numbers minors = {};
  Numbers values = {};  // with no `reals`, all are 1
  std::string note = {};
};

// A dense matrix that still needs its values. A vector is a column.
StoredMatrix dense_of(const std::string& name, const std::vector<std::int64_t>& dimensions,
                      bool by_rows);
// Throws unless the arrays have the types and lengths that the kind and the shape ask for.
void check_arrays(const StoredMatrix& matrix);
// Forgets the room for more entries that MATLAB keeps after the last column.
void drop_spare_room(StoredMatrix& matrix);

// Not collective. A matrix is opened, and its faults are reported, only when it is wanted.
using MatrixOpener = std::function<StoredMatrix()>;

struct Contents {
  MatrixOpener matrix = {};
  std::map<Input::Part, MatrixOpener> parts = {};
  std::string note = {};
  // Where they are in a file that has names.
  std::string matrix_path = {};
  std::map<Input::Part, std::string> part_paths = {};
};

}  // namespace foxgrid::detail
