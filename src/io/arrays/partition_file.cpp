#include <algorithm>

#include "io/arrays/batch_buffer.hpp"
#include "io/arrays/comparison.hpp"
#include "io/arrays/file_run.hpp"
#include "primitives/partition_stream.hpp"

namespace foxgrid::detail {
namespace {

using RuleKind = BuiltinRule::Kind;

RuleKind kind_of(const SelectFileOptions& options, bool selects) {
  const std::size_t tests = options.tests.size();
  const bool one_way = (tests > 0) + options.flags.has_value() + options.unique == 1;
  if (selects) {
    if (!one_way || tests > 1)
      throw refusal("select needs one of --if TEST, --flags FILE and --unique");
    return options.unique  ? RuleKind::unique
           : options.flags ? RuleKind::select_flagged
                           : RuleKind::select_if;
  }
  if (!one_way || tests > 2 || options.unique) {
    throw refusal("partition needs --if TEST, once or twice, or else --flags FILE");
  }
  return options.flags ? RuleKind::partition_flagged
         : tests == 1  ? RuleKind::partition_if
                       : RuleKind::three_way;
}

BuiltinRule rule_for(RuleKind kind, const std::vector<std::string>& tests, ItemType type) {
  BuiltinRule rule{kind};
  for (std::size_t i = 0; i < tests.size(); ++i) rule.tests[i] = interval_for(tests[i], type);
  return rule;
}

Attributes settings_of(const SelectFileOptions& options, bool selects,
                       const std::vector<std::int64_t>& counts) {
  Attributes attributes{{"command", selects ? "select" : "partition"}};
  if (!options.tests.empty()) attributes["test"] = options.tests[0];
  if (options.tests.size() > 1) attributes["second_test"] = options.tests[1];
  if (options.flags) attributes["flags"] = *options.flags;
  if (selects) attributes["unique"] = std::int64_t{options.unique};
  for (std::size_t g = 0; g < counts.size(); ++g) {
    attributes[fmt::format("group_{}_count", g + 1)] = counts[g];
  }
  return attributes;
}

// Flags of any type, as the bytes that a kernel reads.
class Flags {
 public:
  Flags(const Runtime& runtime, FileRun& run, const std::string& name)
      : rank_(runtime.comm().rank()),
        source_(run.open(name, "auto", "auto", {.most_values = run.shape().count})),
        bytes_(runtime, run.per_rank()) {
    const ArrayShape shape = source_->shape();
    if (shape.count != run.shape().count) {
      throw refusal("size mismatch: {} values, {} flags", run.shape().count, shape.count);
    }
    agree(runtime.comm(), [&] {
      if (bytes_of(shape.type) > 1) wide_.resize(run.per_rank() * bytes_of(shape.type));
    });
  }

  // Collective. In the device's memory.
  const std::uint8_t* read(const Batch& batch) {
    const std::int64_t count = batch.of(rank_).size();
    source_->read(batch, wide_.empty() ? bytes_.host() : wide_.data());
    if (!wide_.empty()) {
      visit_type(source_->shape().type, [&]<class T>(T) {
        const auto* flags = reinterpret_cast<const T*>(wide_.data());
        std::transform(flags, flags + count, bytes_.host(),
                       [](T flag) { return static_cast<std::byte>(flag != 0); });
      });
    }
    return reinterpret_cast<const std::uint8_t*>(bytes_.to_device(count).data());
  }

 private:
  int rank_;
  std::unique_ptr<ArraySource> source_;
  BatchBuffer bytes_;
  std::vector<std::byte> wide_;
};

class Partitioner {
 public:
  Partitioner(const Runtime& runtime, FileRun& run, const BuiltinRule& rule,
              const std::optional<std::string>& flags)
      : runtime_(runtime),
        run_(run),
        item_bytes_(bytes_of(run.shape().type)),
        items_(runtime, run.per_rank() * item_bytes_) {
    if (flags) flags_.emplace(runtime, run, *flags);
    agree(runtime.comm(),
          [&] { kernel_ = runtime.device().builtin_partition(run.shape().type, rule); });
    for (int g = 0; g < kernel_->traits().kept; ++g) {
      groups_.emplace_back(runtime, run.per_rank() * item_bytes_);
    }
  }

  // Collective. One of `passes` over the input, which puts out these groups, and counts them all.
  std::vector<std::int64_t> pass(int passes, Range put_out) {
    PartitionStream stream(runtime_.site(), *kernel_);
    GroupOutputs outputs{};
    for (std::size_t g = 0; g < groups_.size() && !put_out.empty(); ++g) {
      outputs[g] = groups_[g].device().data();
    }
    std::vector<std::int64_t> totals(groups_.size());
    run_.pass(passes, items_.host(), [&](const Batch& batch) {
      const GroupCounts counts = split(stream, batch, outputs);
      for (int g = 0; g < std::ssize(groups_); ++g) {
        totals[g] += counts[g];
        if (put_out.contains(g)) run_.put(g, groups_[g].to_host(counts[g] * item_bytes_));
      }
    });
    runtime_.comm().reduce(std::span(totals), MPI_SUM);
    return totals;
  }

 private:
  GroupCounts split(PartitionStream& stream, const Batch& batch, const GroupOutputs& outputs) {
    const std::uint8_t* flags = nullptr;
    if (flags_) {
      const CostTimer timer(run_.comm(), run_.result().read);
      flags = flags_->read(batch);
    }
    const CostTimer timer(run_.comm(), run_.result().compute);
    const std::int64_t own = batch.of(runtime_.comm().rank()).size();
    return stream.next(items_.to_device(own * item_bytes_), flags, outputs);
  }

  const Runtime& runtime_;
  FileRun& run_;
  std::int64_t item_bytes_;
  BatchBuffer items_;
  std::optional<Flags> flags_;
  std::unique_ptr<PartitionKernel> kernel_;
  std::vector<BatchBuffer> groups_;
};

}  // namespace

ArrayFileResult run_partition_file(Runtime& runtime, const std::string& input,
                                   const std::vector<std::string>& outputs,
                                   const SelectFileOptions& options, bool selects) {
  const RuleKind kind = kind_of(options, selects);
  const int groups = selects ? 1 : kind == RuleKind::three_way ? 3 : 2;
  if (outputs.size() > 1 && std::ssize(outputs) != groups) {
    throw refusal("there are {} groups, but {} outputs; name one for each, or one for all", groups,
                  outputs.size());
  }
  if (input == "-" && options.flags == "-")
    throw refusal("only one input can come from standard input");
  rule_for(kind, options.tests, ItemType::f64);  // a wrong test shows before a long read
  FileRun run(runtime, input, outputs, options.file);
  Partitioner partitioner(runtime, run, rule_for(kind, options.tests, run.shape().type),
                          options.flags);

  // Groups that share a text take a pass each. In a binary file they need their places first.
  const bool share_output = groups > 1 && outputs.size() == 1;
  const bool take_turns = share_output && run.outputs().is_sequential(0);
  const bool count_first = run.outputs().needs_counts() || (share_output && !take_turns);
  const int passes = (count_first ? 1 : 0) + (take_turns ? groups : 1);
  std::vector<std::int64_t> counts;
  if (count_first) counts = partitioner.pass(passes, {});
  run.start(run.shape().type, groups, counts, settings_of(options, selects, counts));
  for (int first = 0; first < groups; first += take_turns ? 1 : groups) {
    const auto found = partitioner.pass(passes, {first, take_turns ? first + 1 : groups});
    if (!counts.empty() && found != counts)
      throw refusal("{} changed while it was being read", input);
    counts = found;
  }
  return run.finish();
}

}  // namespace foxgrid::detail
