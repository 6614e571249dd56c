// NVIDIA's libraries are loaded when first needed and never linked, so a program starts anywhere.
#pragma once

#include <string>

namespace foxgrid::detail {

// Stays loaded until the process ends.
class SharedLibrary {
 public:
  // Takes the process's own copy if that has `any_symbol`, and otherwise loads `soname`, from the
  // loader's path or the Toolkit that the build used. Throws a Failure that has `name` in it.
  SharedLibrary(std::string name, const std::string& soname, const char* any_symbol);

  // Throws a Failure if the library lacks it.
  [[nodiscard]] void* address(const char* symbol) const;

 private:
  std::string name_;
  void* handle_;
};

}  // namespace foxgrid::detail

#define FOXGRID_SYMBOL_NAME(function) #function

// Declares a member with the name and type of a function from the library's header. A name that the
// header defines as another, such as cublasCreate, stands for that other.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define FOXGRID_LOADED(library, function) \
  decltype(&::function) function =        \
      reinterpret_cast<decltype(&::function)>((library).address(FOXGRID_SYMBOL_NAME(function)))
// NOLINTEND(bugprone-macro-parentheses)
