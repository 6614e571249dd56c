// The choice among the named matrices of a file.
#pragma once

#include <map>
#include <set>
#include <string>

#include "io/matrices/stored_matrix.hpp"
#include "io/stream/binary_file.hpp"

namespace foxgrid::detail {

// By path, such as "/Problem/A".
using Variables = std::map<std::string, MatrixOpener>;

// The path that the user gave, in that form. Empty if none was given.
std::string path_asked_for(const std::string& object);

// The variable at `path`. If that is a group or empty: the one in it that is called A, or the only
// one that is not a part of a system. Its companions are those beside it, by their usual names.
Contents choose_variable(const std::string& file_name, const Variables& variables,
                         const std::string& path);
// The same choice, of which it fills in only the paths and the note.
Contents choose_paths(const std::string& file_name, const std::set<std::string>& paths,
                      const std::string& path);

}  // namespace foxgrid::detail
