#include "io/arrays/array_outputs.hpp"

#include <algorithm>
#include <cstring>

#include "io/arrays/item_types.hpp"
#include "io/formats/headers.hpp"
#include "io/stream/decimal.hpp"
#include "io/stream/file_conflicts.hpp"

namespace foxgrid::detail {
namespace {

namespace fs = std::filesystem;

std::string resolved(const std::string& path) {
  std::error_code error;
  const fs::path whole = fs::weakly_canonical(fs::absolute(follow_links(path), error), error);
  return error || path == "-" ? path : whole.string();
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
    std::vector<FileUse> uses;
    uses.reserve(names.size());
    for (const std::string& name : names)
      uses.push_back({FileUse::Kind::result, "the output", name});
    refuse_conflicts(uses);
    for (const Output& output : outputs_) check_writable(output.target);
  });
}

// A .npy file has its count in a header of fixed length, so one rank can let it grow. Several need
// its final size before they open it.
bool ArrayOutputs::needs_counts() const {
  return std::any_of(outputs_.begin(), outputs_.end(), [&](const Output& output) {
    using enum OutputFormat;
    return output.target.is(hdf5) || output.target.is(market) || output.target.is(petsc) ||
           (output.target.is(npy) && comm_.size() > 1);
  });
}

void ArrayOutputs::start(ItemType type, const std::vector<std::int64_t>& counts,
                         const Attributes& attributes) {
  type_ = type;
  const auto count_of = [&](int i) { return counts.empty() ? 0 : counts[i]; };
  for (int i = 0; i < size(); ++i) {
    Output& output = outputs_[i];
    if (is_sequential(i)) {
      output.text.emplace(comm_, output.target.file.path, header_of(output.target, count_of(i)));
    } else {
      lay_out(output, count_of(i), attributes);
    }
  }
  // Datasets may share a file, which no rank may open before all of them are laid out.
  agree(comm_, [&] {
    for (Output& output : outputs_) {
      if (output.staging != nullptr) output.file.emplace(output.staging->writable());
    }
  });
}

std::string ArrayOutputs::header_of(const Target& target, std::int64_t count) const {
  if (target.is(OutputFormat::npy)) return numpy_header(numpy_descr(type_), {count});
  if (target.is(OutputFormat::petsc)) return PetscHeader::of_vector(count).bytes;
  if (!target.is(OutputFormat::market)) return "";
  return market_array_header(type_ >= ItemType::f32 ? "real" : "integer", count, 1);
}

void ArrayOutputs::lay_out(Output& output, std::int64_t count, const Attributes& attributes) {
  const Target& target = output.target;
  std::string key = comm_.rank() == 0 ? resolved(target.file.path) : "";
  comm_.broadcast(key, 0);
  output.staging = &stagings_.try_emplace(key, comm_, target.file.path).first->second;
  output.staging->lay_out([&](StagedFile& staged) {
    if (target.is(OutputFormat::hdf5)) {
      output.offset = lay_out_hdf5(staged, target.file, type_, count, 1, attributes);
      return;
    }
    const std::int64_t item_bytes =
        target.is(OutputFormat::petsc) ? PetscHeader::reals.bytes() : bytes_of(type_);
    output.offset = std::ssize(header_of(target, count));
    staged.resize(output.offset + count * item_bytes);
  });
  comm_.broadcast(output.offset, 0);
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
  // A file that cannot be added to keeps its result elsewhere, and must not cost the others theirs.
  std::string failures;
  for (auto& entry : stagings_) {
    try {
      entry.second.commit();
    } catch (const AgreedFailure& failure) {
      failures.append(failures.empty() ? "" : "; ").append(failure.what());
    }
  }
  if (!failures.empty()) throw AgreedFailure({Blame::machine, failures});
}

}  // namespace foxgrid::detail
