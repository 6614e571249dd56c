#include "io/stream/joint_files.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

namespace foxgrid::detail {
namespace {

template <class Stored, class Number>
std::string encoded_as(std::span<const Number> numbers, std::endian order) {
  std::string bytes(numbers.size() * sizeof(Stored), '\0');
  char* to = bytes.data();
  for (const Number number : numbers) {
    auto item = std::bit_cast<std::array<char, sizeof(Stored)>>(static_cast<Stored>(number));
    if (order != std::endian::native) std::reverse(item.begin(), item.end());
    to = std::copy(item.begin(), item.end(), to);
  }
  return bytes;
}

std::string absolute_on_all_ranks(const Communicator& comm, const std::string& path) {
  std::string whole;
  agree(comm, [&] {
    if (!path.empty()) whole = std::filesystem::absolute(path);
  });
  comm.broadcast(whole, 0);
  return whole;
}

}  // namespace

StagedPath::StagedPath(const Communicator& comm, const std::string& path)
    : path_(absolute_on_all_ranks(comm, path)), unfinished_(path_) {}

JointStaging::JointStaging(const Communicator& comm, const std::string& target, Staging staging)
    : comm_(comm),
      spans_nodes_(comm.split_by_node().size() < comm.size()),
      target_(target),
      path_(comm, create(staging)) {}

std::string JointStaging::create(Staging staging) {
  agree(comm_, [&] {
    if (comm_.rank() == 0) staged_.emplace(target_, staging);
  });
  return staged_ ? staged_->path() : "";
}

void JointStaging::lay_out(const std::function<void(StagedFile&)>& work) {
  agree(comm_, [&] {
    if (!staged_) return;
    work(*staged_);
    if (spans_nodes_) staged_->hand_over();
  });
}

RangeFile::Writable JointStaging::writable() const {
  return {.path = path_.get(), .name = target_, .is_shared = spans_nodes_};
}

void JointStaging::commit() {
  agree(comm_, [&] {
    if (staged_) staged_->commit();
  });
}

JointText::JointText(const Communicator& comm, const std::string& path, std::string_view header)
    : comm_(comm) {
  agree(comm, [&] {
    if (comm.rank() == 0) sink_.emplace(path).write(header);
  });
  path_.emplace(comm, sink_ ? sink_->staged_path() : "");
}

// Rank 0 takes the texts in turn, so that it holds one at a time.
void JointText::append(std::string text) {
  const std::vector<std::size_t> sizes = comm_.allgather(text.size());
  agree(comm_, [&] {
    if (!sink_) return;
    sink_->write(text);
    text.resize(*std::max_element(sizes.begin(), sizes.end()));
  });
  std::exception_ptr error;
  for (int rank = 1; rank < comm_.size(); ++rank) {
    if (sizes[rank] == 0 || (comm_.rank() != rank && comm_.rank() != 0)) continue;
    const auto bytes = std::as_writable_bytes(std::span(text).first(sizes[rank]));
    if (comm_.rank() == rank) {
      comm_.exchange(std::array{Outgoing{0, bytes}}, {});
      continue;
    }
    comm_.exchange({}, std::array{Incoming{rank, bytes}});
    try {
      if (!error) sink_->write(std::string_view(text).substr(0, sizes[rank]));
    } catch (const Failure&) {
      error = std::current_exception();  // the other ranks are still sending
    }
  }
  share_error(comm_, error);
}

void JointText::finish() {
  agree(comm_, [&] {
    if (sink_) sink_->finish();
  });
}

void JointText::commit() {
  agree(comm_, [&] {
    if (sink_) sink_->commit();
  });
}

JointFile::JointFile(const Communicator& comm, const std::string& path, std::string_view header,
                     std::int64_t bytes)
    : JointFile(comm, path, [&](StagedFile& staged) { staged.resize(bytes); }) {
  agree(comm, [&] {
    if (comm.rank() == 0) write(header, 0);
  });
}

JointFile::JointFile(const Communicator& comm, const std::string& path,
                     const std::function<void(StagedFile&)>& prepare, Staging staging)
    : comm_(comm), staging_(comm, path, staging) {
  staging_.lay_out(prepare);
  agree(comm, [&] { file_.emplace(staging_.writable()); });
}

void JointFile::write(std::string_view bytes, std::int64_t offset) const {
  file_->write(std::as_bytes(std::span(bytes)), offset);
}

void JointFile::commit() {
  agree(comm_, [&] {
    file_->flush();
    file_.reset();
  });
  staging_.commit();
}

std::string Encoding::operator()(std::span<const std::int64_t> numbers) const {
  return type == ItemType::i32 ? encoded_as<std::int32_t>(numbers, order)
                               : encoded_as<std::int64_t>(numbers, order);
}

std::string Encoding::operator()(std::span<const double> numbers) const {
  return type == ItemType::f32 ? encoded_as<float>(numbers, order)
                               : encoded_as<double>(numbers, order);
}

std::uint32_t crc_after(std::uint32_t crc, std::string_view bytes) {
  return static_cast<std::uint32_t>(
      crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

ItemType index_type_for(std::int64_t largest) {
  return std::in_range<std::int32_t>(largest) ? ItemType::i32 : ItemType::i64;
}

}  // namespace foxgrid::detail
