#include "kernels/cpu/cpu_kernels.hpp"
#include "kernels/cpu/sparse_products.hpp"
#include "kernels/cpu/workers.hpp"

namespace foxgrid::detail::cpu {
namespace {

class CpuSetupKernels final : public SetupKernels {
 public:
  explicit CpuSetupKernels(Device& device) : device_(device) {}

  void run(const SetupStep& step, std::int64_t items, std::int64_t bytes, Stream& on) override {
    on.synchronize();
    const Workers& workers = workers_of(device_);
    team_of(device_).share(items, bytes, [&](Range own) {
      std::visit([&](const auto& given) { run_items(workers, given, own); }, step);
    });
  }

  void list_columns(const ProductColumns& product, Stream& on) override {
    on.synchronize();
    list_product_columns(device_, product);
  }

  void multiply(const TripleProduct& product, Stream& on) override {
    on.synchronize();
    const bool is_scalar = product.r.height * product.r.width == 1;
    (is_scalar ? multiply_scalars : multiply_blocks)(device_, product);
  }

  [[nodiscard]] bool multiplies_unplanned() const override { return true; }

  std::optional<std::int64_t> try_multiply(const UnplannedProduct& product, Stream& on) override {
    on.synchronize();
    return multiply_unplanned(device_, product);
  }

 private:
  template <class Step>
  static void run_items(const Workers& workers, const Step& given, Range items) {
    workers.vectorized([&] {
      const Step step = given;  // which no store of its own can then change
      for (std::int64_t item = items.first, last = items.last; item < last; ++item) step(item);
    });
  }

  Device& device_;
};

}  // namespace

std::unique_ptr<SetupKernels> make_setup_kernels(Device& device) {
  return std::make_unique<CpuSetupKernels>(device);
}

}  // namespace foxgrid::detail::cpu
