#include "kernels/cpu/cgroup.hpp"

#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

namespace foxgrid::detail {
namespace {

using CgroupPath = std::filesystem::path;

bool list_has(const std::string& comma_separated, const std::string& name) {
  return (',' + comma_separated + ',').find(',' + name + ',') != std::string::npos;
}

// The process's group in the hierarchy of a version 1 controller, or with "" in that of version 2.
std::optional<CgroupPath> own_cgroup(const std::string& controller) {
  std::ifstream lines("/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, path)) {
    if (list_has(controllers, controller)) return path;
  }
  return std::nullopt;
}

// The folders of the process's group and of all the ancestors that it can see.
std::vector<CgroupPath> cgroup_folders(const std::string& controller) {
  std::vector<CgroupPath> folders;
  std::ifstream mounts("/proc/self/mountinfo");
  // A line is "id parent device root mount-point ... - type source options".
  for (std::string line; std::getline(mounts, line);) {
    const std::size_t dash = line.find(" - cgroup");
    if (dash == std::string::npos) continue;
    std::string unused;
    std::string root;
    std::string mount_point;
    std::string type;
    std::string options;
    std::istringstream(line) >> unused >> unused >> unused >> root >> mount_point;
    std::istringstream(line.substr(dash)) >> unused >> type >> unused >> options;
    const bool is_version_2 = type == "cgroup2";
    if (!is_version_2 && !list_has(options, controller)) continue;
    const std::optional<CgroupPath> own = own_cgroup(is_version_2 ? "" : controller);
    // A container may mount only the part of the hierarchy that is below `root`.
    const CgroupPath below_root = own ? own->lexically_relative(root) : CgroupPath();
    if (below_root.empty() || *below_root.begin() == "..") continue;
    folders.emplace_back(mount_point);
    for (const CgroupPath& name : below_root) folders.push_back(folders.back() / name);
  }
  return folders;
}

// Where there is no limit, version 2 says "max", and version 1 gives -1 or a huge number.
std::optional<double> bytes_allowed_by(const CgroupPath& folder) {
  constexpr double unlimited = 0x1p62;
  for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
    double bytes = 0;
    if (std::ifstream(folder / file) >> bytes && bytes > 0 && bytes < unlimited) return bytes;
  }
  return std::nullopt;
}

std::optional<double> cores_allowed_by(const CgroupPath& folder) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota > 0 && period > 0) return quota / period;
  return std::nullopt;
}

// Of equal limits the outermost is kept, since the most processes share it.
CgroupLimit tightest_limit(const std::string& controller,
                           std::optional<double> (*allowed_by)(const CgroupPath&)) {
  CgroupLimit tightest;
  for (const CgroupPath& folder : cgroup_folders(controller)) {
    const std::optional<double> amount = allowed_by(folder);
    struct stat status {};
    if (amount && *amount < tightest.amount && stat(folder.c_str(), &status) == 0) {
      tightest = {*amount, status.st_ino};
    }
  }
  return tightest;
}

}  // namespace

CgroupLimit cgroup_memory_limit() { return tightest_limit("memory", bytes_allowed_by); }

CgroupLimit cgroup_cpu_limit() { return tightest_limit("cpu", cores_allowed_by); }

}  // namespace foxgrid::detail
