#include "foxgrid/primitives.hpp"

#include "api/session.hpp"
#include "primitives/groups.hpp"
#include "primitives/scan_stream.hpp"

namespace foxgrid::detail {
namespace {

using Readable = Bytes<const std::byte>;

Site site_for(const Session& session, Readable input) {
  if (input.on_gpu) agree(session.comm(), [&] { session.wait_for_callers(input.stream); });
  return input.on_gpu ? session.site() : session.host_site();
}

template <class Byte>
void join_input(const Session& session, Readable input, Bytes<Byte> other) {
  if (input.on_gpu != other.on_gpu) {
    throw bad_input("the arrays of one call must all be on the host, or all on the GPU");
  }
  if (other.stream != input.stream) session.wait_for_callers(other.stream);
}

// `may_start_together` allows work in place.
template <class Byte>
void require_apart(Bytes<Byte> other, Bytes<std::byte> output, bool may_start_together) {
  const auto addresses = [](auto span) {
    const auto first = reinterpret_cast<std::intptr_t>(span.data());
    return Range{first, first + span.size()};
  };
  if (may_start_together && other.span.data() == output.span.data()) return;
  if (!overlap(addresses(other.span), addresses(output.span)).empty()) {
    throw bad_input(
        "an output overlaps another array of the call; only a scan or a select can "
        "work in place, with the input itself as its output");
  }
}

void require_one_each(const Communicator& comm, std::int64_t items, std::int64_t others,
                      std::string_view noun) {
  if (items == others) return;
  throw bad_input("size mismatch on rank {}: {} items, {} {}", comm.rank(), items, others, noun);
}

}  // namespace

void run_scan(const Context& context,
              const std::function<std::unique_ptr<ScanKernel>(Device&)>& make, Readable input,
              Bytes<std::byte> output, ScanRequest request, void* total) {
  const Session& session = *Access::session(context);
  session.guard([&] {
    require_same(session.comm(), "a scan's options",
                 fmt::format("{} {} {}", input.on_gpu, request.writes, request.exclusive));
    const Site site = site_for(session, input);
    const std::unique_ptr<ScanKernel> kernel = make(site.device);
    ScanStream stream(site, *kernel, {request.exclusive, request.two_sweeps});
    if (request.writes) {
      agree(site.comm, [&] {
        const ScanSizes sizes = kernel->sizes();
        join_input(session, input, output);
        require_one_each(site.comm, input.span.size() / sizes.item,
                         output.span.size() / sizes.value, "places in the output");
        require_apart(input, output, sizes.item == sizes.value);
      });
      stream.scan(input.span, output.span, true);
    } else {
      stream.reduce(input.span);
    }
    stream.read_total(total);
  });
}

GroupResult run_partition(const Context& context,
                          const std::function<std::unique_ptr<PartitionKernel>(Device&)>& make,
                          const GroupRequest& request) {
  const Session& session = *Access::session(context);
  return session.guard([&] {
    const Readable input = request.input;
    require_same(session.comm(), "the options of a select or partition",
                 fmt::format("{} {} {}", input.on_gpu, request.output_count, request.rebalance));
    const Site site = site_for(session, input);
    const std::unique_ptr<PartitionKernel> kernel = make(site.device);
    const PartitionTraits traits = kernel->traits();
    agree(site.comm, [&] {
      if (traits.reads_flags) {
        join_input(session, input, request.flags);
        require_one_each(site.comm, input.span.size() / traits.item_bytes,
                         request.flags.span.size(), "flags");
      }
      for (int g = 0; g < request.output_count; ++g) {
        join_input(session, input, request.outputs[g]);
        require_apart(input, request.outputs[g], traits.kept == 1);
        require_apart(request.flags, request.outputs[g], false);
        for (int h = 0; h < g; ++h) require_apart(request.outputs[h], request.outputs[g], false);
      }
    });
    return make_groups(site, *kernel, request);
  });
}

}  // namespace foxgrid::detail
