#include "io/matrices/variables.hpp"

#include <algorithm>
#include <array>

#include "io/stream/tokens.hpp"

namespace foxgrid::detail {
namespace {

// Where a part has several names, the earlier wins.
constexpr std::array<std::pair<std::string_view, Input::Part>, 8> companion_names{{
    {"b", Input::Part::rhs},
    {"rhs", Input::Part::rhs},
    {"x0", Input::Part::guess},
    {"guess", Input::Part::guess},
    {"coords", Input::Part::coordinates},
    {"coordinates", Input::Part::coordinates},
    {"aux/coord", Input::Part::coordinates},
    {"B", Input::Part::second},
}};

bool goes_with_a_system(const std::string& path) {
  if (path.ends_with("/x_labels")) return true;  // which the command writes beside a solution
  return std::any_of(companion_names.begin(), companion_names.end(), [&](const auto& companion) {
    return companion.second != Input::Part::second &&
           path.ends_with(fmt::format("/{}", companion.first));
  });
}

std::string listed(const std::vector<std::string>& paths) {
  constexpr std::size_t most = 12;
  std::string text;
  for (std::size_t i = 0; i < std::min(paths.size(), most); ++i)
    text += (i > 0 ? ", " : "") + paths[i];
  return paths.size() > most ? text + ", ..." : text;
}

}  // namespace

std::string path_asked_for(const std::string& object) {
  std::string path;
  for (const std::string_view part : split_at(object, '/')) {
    if (!part.empty()) path.append("/").append(part);
  }
  return path;
}

Contents choose_variable(const std::string& file_name, const Variables& variables,
                         const std::string& path) {
  std::set<std::string> paths;
  for (const auto& variable : variables) paths.insert(variable.first);
  Contents contents = choose_paths(file_name, paths, path);
  contents.matrix = variables.at(contents.matrix_path);
  for (const auto& [part, own] : contents.part_paths) contents.parts[part] = variables.at(own);
  return contents;
}

Contents choose_paths(const std::string& file_name, const std::set<std::string>& paths,
                      const std::string& path) {
  const std::vector<std::string> all(paths.begin(), paths.end());
  std::vector<std::string> found;
  for (const std::string& own : all) {
    if (own.starts_with(path + "/")) found.push_back(own);
  }
  if (paths.contains(path)) found = {path};
  if (all.empty()) throw bad_input("{} holds no matrix of numbers", file_name);
  if (found.empty())
    throw bad_input("there is no matrix {}:{}; the file holds {}", file_name, path, listed(all));

  std::vector<std::string> matrices = found;
  if (found.size() > 1) std::erase_if(matrices, goes_with_a_system);
  std::vector<std::string> chosen = matrices;
  if (matrices.size() > 1)
    std::erase_if(chosen, [](const std::string& name) { return !name.ends_with("/A"); });
  if (chosen.size() != 1) {
    throw bad_input("{0} holds {1} matrices and vectors ({2}); name one, as in {0}:{3}", file_name,
                    found.size(), listed(found), found[0]);
  }
  Contents contents{.matrix_path = chosen[0]};
  if (matrices.size() > 1)
    contents.note = fmt::format("{} holds several arrays, and {} was read", file_name, chosen[0]);
  if (path.empty() && goes_with_a_system(chosen[0])) {
    contents.note =
        fmt::format("{} has no array of numbers but {}, which was read", file_name, chosen[0]);
  }
  const std::string group = chosen[0].substr(0, chosen[0].rfind('/') + 1);
  for (const auto& [name, part] : companion_names) {
    const std::string companion = group + std::string(name);
    if (paths.contains(companion) && companion != chosen[0])
      contents.part_paths.emplace(part, companion);
  }
  return contents;
}

}  // namespace foxgrid::detail
