#include "io/arrays/array_source.hpp"

#include <algorithm>
#include <filesystem>

#include "io/arrays/item_types.hpp"
#include "io/formats/binary_readers.hpp"
#include "io/formats/hdf5/hdf5_names.hpp"
#include "io/formats/matrix_market/market_header.hpp"
#include "io/formats/tar/tar_reader.hpp"
#include "io/formats/text_readers.hpp"
#include "io/stream/tokens.hpp"

namespace foxgrid::detail {
namespace {

// All but `matrix` keep the items' type, and need memory for one batch only.
enum class ArrayReader { text, market, npy, hdf5, matrix };

ArrayReader array_reader_for(std::string_view format, std::string_view start,
                             const std::string& name) {
  if (format == "auto") {
    if (is_tar(start)) return ArrayReader::matrix;
    format = has_hdf5_signature(start) ? "hdf5" : binary_format_of(start);
    if ((format.empty() || format == "hb") && has_market_banner(start)) format = "mtx";
    if (format.empty()) format = exported_format_of(start, name);
    if (format.empty()) format = "table";
  }
  if (format == "mtx") {
    const std::vector<std::string> words = lower_case_words(start.substr(0, 256));
    const bool is_array = words.size() > 2 && words[2] == "array";
    return is_array ? ArrayReader::market : ArrayReader::matrix;
  }
  if (format == "table" || format == "csv") return ArrayReader::text;
  return format == "npy"    ? ArrayReader::npy
         : format == "hdf5" ? ArrayReader::hdf5
                            : ArrayReader::matrix;
}

// A dataset, or else a sparse matrix. If it is neither, the dataset's error says more.
std::unique_ptr<ArraySource> open_hdf5_object(Runtime& runtime, const std::string& name,
                                              const Hdf5Target& object) {
  try {
    return open_hdf5_array(runtime.comm(), object.path, object.dataset);
  } catch (const AgreedFailure& as_dataset) {
    std::unique_ptr<Source> source;
    try {
      source = open_source(runtime, name, {});
    } catch (const AgreedFailure&) {
      throw as_dataset;
    }
    if (!source->shape().sparse) throw;
    return open_matrix_array(runtime, *source, name);
  }
}

std::unique_ptr<ArraySource> open_array_file(Runtime& runtime, const std::string& name,
                                             const std::string& format,
                                             std::optional<ItemType> type, SizeLimit limit) {
  const InputOptions options{.format = format, .most_values = limit.most_values};
  const auto read_matrix = [&](const std::unique_ptr<Source>& source) {
    const Shape shape = source->shape();
    agree(runtime.comm(), [&] { limit.check_sides(display_name(name), shape.rows, shape.cols); });
    return open_matrix_array(runtime, *source, display_name(name));
  };
  const Communicator& comm = runtime.comm();
  if (const std::optional<Hdf5Target> object = hdf5_object_named(name)) {
    return open_hdf5_object(runtime, name, *object);
  }
  std::error_code error;
  if (comm.any(comm.rank() == 0 && name != "-" && !std::filesystem::exists(name, error))) {
    // It may name a part, as FILE.mat:x does.
    return read_matrix(open_source(runtime, name, options));
  }
  PeekedFile file{name, nullptr, limit};
  ArrayReader reader = ArrayReader::text;
  agree(comm, [&] {
    if (comm.rank() != 0) return;
    file.stream = std::make_unique<TextStream>(name);
    reader = array_reader_for(format, file.stream->peek(), display_name(name));
    if (reader == ArrayReader::hdf5 && !file.stream->plain_size()) {
      throw bad_input(
          "{}: HDF5 cannot be read from a pipe or through gzip or another compressor; name a plain "
          "file",
          display_name(name));
    }
  });
  comm.broadcast(reader, 0);
  if (reader == ArrayReader::hdf5) return open_hdf5_object(runtime, name, {name, ""});
  if (reader == ArrayReader::npy) return open_npy_array(comm, std::move(file));
  if (reader != ArrayReader::matrix) {
    return open_text_array(comm, std::move(file), reader == ArrayReader::market, type);
  }
  return read_matrix(open_file(runtime, {display_name(name), "", std::move(file.stream)}, options));
}

}  // namespace

std::unique_ptr<ArraySource> open_array(Runtime& runtime, const std::string& name,
                                        const std::string& format, const std::string& type,
                                        SizeLimit limit) {
  const std::string known_format = format == "text" ? "table" : format;
  check_format(known_format);
  std::optional<ItemType> wanted;
  if (type != "auto") wanted = chosen_type(type);
  auto source = name.starts_with("gen:")
                    ? open_array_generator(runtime.comm(), name)
                    : open_array_file(runtime, name, known_format, wanted, limit);
  if (wanted && source->shape().type != wanted) {
    throw refusal("{} holds {}, not {}; only a text's type can be chosen", display_name(name),
                  name_of(source->shape().type), type);
  }
  return source;
}

void copy_batch(const Communicator& comm, const RowPartition& held, std::span<const std::byte> own,
                const Batch& batch, std::byte* to, std::int64_t item_bytes) {
  // Both splits count from the batch's first item.
  std::vector<std::int64_t> holders{0};
  std::vector<std::int64_t> takers{0};
  for (int rank = 0; rank < comm.size(); ++rank) {
    holders.push_back(holders.back() + overlap(held.of(rank), batch.items).size());
    takers.push_back(takers.back() + batch.of(rank).size());
  }
  const Range all = held.of(comm.rank());
  const std::int64_t skipped =
      std::clamp<std::int64_t>(batch.items.first - all.first, 0, all.size());
  const auto room = static_cast<std::size_t>(batch.of(comm.rank()).size() * item_bytes);
  repartition_bytes(comm, RowPartition(holders), own.subspan(skipped * item_bytes),
                    RowPartition(takers), {to, room}, item_bytes);
}

std::int64_t vector_length(const std::vector<std::int64_t>& dimensions, const std::string& name) {
  std::int64_t length = 1;
  int long_sides = 0;
  std::string shape;
  for (const std::int64_t size : dimensions) {
    if (size < 0 || size > std::int64_t{1} << 56)
      throw bad_input("{} has an impossible size", name);
    shape += fmt::format("{}{}", shape.empty() ? "" : " x ", size);
    if (size == 1) continue;
    length = size;
    ++long_sides;
  }
  if (long_sides > 1) {
    throw bad_input("{} is {}, but a vector or a single row or column is needed", name, shape);
  }
  return length;
}

}  // namespace foxgrid::detail
