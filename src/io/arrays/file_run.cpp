#include "io/arrays/file_run.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "io/arrays/item_types.hpp"

namespace foxgrid::detail {
namespace {

constexpr std::int64_t most_kept_as_text = 100;

// A CPU's batch of the widest items should stay in its threads' caches, and any batch should be
// worth its messages or launches.
std::int64_t usual_batch(const Runtime& runtime) {
  constexpr std::uint64_t least = 1 << 17;
  constexpr std::uint64_t most = 1 << 22;
  if (!runtime.device_is_host()) return most;
  const std::uint64_t cached = runtime.threads() * Runtime::core_cache_bytes() / sizeof(double);
  return static_cast<std::int64_t>(std::clamp(std::bit_floor(cached), least, most));
}

// One multiplication, since the checksum must keep up with the kernels.
std::uint64_t mix(std::uint64_t word) {
  __extension__ const auto product = static_cast<unsigned __int128>(word) * 0x9e3779b97f4a7c15U;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U);
}

// A sum of hashes of items and their positions, so that its terms may be added in any order.
std::uint64_t checksum_of(ItemType type, std::span<const std::byte> items, std::int64_t first) {
  return visit_type(type, [&]<class T>(T item) {
    constexpr std::uint64_t step = 0xd1342543de82ef95U;
    std::uint64_t key = step * static_cast<std::uint64_t>(first);
    std::uint64_t sum = 0;
    for (std::size_t at = 0; at < items.size(); at += sizeof item, key += step) {
      std::memcpy(&item, items.data() + at, sizeof item);
      if constexpr (std::is_integral_v<T>) {
        sum += mix(key + static_cast<std::make_unsigned_t<T>>(item));
      } else {
        // Which NaN an operation gives differs between machines.
        sum += mix(key + (std::isnan(item) ? ~0ULL : std::bit_cast<std::uint64_t>(double{item})));
      }
    }
    return sum;
  });
}

}  // namespace

FileRun::FileRun(Runtime& runtime, const std::string& input,
                 const std::vector<std::string>& outputs, const ArrayFileOptions& options)
    : runtime_(runtime),
      comm_(runtime.comm()),
      options_(options),
      input_name_(input),
      outputs_(comm_, outputs) {
  if (options.batch < 0) throw refusal("a batch cannot have {} items", options.batch);
  input_ = open(input, options.format, options.type);
  const std::int64_t usual = usual_batch(runtime);
  const auto share = static_cast<std::uint64_t>(ceil_div(shape().count, comm_.size()));
  per_rank_ = std::min(options.batch > 0 ? options.batch : comm_.reduced(usual, MPI_MIN),
                       static_cast<std::int64_t>(std::bit_ceil(share)));
  constexpr double most_bytes_per_item = 32;
  runtime.require_memory(most_bytes_per_item * static_cast<double>(per_rank_),
                         fmt::format("a batch of {} items", per_rank_));
}

std::unique_ptr<ArraySource> FileRun::open(const std::string& name, const std::string& format,
                                           const std::string& type, SizeLimit limit) {
  const CostTimer timer(comm_, result_.read);
  std::unique_ptr<ArraySource> source = open_array(runtime_, name, format, type, limit);
  if (!source->note().empty()) result_.notes.push_back(source->note());
  return source;
}

void FileRun::pass(int passes, std::byte* items, const std::function<void(const Batch&)>& body) {
  const std::int64_t count = shape().count;
  const std::int64_t step = per_rank_ * comm_.size();
  const bool is_watched = comm_.any(static_cast<bool>(options_.monitor));
  for (std::int64_t first = 0; first < count; first += step) {
    const Batch batch{{first, std::min(first + step, count)}, per_rank_};
    {
      const CostTimer timer(comm_, result_.read);
      input_->read(batch, items);
    }
    body(batch);
    if (!is_watched) continue;
    const double share = static_cast<double>(batch.items.last) / static_cast<double>(count);
    agree(comm_, [&] {
      if (options_.monitor) options_.monitor((passes_done_ + share) / passes);
    });
  }
  ++passes_done_;
}

void FileRun::start(ItemType type, int groups, const std::vector<std::int64_t>& counts,
                    Attributes attributes) {
  const CostTimer timer(comm_, result_.write);
  output_type_ = type;
  groups_.resize(groups);
  attributes["input"] = input_name_;
  attributes["input_type"] = name_of(shape().type);
  attributes["count"] = shape().count;
  attributes["foxgrid_version"] = version();
  if (outputs_.size() != 1 || counts.empty()) return outputs_.start(type, counts, attributes);
  std::int64_t total = 0;
  for (int g = 0; g < groups; ++g) {
    groups_[g].start = total;
    total += counts[g];
  }
  outputs_.start(type, {total}, attributes);
}

void FileRun::put(int group, std::span<const std::byte> items) {
  const CostTimer timer(comm_, result_.write);
  Group& to = groups_[group];
  const std::int64_t count = std::ssize(items) / bytes_of(output_type_);
  const std::int64_t added = comm_.reduced(count, MPI_SUM);
  if (added == 0) return;
  const std::int64_t first = to.count + comm_.sum_before(count);
  to.count += added;
  written_ += added;
  to.own_checksum += checksum_of(output_type_, items, first);
  if (outputs_.size() > 0) {
    outputs_.write(outputs_.size() == 1 ? 0 : group, to.start + first, items);
  } else if (written_ <= most_kept_as_text) {
    keep_small(to, items);
  }
}

void FileRun::keep_small(Group& group, std::span<const std::byte> items) {
  std::string own = as_lines(output_type_, items);
  own.resize(comm_.reduced(std::ssize(own), MPI_MAX));
  for (const std::byte c : comm_.allgather(std::as_bytes(std::span(own)))) {
    if (c != std::byte{0}) group.text += static_cast<char>(c);
  }
}

ArrayFileResult FileRun::finish() {
  {
    const CostTimer timer(comm_, result_.write);
    outputs_.commit();
  }
  result_.count = shape().count;
  result_.input_type = name_of(shape().type);
  result_.output_type = name_of(output_type_);
  if (outputs_.size() == 0 && written_ <= most_kept_as_text) result_.text = "";
  for (const Group& group : groups_) {
    result_.counts.push_back(group.count);
    result_.checksum = hash_pair(result_.checksum, comm_.reduced(group.own_checksum, MPI_SUM));
    if (result_.text) *result_.text += group.text;
  }
  return result_;
}

}  // namespace foxgrid::detail
