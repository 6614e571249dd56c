#include "krylov/spectrum.hpp"

#include <algorithm>

#include "krylov/cg.hpp"
#include "linalg/diagonal.hpp"
#include "sparse/setup_site.hpp"

namespace foxgrid::detail {
namespace {

template <class T>
class SpectrumEstimate {
 public:
  SpectrumEstimate(Operator<T>& a, DeviceSpan<const T> inverse_diagonal)
      : site_(SetupSite::on_device(a.runtime())),
        weights_(site_.zeros<T>(a.leaves().padded_rows)),
        jacobi_(a.runtime(), a.leaves(), inverse_diagonal),
        state_(LinearSystem<T>{a, jacobi_, {weights_.span(), inverse_diagonal}}, 1, Load::none),
        cg_(state_) {
    const Range own = a.own_rows();
    const auto left_out = site_.zeros<std::int64_t>(1);
    site_.each(own.size(), MakeRandomLoad<T>{inverse_diagonal.data(), own.first, weights_.data(),
                                             state_.r.view().data(), left_out.data()});
    loaded_rows_ = own.size() - site_.read(left_out);
  }

  // Collective.
  Spectrum run(int most_steps) {
    Device& device = site_.runtime.device();
    Stream& on = site_.runtime.compute();
    // The load makes rz, and rr with its weights, start as the number of rows.
    const auto rz = static_cast<double>(site_.comm.reduced(loaded_rows_, MPI_SUM));
    Iteration it{.phase = Phase::running,
                 .rz = rz,
                 .count_limit = most_steps,
                 .rr_target = 1e-6,
                 .rz_ceiling = 1e30 * rz,
                 .rz_settled = -1};
    upload(device, std::span(&it, 1), state_.iterations.span(), on);

    cg_.start(on);
    LanczosMatrix lanczos;
    for (int seen = 0; it.running();) {
      cg_.advance(std::min(most_steps - seen, batch_length), on);
      download(device, state_.iterations.span(), std::span(&it, 1), on);
      while (seen < it.count) lanczos.add(it.recent[++seen % batch_length]);
    }
    Spectrum ends = lanczos.spectrum(1e-10);
    ends.indefinite = it.phase == Phase::indefinite;
    return ends;
  }

 private:
  const SetupSite site_;
  SharedList<T> weights_;
  Diagonal<T> jacobi_;
  State<T> state_;
  Cg<T> cg_;
  std::int64_t loaded_rows_ = 0;
};

}  // namespace

template <class T>
std::function<Spectrum()> prepare_spectrum(Operator<T>& a, DeviceSpan<const T> inverse_diagonal,
                                           int most_steps) {
  std::function<Spectrum()> run;
  agree(a.runtime().comm(), [&] {
    run = [estimate = std::make_shared<SpectrumEstimate<T>>(a, inverse_diagonal), most_steps] {
      return estimate->run(most_steps);
    };
  });
  return run;
}

template <class T>
Spectrum estimate_spectrum(Operator<T>& a, const std::vector<T>& inverse_diagonal, int most_steps) {
  SharedList<const T> inverse;
  agree(a.runtime().comm(),
        [&] { inverse = SetupSite::on_device(a.runtime()).borrowed(inverse_diagonal); });
  return prepare_spectrum(a, inverse.span(), most_steps)();
}

template std::function<Spectrum()> prepare_spectrum(Operator<float>&, DeviceSpan<const float>, int);
template std::function<Spectrum()> prepare_spectrum(Operator<double>&, DeviceSpan<const double>,
                                                    int);
template Spectrum estimate_spectrum(Operator<float>&, const std::vector<float>&, int);
template Spectrum estimate_spectrum(Operator<double>&, const std::vector<double>&, int);

}  // namespace foxgrid::detail
