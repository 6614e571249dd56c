#include "io/array_source.hpp"

#include <array>

#include "io/hdf5_dataset.hpp"
#include "io/hdf5_writer.hpp"
#include "io/item_types.hpp"
#include "io/tokens.hpp"

namespace foxgrid::detail {
namespace {

std::string format_of(std::string_view start) {
  if (start.starts_with("\x93NUMPY")) return "npy";
  if (h5::has_signature(start)) return "hdf5";
  const std::vector<std::string> words = lower_case_words(start.substr(0, 32));
  return !words.empty() && words[0].ends_with("%matrixmarket") ? "mtx" : "text";
}

std::unique_ptr<ArraySource> open_file(const Communicator& comm, const std::string& name,
                                       std::string format, std::optional<ItemType> type) {
  if (const std::optional<Hdf5Target> object = hdf5_object_named(name)) {
    return open_hdf5_array(comm, object->path, object->dataset);
  }
  PeekedFile file{name, nullptr};
  agree(comm, [&] {
    if (comm.rank() != 0) return;
    file.stream = std::make_unique<TextStream>(name);
    if (format == "auto") format = format_of(file.stream->peek());
    if (format == "hdf5" && !file.stream->plain_size()) {
      throw bad_input("{}: HDF5 cannot be read from a pipe or through gzip; name a plain file",
                      display_name(name));
    }
  });
  comm.broadcast(format, 0);
  if (format == "hdf5") return open_hdf5_array(comm, name, "");
  if (format == "npy") return open_npy_array(comm, std::move(file));
  return open_text_array(comm, std::move(file), format == "mtx", type);
}

}  // namespace

std::unique_ptr<ArraySource> open_array(const Communicator& comm, const std::string& name,
                                        const std::string& format, const std::string& type) {
  constexpr std::array formats{"auto", "text", "npy", "hdf5", "mtx"};
  if (std::find(formats.begin(), formats.end(), format) == formats.end()) {
    throw refusal("there is no format '{}'; the choices are auto, text, npy, hdf5 and mtx", format);
  }
  std::optional<ItemType> wanted;
  if (type != "auto") wanted = chosen_type(type);
  auto source = name.starts_with("gen:") ? open_array_generator(comm, name)
                                         : open_file(comm, name, format, wanted);
  if (wanted && source->shape().type != wanted) {
    throw refusal("{} holds {}, not {}; only a text's type can be chosen", display_name(name),
                  name_of(source->shape().type), type);
  }
  return source;
}

void copy_batch(const Communicator& comm, const Split& held, std::span<const std::byte> own,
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
  resplit_bytes(comm, Split(holders), own.subspan(skipped * item_bytes), Split(takers), {to, room},
                item_bytes);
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
