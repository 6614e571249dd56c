#include "sparse/galerkin_product.hpp"

namespace foxgrid::detail {
namespace {

// Room for the rows of left * right: a column for each term.
class ProductRoom {
 public:
  // Collective. Only counts the terms. It borrows both factors.
  ProductRoom(const SetupSite& site, const DeviceBlocks& left, const RowsWithGhosts& right)
      : site_(site), left_(left), right_(right), rows_(left.local_rows()) {
    agree(site.comm, [&] {
      terms_before_ = site.make<std::int64_t>(rows_ + 1);
      site.each(rows_, CountTerms{left.graph(), right, terms_before_.data()},
                4 * left.columns.span().bytes());
      terms_ = site.counts_to_starts(terms_before_);
    });
  }

  [[nodiscard]] std::int64_t terms() const { return terms_; }

  // For a result with these columns.
  ProductColumns allocate(const LocalNumbering& numbering) {
    lists_ = site_.make<std::int32_t>(terms_);
    firsts_ = site_.make<std::int64_t>(rows_);
    counts_ = site_.make<std::int64_t>(rows_ + 1);
    return {rows_,         left_.columns.size(), left_.view(),
            right_,        numbering.numbers(),  terms_before_.data(),
            lists_.data(), firsts_.data(),       counts_.data()};
  }

  void pack(DeviceBlocks& product, const double* values = nullptr) const {
    pack_rows(site_, {firsts_.data(), lists_.data(), values}, counts_, product);
  }

 private:
  const SetupSite& site_;
  const DeviceBlocks& left_;
  RowsWithGhosts right_;
  std::int64_t rows_;
  std::int64_t terms_ = 0;
  SharedList<std::int64_t> terms_before_;
  SharedList<std::int32_t> lists_;
  SharedList<std::int64_t> firsts_;
  SharedList<std::int64_t> counts_;
};

// Collective.
bool exceeds(const SetupSite& site, std::int64_t own, std::int64_t limit) {
  return limit < INT64_MAX && site.comm.reduced(own, MPI_SUM) > limit;
}

// Collective.
std::optional<DevicePattern> pattern_of_product(const SetupSite& site, const DevicePattern& left,
                                                const DevicePattern& right, const RowHalo& halo,
                                                std::int64_t most_terms) {
  const DeviceBlocks graph{left, 0, 0};
  ProductRoom room(site, graph, halo.pattern(right));
  if (exceeds(site, room.terms(), most_terms)) return std::nullopt;
  DeviceBlocks product{{left.rows, right.cols}};
  agree(site.comm, [&] {
    product.numbering = halo.numbering();
    site.list_columns(room.allocate(product.numbering));
    room.pack(product);
  });
  return product;
}

}  // namespace

GalerkinProduct::GalerkinProduct(const SetupSite& site, DeviceBlocks r, const DevicePattern& a,
                                 DeviceBlocks p)
    : r_(std::move(r)),
      p_(std::move(p)),
      of_a_(site, r_.numbering, a),
      of_p_(site, of_a_.numbering(), p_),
      rows_of_p_(of_p_.rows(site, p_, fetched_of_p_)) {}

auto GalerkinProduct::find_patterns(const SetupSite& site, const DevicePattern& a,
                                    ProductLimits limits) const -> std::optional<Patterns> {
  const auto ra = pattern_of_product(site, r_, a, of_a_, limits.terms);
  if (!ra) return std::nullopt;
  const auto rap = pattern_of_product(site, *ra, p_, of_p_, limits.terms);
  if (!rap || exceeds(site, rap->columns.size(), limits.blocks)) return std::nullopt;
  std::optional<Patterns> found;
  agree(site.comm, [&] {
    found = {*ra, *rap, *rap};
    drop_unused_ghosts(site, found->result);
  });
  return found;
}

std::optional<DeviceBlocks> GalerkinProduct::of(const SetupSite& site, const DeviceBlocks& a,
                                                ProductLimits limits) {
  if (!patterns_) patterns_ = find_patterns(site, a, limits);
  if (!patterns_) return std::nullopt;
  SharedList<const double> fetched_of_a;
  const RowsWithGhosts rows_of_a = of_a_.rows(site, a, fetched_of_a);
  DeviceBlocks product;
  agree(site.comm, [&] {
    const auto& [ra, rap, result] = *patterns_;
    product = {result, r_.height, p_.width};
    const auto values = site.make<double>(product.columns.size() * product.block_values());
    site.multiply({r_.local_rows(), ra.columns.size(), r_.view(), rows_of_a, ra.graph(), rows_of_p_,
                   rap.graph(), rap.numbering.numbers(), values.data()});
    product.values = values;
  });
  return product;
}

std::optional<DeviceBlocks> GalerkinProduct::first_of(const SetupSite& site, const DeviceBlocks& a,
                                                      ProductLimits limits) {
  if (p_.block_values() > 1 || !site.multiplies_unplanned()) return of(site, a, limits);
  DeviceBlocks product{{r_.rows, p_.cols}};
  std::optional<std::int64_t> terms;  // with P
  {
    SharedList<const double> fetched_of_a;
    ProductRoom room(site, r_, of_a_.rows(site, a, fetched_of_a));
    if (exceeds(site, room.terms(), limits.terms)) return std::nullopt;
    agree(site.comm, [&] {
      product.numbering = of_p_.numbering();
      const auto values = site.make<double>(room.terms());
      terms = site.try_multiply({room.allocate(product.numbering), rows_of_p_, values.data()});
      if (terms) room.pack(product, values.data());
    });
  }
  if (site.comm.any(!terms)) return of(site, a, limits);
  if (exceeds(site, *terms, limits.terms) || exceeds(site, product.columns.size(), limits.blocks))
    return std::nullopt;
  agree(site.comm, [&] { drop_unused_ghosts(site, product); });
  return product;
}

}  // namespace foxgrid::detail
