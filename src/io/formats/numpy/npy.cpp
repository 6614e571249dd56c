// NumPy's .npy: a signature, a version, the length of a Python dict, the dict, and the items.
#include "io/formats/numpy/npy.hpp"

#include <algorithm>
#include <bit>

#include "io/arrays/item_types.hpp"
#include "io/arrays/spool.hpp"
#include "io/stream/tokens.hpp"

namespace foxgrid::detail {
namespace {

constexpr std::string_view npy_signature = "\x93NUMPY";
constexpr char own_order = std::endian::native == std::endian::little ? '<' : '>';

struct NpyLayout {
  ArrayShape shape;
  bool swapped = false;
  std::int64_t offset = 0;      // of the first item
  std::int64_t file_size = -1;  // if it can be read at any offset
};

Failure damaged(const std::string& name) {
  return bad_input("{}: the .npy header is damaged", name);
}

// The dict from the start of a key's value.
std::string_view value_of(std::string_view dict, std::string_view key, const std::string& name) {
  const std::size_t colon = dict.find(':', dict.find(fmt::format("'{}'", key)));
  const std::size_t start = dict.find_first_not_of(": ", colon);
  if (start == std::string_view::npos) throw damaged(name);
  return dict.substr(start);
}

std::vector<std::int64_t> parse_dimensions(std::string_view value, const std::string& name) {
  const std::size_t end = value.find(')');
  if (value[0] != '(' || end == std::string_view::npos) throw damaged(name);
  std::vector<std::int64_t> dimensions;
  for (std::string_view part : split_at(value.substr(1, end - 1), ',')) {
    std::string_view word = take_word(part);
    if (word.empty()) continue;
    if (word.ends_with('L')) word.remove_suffix(1);  // Python 2's long
    const std::optional<std::int64_t> size = to_integer(word);
    if (!size || !take_word(part).empty()) throw damaged(name);
    dimensions.push_back(*size);
  }
  return dimensions;
}

NpyLayout read_layout(TextStream& stream, const std::string& name) {
  const NpyHeader header =
      read_npy_header([&](std::int64_t count) { return stream.bytes(count); }, name);
  return {{npy_item_type(header, name), vector_length(header.dimensions, name)},
          header.swapped,
          stream.offset(),
          stream.plain_size().value_or(-1)};
}

// Each rank reads its own items of a plain file. Anything else passes through rank 0.
class NpyArray final : public ArraySource {
 public:
  NpyArray(const Communicator& comm, PeekedFile file)
      : comm_(comm), name_(display_name(file.path)) {
    agree(comm, [&] {
      if (!file.stream) return;
      layout_ = read_layout(*file.stream, name_);
      file.limit.check_count(name_, static_cast<double>(layout_.shape.count));
    });
    comm.broadcast(layout_, 0);
    if (layout_.file_size < 0 || comm.any(file_.emplace(file.path).size() != layout_.file_size)) {
      spool(file.stream.get());
    } else {
      check_length(layout_.file_size - layout_.offset);
    }
  }

  [[nodiscard]] ArrayShape shape() const override { return layout_.shape; }

  void read(const Batch& batch, std::byte* to) override {
    const Range own = batch.of(comm_.rank());
    const std::int64_t size = bytes_of(shape().type);
    const std::span<std::byte> bytes(to, own.size() * size);
    if (spool_) {
      spool_->read(batch, to);
    } else {
      agree(comm_, [&] { file_->read(bytes, layout_.offset + own.first * size); });
    }
    if (layout_.swapped) swap_byte_order(shape().type, bytes);
  }

 private:
  void spool(TextStream* stream) {
    constexpr std::int64_t round_bytes = std::int64_t{4} << 20;
    spool_.emplace(comm_, bytes_of(shape().type));
    std::int64_t total = 0;
    const std::int64_t declared = shape().count * bytes_of(shape().type);
    for (std::int64_t got = round_bytes; got == round_bytes && total <= declared; total += got) {
      std::string bytes;
      agree(comm_, [&] {
        if (stream != nullptr) bytes = stream->bytes(round_bytes);
      });
      spool_->append(std::as_bytes(std::span(bytes)));
      got = comm_.reduced(std::ssize(bytes), MPI_MAX);
    }
    check_length(total);
  }

  void check_length(std::int64_t bytes) const {
    agree(comm_, [&] { check_npy_length(shape(), bytes, name_); });
  }

  const Communicator& comm_;
  std::string name_;
  NpyLayout layout_;
  std::optional<RangeFile> file_;
  std::optional<Spool> spool_;
};

}  // namespace

std::unique_ptr<ArraySource> open_npy_array(const Communicator& comm, PeekedFile file) {
  return std::make_unique<NpyArray>(comm, std::move(file));
}

NpyHeader read_npy_header(const std::function<std::string(std::int64_t)>& next,
                          const std::string& name) {
  if (next(std::ssize(npy_signature)) != npy_signature)
    throw bad_input("{} is not a .npy file", name);
  NpyHeader header;
  header.bytes = std::ssize(npy_signature);
  const auto take = [&](std::int64_t count) {
    std::string bytes = next(count);
    if (std::ssize(bytes) < count) throw bad_input("{}: the file ends early, in its header", name);
    header.bytes += count;
    return bytes;
  };
  const int version = static_cast<unsigned char>(take(2)[0]);
  if (version < 1 || version > 3) {
    throw bad_input("{} is .npy version {}; 1 to 3 can be read", name, version);
  }
  std::int64_t length = 0;
  for (int shift = 0; shift < (version == 1 ? 16 : 32); shift += 8) {
    length |= std::int64_t{static_cast<unsigned char>(take(1)[0])} << shift;
  }
  if (length > 1 << 20) throw damaged(name);
  std::string dict = take(length);
  std::replace(dict.begin(), dict.end(), '"', '\'');
  const std::string_view value = value_of(dict, "descr", name);
  if (value[0] != '\'') return header;
  const std::string_view descr = value.substr(1, value.find('\'', 1) - 1);
  header.descr = descr;
  header.code = descr.substr(std::min(descr.find_first_not_of("<>|="), descr.size()));
  header.swapped = descr.starts_with(own_order == '<' ? '>' : '<');
  header.dimensions = parse_dimensions(value_of(dict, "shape", name), name);
  if (header.dimensions.size() < 2) return header;
  const std::string_view order = value_of(dict, "fortran_order", name);
  header.fortran_order = order.starts_with("True");
  if (!header.fortran_order && !order.starts_with("False")) throw damaged(name);
  return header;
}

ItemType npy_item_type(const NpyHeader& header, const std::string& name) {
  const std::string& code = header.code;
  if (header.descr.empty()) throw bad_input("{} holds records; save one field of numbers", name);
  std::optional<ItemType> type;
  if (code.size() == 2) type = item_type_named(fmt::format("{}{}", code[0], 8 * (code[1] - '0')));
  if (code == "b1") type = ItemType::u8;
  if (type) return *type;
  throw bad_input("{} has the dtype {}; {}save it as bool, an integer, float32 or float64", name,
                  in_quotes(header.descr),
                  code.starts_with('c') ? "complex values are not supported, so " : "");
}

void check_npy_length(ArrayShape shape, std::int64_t bytes, const std::string& name) {
  const std::int64_t size = bytes_of(shape.type);
  if (bytes < shape.count * size) {
    throw bad_input("{}: the file ends early, after {} of {} items", name, bytes / size,
                    shape.count);
  }
  if (bytes > shape.count * size) {
    throw bad_input("{}: more follows its {} items; save one array to a file", name, shape.count);
  }
}

void swap_byte_order(ItemType type, std::span<std::byte> items) {
  visit_type(type, [&](auto item) {
    for (auto at = items.begin(); at != items.end(); at += sizeof item)
      std::reverse(at, at + sizeof item);
  });
}

}  // namespace foxgrid::detail
