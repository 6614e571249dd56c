// Files that the ranks write together. They take their names on commit, and not before.
#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "io/byte_stream.hpp"
#include "io/text_sink.hpp"
#include "kernels/builtins.hpp"
#include "mpi/agreement.hpp"

namespace foxgrid::detail {

// Every rank makes text, and rank 0 alone writes it. All is collective.
class JointText {
 public:
  // `header` is rank 0's.
  JointText(const Communicator& comm, const std::string& path, std::string_view header);

  // The ranks' texts, in their order.
  void append(std::string text);
  // Ends the text, so that a commit has only the renaming left.
  void finish();
  void commit();

 private:
  const Communicator& comm_;
  std::optional<TextSink> sink_;  // on rank 0
};

// Every rank writes its own bytes, at offsets.
class JointFile {
 public:
  // Collective. Rank 0 reserves the whole file's bytes, and writes its header.
  JointFile(const Communicator& comm, const std::string& path, std::string_view header,
            std::int64_t bytes);
  // Collective. Rank 0 lays the file out first.
  JointFile(const Communicator& comm, const std::string& path,
            const std::function<void(StagedFile&)>& prepare,
            Staging staging = Staging::unique_name);

  void write(std::string_view bytes, std::int64_t offset) const;
  // Collective.
  void commit();

 private:
  const Communicator& comm_;
  std::optional<StagedFile> staged_;  // on rank 0
  std::optional<RangeFile> file_;
};

// How a file stores a number: as i32, i64, f32 or f64.
struct Encoding {
  ItemType type = ItemType::f64;
  std::endian order = std::endian::native;

  [[nodiscard]] std::int64_t bytes() const { return bytes_of(type); }
  // The numbers must fit.
  [[nodiscard]] std::string operator()(std::span<const std::int64_t> numbers) const;
  [[nodiscard]] std::string operator()(std::span<const double> numbers) const;
};

// The CRC-32 of what `crc` covers, and then these bytes. That of nothing is 0.
std::uint32_t crc_after(std::uint32_t crc, std::string_view bytes);

// i32 if that holds the number.
ItemType index_type_for(std::int64_t largest);

}  // namespace foxgrid::detail
