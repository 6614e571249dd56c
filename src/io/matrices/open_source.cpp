// Finds a file's format, and hands it to the reader.
#include <algorithm>
#include <array>

#include "io/formats/binary_readers.hpp"
#include "io/formats/matrix_market/market_header.hpp"
#include "io/formats/tar/tar_reader.hpp"
#include "io/formats/text_readers.hpp"
#include "io/stream/tokens.hpp"

namespace foxgrid::detail {
namespace {

enum class Reader { market, plain, octave, petsc_text, hypre, deck, archive, binary };

struct NamedFormat {
  std::string_view name;
  Reader reader;
};

constexpr std::array<NamedFormat, 19> known_formats{{
    {"mtx", Reader::market},     {"table", Reader::plain},
    {"csv", Reader::plain},      {"triplets", Reader::plain},
    {"sized", Reader::plain},    {"system", Reader::plain},
    {"csr-text", Reader::plain}, {"tar", Reader::archive},
    {"hb", Reader::binary},      {"petsc", Reader::binary},
    {"npy", Reader::binary},     {"npz", Reader::binary},
    {"hdf5", Reader::binary},    {"mat", Reader::binary},
    {"octave", Reader::octave},  {"petsc-text", Reader::petsc_text},
    {"hypre", Reader::hypre},    {"abaqus", Reader::plain},
    {"inp", Reader::deck},
}};

// What is found only by its numbers has no name yet.
Reader reader_of(std::string_view format) {
  for (const NamedFormat& known : known_formats) {
    if (known.name == format) return known.reader;
  }
  return Reader::plain;
}

// What people get when a download goes wrong, or have not unpacked.
void refuse_other_content(const std::string& name, std::string_view start) {
  if (std::all_of(start.begin(), start.end(), is_blank) && std::ssize(start) < long_line) {
    throw bad_input("{}: the file is empty", name);
  }
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 6> known{{
      {"<!doctype", "an HTML page, not a matrix; download the file itself"},
      {"<html", "an HTML page, not a matrix; download the file itself"},
      {"<head", "an HTML page, not a matrix; download the file itself"},
      {"<?xml", "an XML or web page, not a matrix; download the file itself"},
      {"version https://git-lfs", "a Git LFS pointer, not the data; run git lfs pull"},
      {"\x1f\x8b", "gzipped twice; undo one with gunzip"},
  }};
  std::string words;
  for (const std::string& word : lower_case_words(start.substr(0, 1024))) words += word + ' ';
  for (const auto& [prefix, what] : known) {
    if (words.starts_with(prefix)) throw bad_input("{} is {}", name, what);
  }
}

// "auto" for numbers without a banner.
std::string format_of(const InputFile& file, const std::string& named) {
  const std::string_view start = file.stream->peek();
  if (is_tar(start)) return "tar";
  refuse_other_content(file.name, start);
  if (named == "tar") throw bad_input("{} is not a tar archive", file.name);
  if (reader_of(named) != Reader::plain) return named;

  std::string_view found = binary_format_of(start);
  if ((found.empty() || found == "hb") && has_market_banner(start)) found = "mtx";
  if (named != "auto" && !found.empty() && found != "hb") {
    throw bad_input("{} has the format {}, not {}; leave out --format", file.name, found, named);
  }
  if (named == "auto" && found.empty()) found = exported_format_of(start, file.name);
  if (named == "auto" && !found.empty()) return std::string(found);
  if (start.find('\0') != std::string_view::npos) {
    throw bad_input("{} is binary, and in none of the formats that can be read", file.name);
  }
  return named;
}

InputFile open_named(const std::string& name) {
  const InputName parts = split_input_name(name);
  return {display_name(parts.path), parts.object, std::make_unique<TextStream>(parts.path)};
}

}  // namespace

void check_format(const std::string& name) {
  std::string choices = "auto";
  for (const NamedFormat& known : known_formats) {
    if (known.name == name || name == "auto") return;
    choices.append(", ").append(known.name);
  }
  throw refusal("there is no format '{}'; the choices are {}", name, choices);
}

std::unique_ptr<Source> open_file(Runtime& runtime, InputFile file, const InputOptions& options) {
  const Communicator& comm = runtime.comm();
  std::string format;
  agree(comm, [&] {
    if (comm.rank() == 0) format = format_of(file, options.format);
  });
  comm.broadcast(format, 0);
  const Reader reader = reader_of(format);
  if (reader == Reader::binary) return open_binary(runtime, format, std::move(file), options);
  if (reader == Reader::octave) return open_octave(runtime, std::move(file), options);
  if (reader == Reader::petsc_text) return open_petsc_text(runtime, std::move(file), options);
  if (!file.object.empty()) {
    throw refusal("{} has no named parts, so it has no {}", file.name, in_quotes(file.object));
  }
  if (reader == Reader::market) return open_matrix_market(runtime, std::move(file), options);
  if (reader == Reader::plain) return open_plain_text(runtime, std::move(file), options);
  if (reader == Reader::hypre) return open_hypre(runtime, std::move(file), options);
  if (reader == Reader::deck) return open_input_deck(runtime, std::move(file), options);
  InputOptions of_member = options;
  if (options.format == "tar") of_member.format = "auto";
  return open_archive(runtime, std::move(file), of_member);
}

std::unique_ptr<Source> open_source(Runtime& runtime, const std::string& name,
                                    const InputOptions& options) {
  check_format(options.format);
  if (!options.if_in_doubt.empty()) check_format(options.if_in_doubt);
  if (name.starts_with("gen:")) {
    if (options.symmetric) throw refusal("{} is made whole, so it cannot be mirrored", name);
    return open_generator(runtime, name);
  }
  const Communicator& comm = runtime.comm();
  InputFile file;
  agree(comm, [&] {
    if (comm.rank() == 0) file = open_named(name);
  });
  comm.broadcast(file.name, 0);
  comm.broadcast(file.object, 0);
  return open_file(runtime, std::move(file), options);
}

}  // namespace foxgrid::detail
