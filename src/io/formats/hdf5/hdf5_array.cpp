#include <filesystem>

#include "io/arrays/array_source.hpp"
#include "io/arrays/item_types.hpp"
#include "io/formats/hdf5/hdf5_dataset.hpp"

namespace foxgrid::detail {
namespace {

std::string default_dataset(hid_t file, const std::string& path) {
  if (h5::check(H5Lexists(file, "/values", H5P_DEFAULT)) > 0) return "/values";
  std::vector<std::string> names = h5::object_paths(file);
  std::erase_if(names,
                [&](const std::string& name) { return h5::kind_of(file, name) != H5I_DATASET; });
  if (names.empty()) throw bad_input("{} holds no dataset", path);
  if (names.size() == 1) return names[0];
  throw bad_input("{0} holds {1} datasets, and none is /values; name one, as in {0}:{2} or {0}:{3}",
                  path, names.size(), names[0], names[1]);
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
      file_ = h5::Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, h5::unlocked_access()));
      if (dataset.empty()) dataset = default_dataset(file_, path);
      name_ += ":" + dataset;
      dataset_.emplace(file_, dataset, name_);
      shape_ = {dataset_->type(), vector_length(dataset_->dimensions(), name_)};
    });
    require_same(comm, name_, fmt::format("{} {}", name_of(shape_.type), shape_.count));
  }

  [[nodiscard]] ArrayShape shape() const override { return shape_; }

  void read(const Batch& batch, std::byte* to) override {
    reading([&] { dataset_->read(batch.of(comm_.rank()), to); });
  }

 private:
  // Collective.
  void reading(const std::function<void()>& work) {
    agree(comm_, [&] { h5::reading(name_, work); });
  }

  const Communicator& comm_;
  std::string name_;
  h5::Handle file_;
  std::optional<h5::Dataset> dataset_;
  ArrayShape shape_;
};

}  // namespace

std::unique_ptr<ArraySource> open_hdf5_array(const Communicator& comm, const std::string& path,
                                             const std::string& dataset) {
  return std::make_unique<Hdf5Array>(comm, path, dataset);
}

}  // namespace foxgrid::detail
