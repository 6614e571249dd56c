#include "io/formats/hdf5/hdf5_dataset.hpp"

#include "io/arrays/item_types.hpp"
#include "kernels/base/failure.hpp"

namespace foxgrid::detail::h5 {
namespace {

ItemType item_type_of(hid_t type, const std::string& name) {
  const H5T_class_t kind = H5Tget_class(type);
  const std::size_t bits = 8 * H5Tget_size(type);
  std::optional<ItemType> found;
  // h5py stores a bool as an enumeration.
  if (kind == H5T_ENUM && bits == 8 && H5Tget_nmembers(type) == 2) found = ItemType::u8;
  if (kind == H5T_FLOAT) found = item_type_named(fmt::format("f{}", bits == 16 ? 32 : bits));
  if (kind == H5T_INTEGER) {
    found = item_type_named(fmt::format("{}{}", H5Tget_sign(type) == H5T_SGN_2 ? 'i' : 'u', bits));
  }
  if (kind == H5T_COMPOUND && H5Tget_nmembers(type) == 2) {
    throw bad_input("{} holds pairs, neither integers nor reals; complex values are not supported",
                    name);
  }
  if (!found) throw bad_input("{} holds neither integers nor reals of up to 64 bits", name);
  return *found;
}

void require_filters(hid_t dataset, const std::string& name) {
  const Handle creation(H5Dget_create_plist(dataset));
  for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
    if (H5Zfilter_avail(filter) > 0) continue;
    throw bad_input("{} needs HDF5's filter {}; set HDF5_PLUGIN_PATH, or compress it with gzip",
                    name, filter);
  }
}

}  // namespace

void reading(const std::string& name, const std::function<void()>& work) {
  const Silence silence;
  try {
    work();
  } catch (const Failure& failure) {
    if (failure.blame() == Blame::input) throw;
    throw bad_input("cannot read {}: {}", name, failure.what());
  }
}

std::vector<std::string> object_paths(hid_t file) {
  using Paths = std::vector<std::string>;
  Paths paths;
  const auto collect = [](hid_t, const char* name, const H5L_info_t* link, void* list) {
    if (link->type == H5L_TYPE_HARD) static_cast<Paths*>(list)->push_back(std::string("/") + name);
    return herr_t{0};
  };
  check(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, collect, &paths));
  return paths;
}

H5I_type_t kind_of(hid_t place, const std::string& path) {
  const hid_t object = H5Oopen(place, path.c_str(), H5P_DEFAULT);
  return object < 0 ? H5I_BADID : H5Iget_type(Handle(object));
}

Dataset::Dataset(hid_t place, const std::string& path, const std::string& name) {
  const H5I_type_t kind = kind_of(place, path);
  if (kind == H5I_BADID) throw bad_input("there is no {}", name);
  if (kind != H5I_DATASET) throw bad_input("{} is a group; name a dataset", name);
  // A chunk that does not fit the cache is decompressed again for each read.
  const Handle access(H5Pcreate(H5P_DATASET_ACCESS));
  check(H5Pset_chunk_cache(access, H5D_CHUNK_CACHE_NSLOTS_DEFAULT, std::size_t{64} << 20, 1));
  dataset_ = Handle(H5Dopen2(place, path.c_str(), access));
  require_filters(dataset_, name);
  type_ = item_type_of(Handle(H5Dget_type(dataset_)), name);
  const Handle space(H5Dget_space(dataset_));
  std::vector<hsize_t> sizes(check(H5Sget_simple_extent_ndims(space)));
  check(H5Sget_simple_extent_dims(space, sizes.data(), nullptr));
  dimensions_.assign(sizes.begin(), sizes.end());
  if (H5Sget_simple_extent_type(space) == H5S_NULL) dimensions_ = {0};
}

std::int64_t Dataset::stored_bytes() const {
  return static_cast<std::int64_t>(H5Dget_storage_size(dataset_));
}

void Dataset::read(Range items, std::byte* to) const {
  const Handle in_file(H5Dget_space(dataset_));
  const int axes = static_cast<int>(dimensions_.size());
  // Each hyperslab is the most that can be taken along one axis, with the later axes whole.
  while (!items.empty()) {
    std::vector<hsize_t> first(axes);
    std::vector<hsize_t> count(axes, 1);
    std::int64_t taken = 1;
    std::int64_t step = 1;
    for (int axis = axes - 1; axis >= 0; step *= dimensions_[axis--]) {
      const std::int64_t index = items.first / step % dimensions_[axis];
      first[axis] = index;
      if (taken < step) continue;
      const std::int64_t length = std::min(dimensions_[axis] - index, items.size() / step);
      count[axis] = length;
      taken *= length;
    }
    const Handle in_memory(H5Screate_simple(axes, count.data(), nullptr));
    if (axes > 0) {
      check(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, first.data(), nullptr, count.data(),
                                nullptr));
    }
    check(H5Dread(dataset_, native_type(type_), in_memory, in_file, H5P_DEFAULT, to));
    items.first += taken;
    to += taken * bytes_of(type_);
  }
}

}  // namespace foxgrid::detail::h5
