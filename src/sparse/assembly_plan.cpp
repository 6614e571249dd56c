#include "sparse/assembly_plan.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "kernels/primitives/host_lists.hpp"
#include "mpi/ghosts.hpp"

namespace foxgrid::detail {
namespace {

// They must all differ. In a short list, each one's place is a count, which takes no branch.
void sort_columns(std::span<std::int32_t> columns) {
  std::array<std::int32_t, 96> given;
  if (columns.size() > given.size()) return std::sort(columns.begin(), columns.end());
  const std::size_t padded = (columns.size() + 3) / 4 * 4;
  for (std::size_t i = 0; i < padded; ++i) given[i] = i < columns.size() ? columns[i] : INT32_MAX;
  for (const std::int32_t column : std::span(given).first(columns.size())) {
    std::int32_t place = 0;
    for (std::size_t i = 0; i < padded; ++i) place += given[i] < column ? 1 : 0;
    columns[place] = column;
  }
}

// One row of one element.
struct ElementRow {
  const std::int64_t* unknowns;
  std::uint32_t first_value;
  std::uint32_t length;
};

// Groups the terms of one row of a matrix by their columns.
class RowTerms {
 public:
  explicit RowTerms(const LocalNumbering& numbering) : numbering_(numbering), ends_(numbering, 0) {}

  // Calls take(column, terms) for each column, in rising order.
  template <class Take>
  void group(std::span<const ElementRow> parts, const Take& take) {
    listed_.clear();
    columns_.clear();
    for (const ElementRow& part : parts) {
      for (std::uint32_t j = 0; j < part.length; ++j) {
        if (part.unknowns[j] < 0) continue;
        const std::int32_t column = numbering_.local(part.unknowns[j]);
        listed_.emplace_back(column, part.first_value + j);
        if (ends_[column]++ == 0) columns_.push_back(column);
      }
    }
    sort_columns(columns_);
    std::uint32_t count = 0;
    for (const std::int32_t column : columns_) count += std::exchange(ends_[column], count);
    terms_.resize(count);
    for (const auto& [column, term] : listed_) terms_[ends_[column]++] = term;
    std::uint32_t first = 0;
    for (const std::int32_t column : columns_) {
      const std::uint32_t last = std::exchange(ends_[column], 0);
      take(numbering_.global(column), std::span(terms_).subspan(first, last - first));
      first = last;
    }
  }

 private:
  const LocalNumbering& numbering_;
  WithGhosts<std::uint32_t> ends_;  // zero between rows
  std::vector<std::pair<std::int32_t, std::uint32_t>> listed_;
  std::vector<std::int32_t> columns_;
  std::vector<std::uint32_t> terms_;
};

}  // namespace

AssemblyPlan::AssemblyPlan(const Runtime& runtime, Assembled kind, const ElementUnknowns& given,
                           RowPartition rows)
    : kind_(kind), rows_(std::move(rows)) {
  const Communicator& comm = runtime.comm();
  std::vector<Element> elements;
  Mail<std::int64_t> mail;
  agree(comm, [&] {
    elements.reserve(given.counts.size());
    std::span<const std::int64_t> rest = given.unknowns;
    for (const std::int32_t count : given.counts) {
      own_values_ = values_of(elements.emplace_back(Element{rest.first(count), own_values_})).last;
      rest = rest.subspan(count);
    }
    mail = address_elements(elements, comm.rank());
  });
  mail = deliver(comm, std::move(mail));
  agree(comm, [&] {
    list_arrivals(mail, elements);
    narrow<std::uint32_t>(held_values_, "values of elements on one rank");
    plan_sums(runtime, elements);
  });
}

// An element goes whole to each other rank that has one of its rows: its count, then its unknowns.
Mail<std::int64_t> AssemblyPlan::address_elements(const std::vector<Element>& elements,
                                                  int own_rank) {
  std::map<int, std::vector<const Element*>> wanted;
  const Range own = rows_.of(own_rank);
  for (const Element& element : elements) {
    for (const std::int64_t row : element.unknowns) {
      if (row < 0 || own.contains(row)) continue;
      auto& list = wanted[rows_.owner(row)];
      if (list.empty() || list.back() != &element) list.push_back(&element);
    }
  }
  Mail<std::int64_t> mail;
  for (const auto& [rank, list] : wanted) {
    const std::int64_t first = leaving_values_;
    for (const Element* element : list) {
      mail.items.push_back(std::ssize(element->unknowns));
      mail.items.insert(mail.items.end(), element->unknowns.begin(), element->unknowns.end());
      leaving_values_ += leaving_.emplace_back(values_of(*element)).size();
    }
    mail.close_parcel(rank);
    to_send_.push_back({rank, {first, leaving_values_}});
  }
  return mail;
}

void AssemblyPlan::list_arrivals(const Mail<std::int64_t>& arrived,
                                 std::vector<Element>& elements) {
  held_values_ = own_values_;
  for (const Parcel& parcel : arrived.parcels) {
    const std::int64_t first = held_values_;
    for (auto rest = arrived.contents(parcel); !rest.empty(); rest = rest.subspan(1 + rest[0]))
      held_values_ =
          values_of(elements.emplace_back(Element{rest.subspan(1, rest[0]), held_values_})).last;
    to_receive_.push_back({parcel.rank, {first, held_values_}});
  }
}

void AssemblyPlan::plan_sums(const Runtime& runtime, const std::vector<Element>& elements) {
  const Range own = rows_.of(runtime.comm().rank());
  const auto each_own_row = [&](const auto& visit) {
    for (const Element& element : elements) {
      const auto length = static_cast<std::uint32_t>(row_length(element));
      auto first = static_cast<std::uint32_t>(element.first_value);
      for (const std::int64_t row : element.unknowns) {
        if (own.contains(row))
          visit(row - own.first, ElementRow{element.unknowns.data(), first, length});
        first += length;
      }
    }
  };
  std::vector<std::int64_t> ends(own.size() + 1);
  each_own_row([&](std::int64_t row, const ElementRow& /*part*/) { ++ends[row + 1]; });
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<ElementRow> parts(ends.back());
  each_own_row([&](std::int64_t row, const ElementRow& part) { parts[ends[row]++] = part; });
  const auto parts_of = [&](std::int64_t row) {
    const std::int64_t first = row > 0 ? ends[row - 1] : 0;
    return std::span<const ElementRow>(parts).subspan(first, ends[row] - first);
  };

  if (kind_ == Assembled::load) {
    std::vector<std::uint32_t> terms;
    for (std::int64_t row = 0; row < own.size(); ++row) {
      terms.clear();
      for (const ElementRow& part : parts_of(row)) terms.push_back(part.first_value);
      sums_.add(terms);
    }
    return sums_.finish();
  }
  std::vector<std::int64_t> ghosts;
  for (const Element& element : elements) {
    std::copy_if(element.unknowns.begin(), element.unknowns.end(), std::back_inserter(ghosts),
                 [&](std::int64_t unknown) { return unknown >= 0 && !own.contains(unknown); });
  }
  const LocalNumbering numbering(runtime.host_lists(), own, ghosts);
  RowTerms row_terms(numbering);
  for (std::int64_t row = 0; row < own.size(); ++row) {
    row_terms.group(parts_of(row), [&](std::int64_t column, std::span<const std::uint32_t> terms) {
      columns_.push_back(column);
      sums_.add(terms);
    });
    starts_.push_back(std::ssize(columns_));
  }
  sums_.finish();
}

template <class T>
void AssemblyPlan::sum(const Communicator& comm, std::vector<T>& values,
                       std::vector<T>& sums) const {
  const auto bytes = [&](Range part, std::int64_t offset) {
    return std::as_writable_bytes(std::span(values).subspan(offset + part.first, part.size()));
  };
  std::vector<Outgoing> sends;
  std::vector<Incoming> receives;
  agree(comm, [&] {
    sums.resize(sums_.size());
    sends.reserve(to_send_.size());
    receives.reserve(to_receive_.size());
    values.reserve(held_values_ + leaving_values_);
  });
  values.resize(held_values_ + leaving_values_);
  T* copy = values.data() + held_values_;
  for (const Range run : leaving_) copy = std::copy_n(values.data() + run.first, run.size(), copy);
  for (const Parcel& to : to_send_) sends.push_back({to.rank, bytes(to.items, held_values_)});
  for (const Parcel& from : to_receive_) receives.push_back({from.rank, bytes(from.items, 0)});
  comm.exchange(sends, receives);
  sums_.evaluate<T>(values, sums);
  values.resize(own_values_);
}

template void AssemblyPlan::sum(const Communicator&, std::vector<float>&,
                                std::vector<float>&) const;
template void AssemblyPlan::sum(const Communicator&, std::vector<double>&,
                                std::vector<double>&) const;

}  // namespace foxgrid::detail
