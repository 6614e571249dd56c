#include "sparse/galerkin_product.hpp"

namespace foxgrid::detail {
namespace {

// Collective.
std::optional<DevicePattern> pattern_of_product(const SetupSite& site, const DevicePattern& left,
                                                const DevicePattern& right, const RowHalo& halo,
                                                std::int64_t most_terms) {
  const std::int64_t rows = left.local_rows();
  const RowsWithGhosts named = halo.pattern(right);
  SharedList<std::int64_t> terms_before;
  std::int64_t terms = 0;
  agree(site.comm, [&] {
    terms_before = site.make<std::int64_t>(rows + 1);
    site.each(rows, CountTerms{left.graph(), named, terms_before.data()},
              4 * left.columns.span().bytes());
    terms = site.counts_to_starts(terms_before);
  });
  if (site.comm.reduced(terms, MPI_SUM) > most_terms) return std::nullopt;

  DeviceBlocks product{{left.rows, right.cols}};
  agree(site.comm, [&] {
    product.numbering = halo.numbering();
    const auto lists = site.make<std::int32_t>(terms);
    const auto firsts = site.make<std::int64_t>(rows);
    const auto counts = site.make<std::int64_t>(rows + 1);
    site.list_columns({rows, left.columns.size(), left.graph(), named, product.numbering.numbers(),
                       terms_before.data(), lists.data(), firsts.data(), counts.data()});
    pack_rows(site, {firsts.data(), lists.data()}, counts, product);
  });
  return product;
}

}  // namespace

GalerkinProduct::GalerkinProduct(const SetupSite& site, DeviceBlocks r, DeviceBlocks p,
                                 RowHalo of_a, RowHalo of_p, DevicePattern ra, DevicePattern rap)
    : r_(std::move(r)),
      p_(std::move(p)),
      of_a_(std::move(of_a)),
      of_p_(std::move(of_p)),
      rows_of_p_(of_p_.rows(site, p_, fetched_of_p_)),
      ra_(std::move(ra)),
      rap_(std::move(rap)) {
  agree(site.comm, [&] { drop_unused_ghosts(site, result_ = rap_); });
}

std::optional<GalerkinProduct> GalerkinProduct::plan(const SetupSite& site, const DeviceBlocks& r,
                                                     const DevicePattern& a, const DeviceBlocks& p,
                                                     std::int64_t most_terms) {
  RowHalo of_a(site, r.numbering, a);
  std::optional<DevicePattern> ra = pattern_of_product(site, r, a, of_a, most_terms);
  if (!ra) return std::nullopt;
  RowHalo of_p(site, ra->numbering, p);
  std::optional<DevicePattern> rap = pattern_of_product(site, *ra, p, of_p, most_terms);
  if (!rap) return std::nullopt;
  return GalerkinProduct(site, r, p, std::move(of_a), std::move(of_p), std::move(*ra),
                         std::move(*rap));
}

DeviceBlocks GalerkinProduct::of(const SetupSite& site, const DeviceBlocks& a) const {
  SharedList<const double> fetched_of_a;
  const RowsWithGhosts rows_of_a = of_a_.rows(site, a, fetched_of_a);
  DeviceBlocks product;
  agree(site.comm, [&] {
    product = {result_, r_.height, p_.width};
    const auto values = site.make<double>(product.columns.size() * product.block_values());
    site.multiply({r_.local_rows(), ra_.columns.size(), r_.view(), rows_of_a, ra_.graph(),
                   rows_of_p_, rap_.graph(), rap_.numbering.numbers(), values.data()});
    product.values = values;
  });
  return product;
}

}  // namespace foxgrid::detail
