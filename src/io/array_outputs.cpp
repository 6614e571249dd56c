#include "io/array_outputs.hpp"

#include <algorithm>
#include <cstring>

#include "io/decimal.hpp"
#include "io/item_types.hpp"
#include "io/write/headers.hpp"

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

// PETSc has only doubles. `first` is the items' position in the file.
std::string as_petsc_reals(ItemType type, std::span<const std::byte> items, std::int64_t first,
                           const std::string& path) {
  std::vector<double> reals(items.size() / bytes_of(type));
  visit_type(type, [&]<class T>(T item) {
    for (std::int64_t i = 0; i < std::ssize(reals); ++i) {
      std::memcpy(&item, &items[i * sizeof item], sizeof item);
      reals[i] = static_cast<double>(item);
      if constexpr (std::is_integral_v<T> && sizeof item == 8) {
        if (static_cast<Int128>(reals[i]) == item) continue;
        throw bad_input("{} holds doubles, which would round item {}, {}; use .npy or .h5", path,
                        first + i + 1, item);
      }
    }
  });
  return PetscHeader::reals(reals);
}

}  // namespace

ArrayOutputs::ArrayOutputs(const Communicator& comm, const std::vector<std::string>& names)
    : comm_(comm) {
  for (const std::string& name : names) {
    Target& target = outputs_.emplace_back().target = target_named(name, OutputFormat::table);
    if (target.is(OutputFormat::npz)) throw refusal("{} is for a sparse matrix; use .npy", name);
    if (target.file.dataset.empty()) target.file.dataset = "/values";
    target.file.flattens_column = true;
  }
  agree(comm, [&] {
    if (comm.rank() != 0) return;
    for (int i = 0; i < size(); ++i) {
      for (int j = 0; j < i; ++j) {
        if (!collide(outputs_[j].target.file, outputs_[i].target.file)) continue;
        throw bad_input("the outputs {} and {} would overwrite each other", names[j], names[i]);
      }
      check_writable(outputs_[i].target);
    }
  });
}

bool ArrayOutputs::needs_counts() const {
  return std::any_of(outputs_.begin(), outputs_.end(), [](const Output& output) {
    using enum OutputFormat;
    return output.target.is(hdf5) || output.target.is(market) || output.target.is(petsc);
  });
}

void ArrayOutputs::start(ItemType type, const std::vector<std::int64_t>& counts,
                         const Attributes& attributes) {
  type_ = type;
  const auto count_of = [&](int i) { return counts.empty() ? 0 : counts[i]; };
  agree(comm_, [&] {
    for (int i = 0; i < size() && comm_.rank() == 0; ++i) {
      if (!is_sequential(i)) lay_out(outputs_[i], count_of(i), attributes);
    }
  });
  for (int i = 0; i < size(); ++i) {
    Output& output = outputs_[i];
    const std::string& name = output.target.file.path;
    if (is_sequential(i)) {
      output.text.emplace(comm_, name, header_of(output.target, count_of(i)));
      continue;
    }
    std::string path = output.staged != nullptr ? fs::absolute(output.staged->path()) : "";
    comm_.broadcast(path, 0);
    comm_.broadcast(output.offset, 0);
    agree(comm_, [&] { output.file.emplace(RangeFile::Writable{path, name}); });
  }
}

std::string ArrayOutputs::header_of(const Target& target, std::int64_t count) const {
  if (target.is(OutputFormat::npy)) return numpy_header(numpy_descr(type_), {count});
  if (target.is(OutputFormat::petsc)) return PetscHeader::of_vector(count).bytes;
  if (!target.is(OutputFormat::market)) return "";
  return market_array_header(type_ >= ItemType::f32 ? "real" : "integer", count, 1);
}

void ArrayOutputs::lay_out(Output& output, std::int64_t count, const Attributes& attributes) {
  const Target& target = output.target;
  output.staged = &staged_.try_emplace(resolved(target.file.path), target.file.path).first->second;
  if (target.is(OutputFormat::hdf5)) {
    output.offset = lay_out_hdf5(*output.staged, target.file, type_, count, 1, attributes);
  } else {
    output.offset = std::ssize(header_of(target, count));
    output.staged->reserve(output.offset + count * bytes_of(type_));
  }
}

void ArrayOutputs::write(int output, std::int64_t first, std::span<const std::byte> items) {
  Output& to = outputs_[output];
  to.own_count += std::ssize(items) / bytes_of(type_);
  std::string bytes;
  agree(comm_, [&] {
    if (to.text) {
      bytes = as_lines(type_, items);
    } else if (to.target.is(OutputFormat::petsc)) {
      bytes = as_petsc_reals(type_, items, first, to.target.file.path);
      to.file->write(std::as_bytes(std::span(bytes)),
                     to.offset + first * PetscHeader::reals.bytes());
    } else {
      to.file->write(items, to.offset + first * bytes_of(type_));
    }
  });
  if (to.text) to.text->append(std::move(bytes));
}

void ArrayOutputs::commit() {
  for (Output& output : outputs_) {
    if (output.text) {
      output.text->finish();
      continue;
    }
    const std::string header = header_of(output.target, comm_.reduced(output.own_count, MPI_SUM));
    agree(comm_, [&] {
      if (comm_.rank() == 0) output.file->write(std::as_bytes(std::span(header)), 0);
      output.file->flush();
      output.file.reset();
    });
  }
  for (Output& output : outputs_) {
    if (output.text) output.text->commit();
  }
  agree(comm_, [&] {
    for (auto& entry : staged_) entry.second.commit();
  });
}

}  // namespace foxgrid::detail
