#include "io/array_outputs.hpp"

#include <algorithm>

#include "io/item_types.hpp"
#include "io/npy.hpp"

namespace foxgrid::detail {
namespace {

namespace fs = std::filesystem;

std::string resolved(const std::string& path) {
  std::error_code error;
  const fs::path whole = fs::weakly_canonical(fs::absolute(follow_links(path), error), error);
  return error || path == "-" ? path : whole.string();
}

bool collide(const Hdf5Target& a, const Hdf5Target& b) {
  if (resolved(a.path) != resolved(b.path)) return false;
  const auto dataset = [](const Hdf5Target& t) {
    return (fs::path("/") / t.dataset).lexically_normal();
  };
  return !a.keeps_other_objects || !b.keeps_other_objects || dataset(a) == dataset(b);
}

}  // namespace

ArrayOutputs::ArrayOutputs(const Communicator& comm, const std::vector<std::string>& names)
    : comm_(comm) {
  for (const std::string& name : names) plan(name);
  agree(comm, [&] {
    if (comm.rank() != 0) return;
    for (int i = 0; i < size(); ++i) {
      for (int j = 0; j < i; ++j) {
        if (!collide(outputs_[j].target, outputs_[i].target)) continue;
        throw bad_input("the outputs {} and {} would overwrite each other", names[j], names[i]);
      }
      const Output& output = outputs_[i];
      if (output.target.path != "-") const StagedFile trial(output.target.path);
      if (output.is(Format::hdf5)) check_hdf5_target(output.target);
    }
  });
}

void ArrayOutputs::plan(const std::string& name) {
  Output& output = outputs_.emplace_back();
  output.target = hdf5_object_named(name).value_or(Hdf5Target{name, "/values"});
  output.target.flattens_column = true;
  if (is_hdf5_name(output.target.path)) {
    output.format = Format::hdf5;
  } else if (has_extension(name, ".npy")) {
    output.format = Format::npy;
  } else if (name != "-" && !has_extension(name, ".txt") && !has_extension(name, ".txt.gz")) {
    throw refusal("the format of '{}' is not known; end its name in .txt, .txt.gz, .npy or .h5",
                  name);
  }
}

bool ArrayOutputs::needs_counts() const {
  return std::any_of(outputs_.begin(), outputs_.end(),
                     [](const Output& output) { return output.is(Format::hdf5); });
}

void ArrayOutputs::start(ItemType type, const std::vector<std::int64_t>& counts,
                         const Attributes& attributes) {
  type_ = type;
  agree(comm_, [&] {
    if (comm_.rank() != 0) return;
    for (int i = 0; i < size(); ++i)
      lay_out(outputs_[i], counts.empty() ? 0 : counts[i], attributes);
  });
  for (Output& output : outputs_) {
    if (output.is(Format::text)) continue;
    std::string path = output.staged != nullptr ? fs::absolute(output.staged->path()) : "";
    comm_.broadcast(path, 0);
    comm_.broadcast(output.offset, 0);
    agree(comm_, [&] { output.file.emplace(RangeFile::Writable{path, output.target.path}); });
  }
}

void ArrayOutputs::lay_out(Output& output, std::int64_t count, const Attributes& attributes) {
  const std::string& path = output.target.path;
  if (output.is(Format::text)) {
    output.text.emplace(path);
    return;
  }
  output.staged = &staged_.try_emplace(resolved(path), path).first->second;
  if (output.is(Format::hdf5)) {
    output.offset = lay_out_hdf5(*output.staged, output.target, type_, count, 1, attributes);
  } else {
    output.offset = npy_header_bytes;
    output.staged->reserve(npy_header_bytes + count * bytes_of(type_));
  }
}

void ArrayOutputs::write(int output, std::int64_t first, std::span<const std::byte> items) {
  Output& to = outputs_[output];
  to.own_count += std::ssize(items) / bytes_of(type_);
  if (to.is(Format::text)) return write_text(to, items);
  agree(comm_, [&] { to.file->write(items, to.offset + first * bytes_of(type_)); });
}

// Rank 0 takes the texts in turn, so that it holds one at a time.
void ArrayOutputs::write_text(Output& output, std::span<const std::byte> items) {
  std::string text;
  agree(comm_, [&] { text = as_lines(type_, items); });
  const std::vector<std::size_t> sizes = comm_.allgather(text.size());
  agree(comm_, [&] {
    if (!output.text) return;
    output.text->write(text);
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
      if (!error) output.text->write(std::string_view(text).substr(0, sizes[rank]));
    } catch (const Failure&) {
      error = std::current_exception();  // the other ranks are still sending
    }
  }
  share_error(comm_, error);
}

void ArrayOutputs::commit() {
  for (Output& output : outputs_) {
    const std::int64_t count = comm_.reduced(output.own_count, MPI_SUM);
    agree(comm_, [&] {
      if (output.text) output.text->finish();
      if (output.is(Format::npy) && comm_.rank() == 0) {
        const std::string header = npy_header({type_, count});
        output.file->write(std::as_bytes(std::span(header)), 0);
      }
      if (output.file) output.file->flush();
      output.file.reset();
    });
  }
  agree(comm_, [&] {
    for (Output& output : outputs_) {
      if (output.text) output.text->commit();
    }
    for (auto& entry : staged_) entry.second.commit();
  });
}

}  // namespace foxgrid::detail
