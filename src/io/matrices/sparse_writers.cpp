#include <fmt/compile.h>
#include <zlib.h>

#include <array>
#include <numeric>
#include <variant>

#include "io/arrays/array_source.hpp"
#include "io/arrays/item_types.hpp"
#include "io/formats/headers.hpp"
#include "io/formats/numpy/zip_records.hpp"
#include "io/matrices/writers.hpp"

namespace foxgrid::detail {
namespace {

// One of a sparse format's arrays. Rank 0 has its first numbers, rank 1 the next.
struct NumberList {
  std::string name;
  Encoding encoding;
  std::variant<std::span<const std::int64_t>, std::span<const double>> own;
  RowPartition partition;

  [[nodiscard]] std::int64_t bytes() const { return partition.total() * encoding.bytes(); }
};

class SparseWriter {
 public:
  SparseWriter(const Communicator& comm, const SparseRows& matrix, const Target& target,
               std::int64_t window)
      : comm_(comm),
        a_(matrix),
        target_(target),
        window_(window),
        entries_(RowPartition::gather(comm, matrix.own.starts.back())) {}

  // The ranks take the windows of a round in turn, so that all of them make text at once.
  void market() const {
    JointText file(comm_, target_.file.path,
                   fmt::format("%%MatrixMarket matrix coordinate real general\n{} {} {}\n", a_.rows,
                               a_.cols, entries_.total()));
    const std::int64_t step = window_ * comm_.size();
    for (std::int64_t first = 0; first < entries_.total(); first += step) {
      const Batch batch{{first, std::min(first + step, entries_.total())}, window_};
      const std::vector<std::int64_t> rows = batch_of(comm_, entries_, a_.entry_rows, batch);
      const std::vector<std::int64_t> cols = batch_of(comm_, entries_, a_.own.columns, batch);
      const std::vector<double> values = batch_of(comm_, entries_, a_.own.values, batch);
      std::string text;
      agree(comm_, [&] {
        std::array<char, 3 * longest_number> line{};
        for (std::size_t e = 0; e < values.size(); ++e) {
          const char* end = fmt::format_to(line.data(), FMT_COMPILE("{} {} {}\n"), rows[e] + 1,
                                           cols[e] + 1, values[e]);
          text.append(line.data(), end - line.data());
        }
      });
      file.append(std::move(text));
    }
    file.commit();
  }

  void petsc() const {
    const PetscHeader header = PetscHeader::of_matrix(a_.rows, a_.cols, entries_.total());
    std::vector<std::int64_t> lengths;
    agree(comm_, [&] { lengths.resize(a_.own.starts.size()); });
    std::adjacent_difference(a_.own.starts.begin(), a_.own.starts.end(), lengths.begin());
    lengths.erase(lengths.begin());
    const std::array lists{list("", header.integers, lengths),
                           list("", header.integers, a_.own.columns),
                           list("", PetscHeader::reals, a_.own.values)};
    std::int64_t offset = std::ssize(header.bytes);
    JointFile file(comm_, target_.file.path, header.bytes,
                   offset + lists[0].bytes() + lists[1].bytes() + lists[2].bytes());
    for (const NumberList& numbers : lists) {
      write(file, numbers, offset);
      offset += numbers.bytes();
    }
    file.commit();
  }

  void hdf5(const Attributes& attributes) {
    const std::array<NumberList, 3> lists = scipy_lists();
    Hdf5Sparse group{a_.is_coo ? "coo_matrix" : "csr_matrix", {a_.rows, a_.cols}, {}};
    for (std::size_t i = 0; i < lists.size(); ++i) {
      group.lists[i] = {lists[i].name, lists[i].encoding.type, lists[i].partition.total()};
    }
    std::array<std::int64_t, 3> offsets{};
    JointFile file(comm_, target_.file.path, [&](StagedFile& staged) {
      offsets = lay_out_hdf5(staged, target_.file, group, attributes);
    });
    comm_.broadcast(offsets, 0);
    for (std::size_t i = 0; i < lists.size(); ++i) write(file, lists[i], offsets[i]);
    file.commit();
  }

  void npz() {
    const std::array<NumberList, 3> lists = scipy_lists();
    std::vector<ZipMember> members;
    std::vector<std::string> starts;  // of each member's content
    std::int64_t end = 0;
    const auto add = [&](const std::string& name, const std::string& start, std::int64_t rest) {
      members.push_back({name + ".npy", end, std::ssize(start) + rest, crc_after(0, start)});
      starts.push_back(start);
      end += std::ssize(zip_header(members.back())) + members.back().size;
    };
    std::vector<std::int64_t> offsets;
    for (const NumberList& numbers : lists) {
      add(numbers.name,
          numpy_header(numpy_descr(numbers.encoding.type), {numbers.partition.total()}),
          numbers.bytes());
      offsets.push_back(end - numbers.bytes());
    }
    const Encoding sizes{ItemType::i64};
    add("format", numpy_header("|S3", {}) + (a_.is_coo ? "coo" : "csr"), 0);
    add("shape", numpy_header(numpy_descr(sizes.type), {2}) + sizes(std::array{a_.rows, a_.cols}),
        0);

    JointFile file(comm_, target_.file.path, "", end + std::ssize(zip_directory(members, end)));
    for (std::size_t i = 0; i < lists.size(); ++i) {
      std::uint32_t own = 0;
      write(file, lists[i], offsets[i],
            [&](std::string_view bytes) { own = crc_after(own, bytes); });
      members[i].crc = joined_crc(members[i].crc, own, lists[i]);
    }
    agree(comm_, [&] {
      if (comm_.rank() != 0) return;
      for (std::size_t i = 0; i < members.size(); ++i) {
        file.write(zip_header(members[i]) + starts[i], members[i].offset);
      }
      file.write(zip_directory(members, end), end);
    });
    file.commit();
  }

 private:
  template <class Number>
  [[nodiscard]] NumberList list(const char* name, Encoding encoding,
                                const std::vector<Number>& own) const {
    return {name, encoding, std::span(own), RowPartition::gather(comm_, std::ssize(own))};
  }

  // With SciPy's names and types.
  std::array<NumberList, 3> scipy_lists() {
    const Encoding indices{index_type_for(std::max({a_.rows, a_.cols, entries_.total()}))};
    const NumberList data = list("data", {a_.type}, a_.own.values);
    if (a_.is_coo) {
      return {list("row", indices, a_.entry_rows), list("col", indices, a_.own.columns), data};
    }
    agree(comm_, [&] {
      // A rank's first start is the last of the rank before it.
      row_starts_.assign(a_.own.starts.begin() + (comm_.rank() > 0 ? 1 : 0), a_.own.starts.end());
      for (std::int64_t& start : row_starts_) start += entries_.of(comm_.rank()).first;
    });
    return {list("indices", indices, a_.own.columns), list("indptr", indices, row_starts_), data};
  }

  // `watch` sees this rank's bytes, in order.
  void write(const JointFile& file, const NumberList& numbers, std::int64_t offset,
             const std::function<void(std::string_view)>& watch = {}) const {
    const Range own = numbers.partition.of(comm_.rank());
    agree(comm_, [&] {
      for (std::int64_t first = 0; first < own.size(); first += window_) {
        const std::int64_t count = std::min(window_, own.size() - first);
        const std::string bytes = std::visit(
            [&](auto all) { return numbers.encoding(all.subspan(first, count)); }, numbers.own);
        file.write(bytes, offset + (own.first + first) * numbers.encoding.bytes());
        if (watch) watch(bytes);
      }
    });
  }

  // Of what `before` covers and then the list, from the CRC of each rank's part.
  [[nodiscard]] std::uint32_t joined_crc(std::uint32_t before, std::uint32_t own,
                                         const NumberList& numbers) const {
    const std::vector<std::uint32_t> parts = comm_.allgather(own);
    uLong crc = before;
    for (int rank = 0; rank < comm_.size(); ++rank) {
      crc = crc32_combine(crc, parts[rank],
                          numbers.partition.of(rank).size() * numbers.encoding.bytes());
    }
    return static_cast<std::uint32_t>(crc);
  }

  const Communicator& comm_;
  const SparseRows& a_;
  const Target& target_;
  std::int64_t window_;
  RowPartition entries_;
  std::vector<std::int64_t> row_starts_;  // global
};

}  // namespace

void write_sparse(const Communicator& comm, const SparseRows& matrix, const Target& target,
                  const Attributes& attributes, std::int64_t window) {
  SparseWriter writer(comm, matrix, target, window);
  if (target.is(OutputFormat::hdf5)) return writer.hdf5(attributes);
  if (target.is(OutputFormat::npz)) return writer.npz();
  assert(target.is(matrix.is_coo ? OutputFormat::market : OutputFormat::petsc));
  return matrix.is_coo ? writer.market() : writer.petsc();
}

}  // namespace foxgrid::detail
