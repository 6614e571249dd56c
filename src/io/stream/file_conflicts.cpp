#include "io/stream/file_conflicts.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "io/formats/hdf5/hdf5_objects.hpp"
#include "io/formats/hdf5/hdf5_writer.hpp"
#include "io/stream/input_file.hpp"

namespace foxgrid::detail {
namespace {

using UseKind = FileUse::Kind;

// The same for all names of a file: its inode, or else that of the nearest folder that exists and
// the way from there.
struct FileIdentity {
  dev_t device = 0;
  ino_t inode = 0;
  std::filesystem::path rest = {};

  bool operator==(const FileIdentity&) const = default;
};

FileIdentity identity_of(const std::filesystem::path& path) {
  struct stat status {};
  if (stat(path.empty() ? "." : path.c_str(), &status) == 0) return {status.st_dev, status.st_ino};
  if (!path.has_relative_path()) return {.rest = path};
  FileIdentity identity = identity_of(path.parent_path());
  identity.rest = (identity.rest / path.filename()).lexically_normal();
  return identity;
}

// The shell may have connected a standard stream to a file that is also named.
FileIdentity identity_of_stream(int descriptor) {
  struct stat status {};
  if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode))
    return {status.st_dev, status.st_ino};
  return {.rest = std::to_string(descriptor)};
}

// The file that a use touches.
struct Claim {
  const FileUse& use;
  std::string path;
  std::string object = {};  // in the file, as it was named; empty for all of it
  FileIdentity identity = path != "-" ? identity_of(follow_links(path))
                                      : identity_of_stream(writes() ? STDOUT_FILENO : STDIN_FILENO);

  [[nodiscard]] bool writes() const { return use.kind >= UseKind::result; }

  [[nodiscard]] std::string description() const {
    if (use.kind == UseKind::checkpoint && path != use.name)
      return fmt::format("{} {}, through its temporary file {},", use.role, use.name, path);
    return fmt::format("{} {}", use.role, use.name);
  }
};

std::vector<Claim> claims_of(const std::vector<FileUse>& files) {
  std::vector<Claim> claims;
  for (const FileUse& use : files) {
    if (use.kind < UseKind::result) {
      if (use.name.starts_with("gen:")) continue;
      const InputName input = split_input_name(use.name);
      claims.push_back({use, input.path, input.object});
    } else if (use.kind == UseKind::result || use.kind == UseKind::matrix) {
      const Hdf5Target target = hdf5_object_named(use.name).value_or(Hdf5Target{use.name, ""});
      claims.push_back({use, target.path, target.dataset});
    } else {
      claims.push_back({use, use.name});
      if (use.kind == UseKind::checkpoint) claims.push_back({use, part_file_of(use.name)});
    }
  }
  return claims;
}

bool are_nested(const std::string& a, const std::string& b) {
  return lies_within(a, b) || lies_within(b, a);
}

// For two claims on one file. A result may take the place of an operand, but of no more than that.
bool destroys_input(const Claim& output, const Claim& input) {
  const bool is_result = output.use.kind == UseKind::result;
  const bool is_in_place = is_result && input.use.kind == UseKind::operand;
  if (output.object.empty()) {
    return !is_in_place || !is_whole_file(input.path, input.object);
  }
  const std::string written = plain_hdf5_path(output.path, output.object);
  const auto destroys = [&](const std::string& read, bool may_replace) {
    return are_nested(written, read) && !(may_replace && written == read);
  };
  const Hdf5Reads reads = hdf5_objects_read(input.path, input.object);
  for (const std::string& read : reads.matrix) {
    if (destroys(read, is_in_place)) return true;
  }
  if (input.use.kind != UseKind::system) return false;
  for (const auto& [part, read] : reads.companions) {
    if (part == Input::Part::rhs && destroys(read, is_result)) return true;
    if (part == Input::Part::coordinates && destroys(read, false)) return true;
  }
  return false;
}

// For two claims on one file.
bool destroys_output(const Claim& later, const Claim& earlier) {
  if (later.object.empty()) return true;
  if (!earlier.object.empty()) {
    return are_nested(plain_hdf5_path(later.path, later.object),
                      plain_hdf5_path(earlier.path, earlier.object));
  }
  // The earlier one makes a new file, which has no links.
  return earlier.use.dataset.empty() || !is_hdf5_name(earlier.path) ||
         are_nested(plain_hdf5_path("", later.object), plain_hdf5_path("", earlier.use.dataset));
}

}  // namespace

void refuse_conflicts(const std::vector<FileUse>& files) {
  const std::vector<Claim> claims = claims_of(files);
  for (const Claim& output : claims) {
    for (const Claim& other : claims) {
      if (!output.writes() || other.identity != output.identity) continue;
      const auto conflict = [&](std::string_view outcome) {
        return bad_input("{} and {} name the same file{}, so {}; give the output another name",
                         output.description(), other.description(),
                         output.object.empty() ? "" : " and overlap in it", outcome);
      };
      if (!other.writes() && destroys_input(output, other))
        throw conflict("the input would be lost");
      if (other.writes() && &other.use < &output.use && destroys_output(output, other))
        throw conflict("they would overwrite each other");
    }
  }
}

}  // namespace foxgrid::detail
