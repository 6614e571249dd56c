// Matrices and arrays that are made in place. Each rank makes its own part, from global indices
// alone.
#include <algorithm>

#include "io/arrays/array_source.hpp"
#include "io/arrays/item_types.hpp"
#include "io/generators/mesh_matrices.hpp"
#include "io/matrices/source.hpp"
#include "io/stream/tokens.hpp"

namespace foxgrid::detail {
namespace {

class Generator final : public Source {
 public:
  using RowMaker = std::function<void(std::int64_t row, Csr<double>& to)>;
  using EntryMaker = std::function<double(std::int64_t row, std::int64_t col)>;

  Generator(Runtime& runtime, std::int64_t n, std::int64_t longest_row, RowMaker add_row)
      : runtime_(runtime),
        shape_{n, n, true},
        longest_row_(longest_row),
        add_row_(std::move(add_row)) {}

  Generator(Runtime& runtime, std::int64_t rows, std::int64_t cols, EntryMaker entry)
      : runtime_(runtime), shape_{rows, cols, false}, longest_row_(cols), entry_(std::move(entry)) {
    add_row_ = [this](std::int64_t row, Csr<double>& to) {
      for (std::int64_t col = 0; col < shape_.cols; ++col) to.add(col, entry_(row, col));
    };
  }

  [[nodiscard]] Shape shape() const override { return shape_; }
  [[nodiscard]] std::string format() const override { return "generator"; }

  std::unique_ptr<Source> companion(Input::Part part) override {
    return part == Input::Part::coordinates ? std::move(coordinates) : nullptr;
  }

  std::unique_ptr<Source> coordinates;

  Csr<double> read_rows(const RowPartition& rows) override {
    const Range own = rows.of(runtime_.comm().rank());
    // The rows, their copy with local columns, and the device's layout.
    constexpr double bytes_per_entry = 24;
    runtime_.require_memory(
        bytes_per_entry * static_cast<double>(own.size()) * static_cast<double>(longest_row_),
        fmt::format("a sparse matrix with {} rows", shape_.rows));
    Csr<double> csr;
    agree(runtime_.comm(), [&] {
      csr.starts.reserve(own.size() + 1);
      csr.columns.reserve(own.size() * longest_row_);
      csr.values.reserve(own.size() * longest_row_);
      for (std::int64_t row = own.first; row < own.last; ++row) {
        add_row_(row, csr);
        csr.end_row();
      }
    });
    return csr;
  }

  void read_block(const BlockCyclic& layout, const ColumnSink& sink) override {
    agree(runtime_.comm(), [&] {
      if (layout.cols.count() == 0) return;
      std::vector<double> column(layout.rows.count());
      for (std::int64_t j = 0; j < layout.cols.count() && !column.empty(); ++j) {
        make_column(layout.rows, layout.cols.global(j), column);
        sink(j, column);
      }
    });
  }

 private:
  void make_column(const Axis& rows, std::int64_t col, std::vector<double>& column) const {
    if (entry_) {
      for (std::int64_t i = 0; i < std::ssize(column); ++i) column[i] = entry_(rows.global(i), col);
      return;
    }
    // The sparse ones are symmetric, so a row serves as the column.
    Csr<double> row;
    add_row_(col, row);
    std::fill(column.begin(), column.end(), 0);
    for (std::size_t e = 0; e < row.columns.size(); ++e) {
      if (rows.owner(row.columns[e]) == rows.own)
        column[rows.local(row.columns[e])] = row.values[e];
    }
  }

  Runtime& runtime_;
  Shape shape_;
  std::int64_t longest_row_;
  RowMaker add_row_;
  EntryMaker entry_;
};

// The words of "gen:KIND:SIZES[:OPTION]".
class Recipe {
 public:
  explicit Recipe(const std::string& name) : name_(name), parts_(split_at(name, ':')) {}

  [[nodiscard]] std::string_view kind() const { return parts_[1]; }

  // `count` sizes joined by x, or one for all. `usage` is the form to show if they are wrong.
  Extent sizes(std::size_t count, std::int64_t least, std::string_view usage) {
    usage_ = usage;
    const std::size_t most_parts = usage.ends_with(']') ? 4 : 3;
    if (parts_.size() < 3 || parts_.size() > most_parts) refuse();
    const std::vector<std::string_view> words = split_at(parts_[2], 'x');
    if (words.size() != 1 && words.size() != count) refuse();
    Extent sizes{1, 1, 1};
    double volume = 1;
    for (std::size_t d = 0; d < count; ++d) {
      sizes[d] = to_integer(words[d % words.size()]).value_or(-1);
      if (sizes[d] < least) refuse();
      volume *= static_cast<double>(sizes[d]) + 1;
    }
    if (volume > 0x1p56) throw refusal("{} is too large", name_);
    return sizes;
  }

  [[nodiscard]] std::string_view option(std::string_view fallback) const {
    return parts_.size() > 3 ? parts_[3] : fallback;
  }

  [[noreturn]] void refuse() const {
    throw refusal("{} is not a generator; write it as gen:{}:{}", name_, kind(), usage_);
  }

 private:
  std::string_view name_;
  std::vector<std::string_view> parts_;
  std::string_view usage_;
};

// Uniform in [-1, 1).
Generator::EntryMaker random_entries(const Recipe& recipe) {
  const std::optional<std::int64_t> seed = to_integer(recipe.option("0"));
  if (!seed) recipe.refuse();
  return [key = scramble(*seed)](std::int64_t row, std::int64_t col) {
    return static_cast<double>(hash_pair(hash_pair(key, col), row) >> 11U) * 0x1p-52 - 1;
  };
}

Extent random_sizes(Recipe& recipe) { return recipe.sizes(2, 0, "MxN[:SEED]"); }

ArrayShape iota_shape(Recipe& recipe) {
  const Extent n = recipe.sizes(1, 0, "N[:i8|i16|i32|i64|u8|u16|u32|u64|f32|f64]");
  const std::optional<ItemType> type = item_type_named(recipe.option("i64"));
  if (!type) recipe.refuse();
  return {*type, n[0]};
}

// 1, 2, 3, ... as the type holds them, so a narrow integer wraps around.
template <class Item>
Item count_as(std::int64_t index) {
  return static_cast<Item>(index + 1);
}

Generator::EntryMaker counting_entries(ItemType type) {
  using Entry = double (*)(std::int64_t, std::int64_t);
  return visit_type(type, []<class Item>(Item) -> Entry {
    return [](std::int64_t row, std::int64_t) { return static_cast<double>(count_as<Item>(row)); };
  });
}

class ArrayGenerator final : public ArraySource {
 public:
  using Filler = std::function<void(Range items, std::byte* to)>;

  ArrayGenerator(int rank, ArrayShape shape, Filler fill)
      : rank_(rank), shape_(shape), fill_(std::move(fill)) {}

  [[nodiscard]] ArrayShape shape() const override { return shape_; }
  void read(const Batch& batch, std::byte* to) override { fill_(batch.of(rank_), to); }

 private:
  int rank_;
  ArrayShape shape_;
  Filler fill_;
};

template <class Item>
void fill_counting(Range items, std::byte* to) {
  auto* next = reinterpret_cast<Item*>(to);
  for (std::int64_t i = items.first; i < items.last; ++i) *next++ = count_as<Item>(i);
}

}  // namespace

std::unique_ptr<Source> open_generator(Runtime& runtime, const std::string& name) {
  Recipe recipe(name);
  if (recipe.kind() == "poisson2d" || recipe.kind() == "poisson3d") {
    const int dimensions = recipe.kind() == "poisson2d" ? 2 : 3;
    const Extent n = recipe.sizes(dimensions, 1, dimensions == 2 ? "N or NXxNY" : "N or NXxNYxNZ");
    return std::make_unique<Generator>(
        runtime, n[0] * n[1] * n[2], 2 * dimensions + 1,
        [=](std::int64_t row, Csr<double>& to) { add_poisson_row(n, dimensions, row, to); });
  }
  if (recipe.kind() == "elasticity3d") {
    const Extent n = recipe.sizes(3, 1, "NXxNYxNZ");
    const std::int64_t nodes = n[0] * (n[1] + 1) * (n[2] + 1);
    auto beam = std::make_unique<Generator>(
        runtime, 3 * nodes, 81,
        [=](std::int64_t row, Csr<double>& to) { add_elasticity_row(n, row, to); });
    beam->coordinates =
        std::make_unique<Generator>(runtime, nodes, 3, [=](std::int64_t node, std::int64_t axis) {
          return static_cast<double>(beam_node_place(n, node)[axis]);
        });
    return beam;
  }
  if (recipe.kind() == "random") {
    const Extent n = random_sizes(recipe);
    return std::make_unique<Generator>(runtime, n[0], n[1], random_entries(recipe));
  }
  if (recipe.kind() == "iota") {
    const ArrayShape shape = iota_shape(recipe);
    return std::make_unique<Generator>(runtime, shape.count, 1, counting_entries(shape.type));
  }
  throw refusal(
      "{} is not a generator; there are poisson2d, poisson3d, elasticity3d, random and iota", name);
}

std::unique_ptr<ArraySource> open_array_generator(const Communicator& comm,
                                                  const std::string& name) {
  Recipe recipe(name);
  if (recipe.kind() == "iota") {
    const ArrayShape shape = iota_shape(recipe);
    const auto fill = visit_type(shape.type, []<class Item>(Item) { return &fill_counting<Item>; });
    return std::make_unique<ArrayGenerator>(comm.rank(), shape, fill);
  }
  const Extent n = recipe.kind() == "random" ? random_sizes(recipe) : Extent{};
  if (n[0] != 1 && n[1] != 1) {
    throw refusal("{} does not make a vector; use gen:iota:N[:TYPE] or gen:random:Nx1[:SEED]",
                  name);
  }
  const auto fill = [entry = random_entries(recipe), is_row = n[0] == 1](Range items,
                                                                         std::byte* to) {
    auto* next = reinterpret_cast<double*>(to);
    for (auto i = items.first; i < items.last; ++i) *next++ = is_row ? entry(0, i) : entry(i, 0);
  };
  return std::make_unique<ArrayGenerator>(comm.rank(), ArrayShape{ItemType::f64, n[0] * n[1]},
                                          fill);
}

}  // namespace foxgrid::detail
