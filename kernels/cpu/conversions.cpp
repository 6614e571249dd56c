#include "kernels/sparse/conversions.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "kernels/cpu/cpu_kernels.hpp"

namespace foxgrid::detail::cpu {
namespace {

template <class T>
class CpuConversions final : public Conversions<T> {
 public:
  CpuConversions(Device& device, const Team& team) : Conversions<T>(device), team_(team) {}

 private:
  void compress(MatrixView<const T> dense, CsrBlock<T>& csr, Stream& on) override {
    on.synchronize();
    std::int32_t* starts = csr.starts.span().data();
    each_nonzero(dense, [&](std::int64_t i, std::int32_t /*j*/, T /*value*/) { ++starts[i + 1]; });
    std::partial_sum(starts, starts + csr.starts.size(), starts);
    csr.columns = Buffer<std::int32_t>(this->device(), starts[csr.rows]);
    csr.values = Buffer<T>(this->device(), starts[csr.rows]);
    std::vector<std::int32_t> next(starts, starts + csr.rows);
    each_nonzero(dense, [&](std::int64_t i, std::int32_t j, T value) {
      csr.columns.span().data()[next[i]] = j;
      csr.values.span().data()[next[i]++] = value;
    });
  }

  void expand(const CsrBlock<T>& csr, MatrixView<T> dense, Stream& on) override {
    on.synchronize();
    const std::int32_t* starts = csr.starts.span().data();
    share_rows(dense, [&](Range own) {
      for (std::int64_t j = 0; j < dense.cols(); ++j) {
        std::fill_n(dense.column(j).data() + own.first, own.size(), T{0});
      }
      for (std::int64_t i = own.first; i < own.last; ++i) {
        for (std::int32_t e = starts[i]; e < starts[i + 1]; ++e) {
          dense.column(csr.columns.span().data()[e]).data()[i] = csr.values.span().data()[e];
        }
      }
    });
  }

  void list_rows(DeviceSpan<const std::int32_t> starts, DeviceSpan<std::int32_t> row_indices,
                 Stream& on) override {
    on.synchronize();
    for (std::int32_t i = 0; i + 1 < starts.size(); ++i) {
      std::fill(row_indices.data() + starts.data()[i], row_indices.data() + starts.data()[i + 1],
                i);
    }
  }

  template <class Body>
  void share_rows(MatrixView<const T> dense, const Body& body) const {
    team_.share(dense.rows(), dense.rows() * dense.cols() * std::int64_t{sizeof(T)}, body);
  }

  // One thread sees all of a row, by rising column.
  template <class Body>
  void each_nonzero(MatrixView<const T> dense, const Body& body) const {
    share_rows(dense, [&](Range own) {
      for (std::int32_t j = 0; j < dense.cols(); ++j) {
        const T* column = dense.column(j).data();
        for (std::int64_t i = own.first; i < own.last; ++i) {
          if (column[i] != 0) body(i, j, column[i]);
        }
      }
    });
  }

  const Team& team_;
};

}  // namespace

template <class T>
std::unique_ptr<Conversions<T>> make_conversions(Device& device, const Team& team) {
  return std::make_unique<CpuConversions<T>>(device, team);
}

template std::unique_ptr<Conversions<float>> make_conversions(Device&, const Team&);
template std::unique_ptr<Conversions<double>> make_conversions(Device&, const Team&);

}  // namespace foxgrid::detail::cpu
