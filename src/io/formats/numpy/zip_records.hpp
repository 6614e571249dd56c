// The records of a ZIP64 archive whose members are stored as they are. Every member's place is
// known beforehand, so the ranks can fill them in together.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace foxgrid::detail {

struct ZipMember {
  std::string name;
  std::int64_t offset = 0;  // of its header
  std::int64_t size = 0;
  std::uint32_t crc = 0;
};

// What comes before a member's content. Its length depends on the name alone.
std::string zip_header(const ZipMember& member);

// What ends the archive, from `offset` on.
std::string zip_directory(std::span<const ZipMember> members, std::int64_t offset);

}  // namespace foxgrid::detail
