// The switch in the copy of the kernels that mutants.cmake makes.
#pragma once

#include <cstdlib>
#include <string_view>

#define FOXGRID_IS_MUTANT(name)                                           \
  [] {                                                                    \
    static const char* const chosen = std::getenv("FOXGRID_MUTANT");      \
    static const bool is_on = chosen && std::string_view(name) == chosen; \
    return is_on;                                                         \
  }()
