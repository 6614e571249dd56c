#include "kernels/cuda/shared_library.hpp"

#include <dlfcn.h>

#include "kernels/base/failure.hpp"

namespace foxgrid::detail {

SharedLibrary::SharedLibrary(std::string name, const std::string& soname, const char* any_symbol)
    : name_(std::move(name)), handle_(RTLD_DEFAULT) {
  if (dlsym(RTLD_DEFAULT, any_symbol) != nullptr) return;
  constexpr int flags = RTLD_LAZY | RTLD_LOCAL;
  handle_ = dlopen(soname.c_str(), flags);
  if (handle_ != nullptr) return;
  const std::string cause = dlerror();
#ifdef FOXGRID_TOOLKIT_LIBRARIES
  handle_ = dlopen(fmt::format("{}/{}", FOXGRID_TOOLKIT_LIBRARIES, soname).c_str(), flags);
#endif
  if (handle_ == nullptr) {
    throw machine_failure("{} cannot be loaded ({}); add its folder to LD_LIBRARY_PATH", name_,
                          cause);
  }
}

void* SharedLibrary::address(const char* symbol) const {
  void* found = dlsym(handle_, symbol);
  if (found == nullptr) throw machine_failure("this {} is too old: it has no {}", name_, symbol);
  return found;
}

}  // namespace foxgrid::detail
