// Each rank opens the file by itself and reads its own items, so no HDF5 call is collective.
#include <filesystem>

#include "io/array_source.hpp"
#include "io/hdf5.hpp"
#include "io/item_types.hpp"

namespace foxgrid::detail {
namespace {

using h5::check;
using h5::Handle;

std::string default_dataset(hid_t file, const std::string& path) {
  if (check(H5Lexists(file, "/values", H5P_DEFAULT)) > 0) return "/values";
  using Names = std::vector<std::string>;
  Names names;
  const auto collect = [](hid_t group, const char* name, const H5L_info_t* link, void* list) {
    if (link->type != H5L_TYPE_HARD) return herr_t{0};
    const hid_t object = H5Oopen(group, name, H5P_DEFAULT);
    if (object < 0) return herr_t{-1};
    if (H5Iget_type(Handle(object)) == H5I_DATASET) {
      static_cast<Names*>(list)->push_back(std::string("/") + name);
    }
    return herr_t{0};
  };
  check(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, collect, &names));
  if (names.empty()) throw bad_input("{} holds no dataset", path);
  if (names.size() == 1) return names[0];
  throw bad_input("{0} holds {1} datasets, and none is /values; name one, as in {0}:{2} or {0}:{3}",
                  path, names.size(), names[0], names[1]);
}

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
  if (!found) throw bad_input("{} holds neither integers nor reals of up to 64 bits", name);
  return *found;
}

class Hdf5Array final : public ArraySource {
 public:
  Hdf5Array(const Communicator& comm, const std::string& path, std::string dataset)
      : comm_(comm), name_(path) {
    reading([&] {
      if (!std::filesystem::exists(path)) {
        throw bad_input("cannot open {}: no such file{}", path,
                        comm.rank() > 0 ? " on some ranks, and all must see an HDF5 file" : "");
      }
      file_ = Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, h5::unlocked_access()));
      if (dataset.empty()) dataset = default_dataset(file_, path);
      name_ += ":" + dataset;
      open(dataset);
    });
    require_same(comm, name_, fmt::format("{} {}", name_of(shape_.type), shape_.count));
  }

  [[nodiscard]] ArrayShape shape() const override { return shape_; }

  void read(const Batch& batch, std::byte* to) override {
    const Range own = batch.of(comm_.rank());
    reading([&] {
      if (own.empty()) return;
      std::vector<hsize_t> first;
      std::vector<hsize_t> count;
      for (const hsize_t size : dimensions_) {
        first.push_back(size == 1 ? 0 : own.first);
        count.push_back(size == 1 ? 1 : own.size());
      }
      const Handle in_file(H5Dget_space(dataset_));
      const Handle in_memory(
          H5Screate_simple(static_cast<int>(count.size()), count.data(), nullptr));
      if (!count.empty()) {
        check(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, first.data(), nullptr, count.data(),
                                  nullptr));
      }
      check(H5Dread(dataset_, h5::native_type(shape_.type), in_memory, in_file, H5P_DEFAULT, to));
    });
  }

 private:
  void open(const std::string& dataset) {
    const hid_t object = H5Oopen(file_, dataset.c_str(), H5P_DEFAULT);
    if (object < 0) throw bad_input("there is no {}", name_);
    if (H5Iget_type(Handle(object)) != H5I_DATASET) {
      throw bad_input("{} is a group; name a dataset", name_);
    }
    // A chunk that does not fit the cache is decompressed again for each batch.
    const Handle access(H5Pcreate(H5P_DATASET_ACCESS));
    check(H5Pset_chunk_cache(access, H5D_CHUNK_CACHE_NSLOTS_DEFAULT, std::size_t{64} << 20, 1));
    dataset_ = Handle(H5Dopen2(file_, dataset.c_str(), access));
    require_filters();
    shape_.type = item_type_of(Handle(H5Dget_type(dataset_)), name_);
    const Handle space(H5Dget_space(dataset_));
    if (H5Sget_simple_extent_type(space) == H5S_NULL) return;
    dimensions_.resize(check(H5Sget_simple_extent_ndims(space)));
    check(H5Sget_simple_extent_dims(space, dimensions_.data(), nullptr));
    shape_.count = vector_length({dimensions_.begin(), dimensions_.end()}, name_);
  }

  void require_filters() const {
    const Handle creation(H5Dget_create_plist(dataset_));
    for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
      const H5Z_filter_t filter =
          H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
      if (H5Zfilter_avail(filter) > 0) continue;
      throw bad_input("{} needs HDF5's filter {}; set HDF5_PLUGIN_PATH, or compress it with gzip",
                      name_, filter);
    }
  }

  // Collective. What HDF5 cannot read is the file's fault.
  template <class Work>
  void reading(const Work& work) {
    const h5::Silence silence;
    agree(comm_, [&] {
      try {
        work();
      } catch (const Failure& failure) {
        if (failure.blame() == Blame::input) throw;
        throw bad_input("cannot read {}: {}", name_, failure.what());
      }
    });
  }

  const Communicator& comm_;
  std::string name_;
  Handle file_;
  Handle dataset_;
  std::vector<hsize_t> dimensions_;
  ArrayShape shape_;
};

}  // namespace

std::unique_ptr<ArraySource> open_hdf5_array(const Communicator& comm, const std::string& path,
                                             const std::string& dataset) {
  return std::make_unique<Hdf5Array>(comm, path, dataset);
}

}  // namespace foxgrid::detail
