// The fields are those of PKWARE's APPNOTE.TXT, sections 4.3 and 4.5.3.
#include "io/formats/numpy/zip_records.hpp"

namespace foxgrid::detail {
namespace {

constexpr int zip64_version = 45;
constexpr int zip64_tag = 1;
constexpr std::int64_t in_zip64_field = -1;

class ZipRecord {
 public:
  explicit ZipRecord(std::string_view signature) : bytes_(signature) {}

  ZipRecord& add(int size, std::int64_t number) {
    for (int i = 0; i < size; ++i) bytes_ += static_cast<char>(number >> (8 * i));
    return *this;
  }
  ZipRecord& add(std::string_view text) {
    bytes_ += text;
    return *this;
  }
  // What a header and a directory entry share. The date is fixed, so that the bytes repeat.
  ZipRecord& describe(const ZipMember& member, int extra_bytes) {
    constexpr int first_of_january_1980 = 0x21;
    add(2, zip64_version).add(2, /*flags*/ 0).add(2, /*stored*/ 0);
    add(2, /*midnight*/ 0).add(2, first_of_january_1980);
    add(4, member.crc).add(4, in_zip64_field).add(4, in_zip64_field);
    return add(2, std::ssize(member.name)).add(2, extra_bytes);
  }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

}  // namespace

std::string zip_header(const ZipMember& member) {
  ZipRecord header("PK\3\4");
  header.describe(member, 20).add(member.name);
  return header.add(2, zip64_tag).add(2, 16).add(8, member.size).add(8, member.size).bytes();
}

std::string zip_directory(std::span<const ZipMember> members, std::int64_t offset) {
  std::string directory;
  for (const ZipMember& member : members) {
    ZipRecord entry("PK\1\2");
    entry.add(2, zip64_version).describe(member, 28);
    entry.add(2, /*comment*/ 0).add(2, /*disk*/ 0).add(6, /*attributes*/ 0);
    entry.add(4, in_zip64_field).add(member.name).add(2, zip64_tag).add(2, 24);
    directory += entry.add(8, member.size).add(8, member.size).add(8, member.offset).bytes();
  }
  const std::int64_t count = std::ssize(members);
  const std::int64_t size = std::ssize(directory);
  ZipRecord end("PK\6\6");
  end.add(8, /*bytes that follow*/ 44).add(2, zip64_version).add(2, zip64_version);
  end.add(8, /*disks*/ 0).add(8, count).add(8, count).add(8, size).add(8, offset);
  end.add("PK\6\7").add(4, /*disk*/ 0).add(8, offset + size).add(4, /*disks*/ 1);
  end.add("PK\5\6").add(4, /*disks*/ 0).add(2, count).add(2, count).add(4, size);
  return directory + end.add(4, in_zip64_field).add(2, /*comment*/ 0).bytes();
}

}  // namespace foxgrid::detail
