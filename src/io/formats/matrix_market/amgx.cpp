#include "io/formats/matrix_market/amgx.hpp"

#include "io/formats/sectioned_text/sections.hpp"
#include "io/formats/sectioned_text/text_variables.hpp"

namespace foxgrid::detail {

std::unique_ptr<Source> open_amgx(Runtime& runtime, InputFile file, const MarketHeader& header,
                                  const InputOptions& options) {
  using enum NumberBlock::Kind;
  constexpr std::int64_t largest_block = 64;
  const AmgxKeywords& amgx = header.amgx;
  const std::int64_t n = header.shape.rows;
  const auto text = std::make_shared<ParsedNumbers>(runtime.comm(), file.name);
  if (!header.shape.sparse || header.pattern || n != header.shape.cols)
    throw refusal("{}: an %%AMGX line needs a square matrix of coordinates and values", file.name);
  const std::int64_t side = amgx.diagonal ? amgx.block_size : 1;
  if (side < 1 || side > largest_block || n % side != 0)
    throw refusal("{}: its {} rows do not make the blocks of {} that its %%AMGX line declares",
                  file.name, n, side);
  read_sections(std::move(file), header.lines, {nullptr, parse_reals}, *text)[0].require_no_fault();

  PlainLayout layout{"mtx",
                     {0, n, n, triplets, header.entries, amgx.base0 ? 0 : 1, header.symmetry}};
  std::int64_t next = std::min(layout.matrix.end(), text->count());
  checked_block(*text, layout.matrix, next, header.lines);

  std::vector<Input::Part> vectors;
  if (amgx.rhs) vectors.push_back(Input::Part::rhs);
  if (amgx.solution) vectors.push_back(Input::Part::guess);
  const std::int64_t on_diagonal = amgx.diagonal ? n * side : 0;
  const std::int64_t needed = on_diagonal + n * std::ssize(vectors);
  const std::int64_t found = text->count() - next;
  // AMGX writes its length before each vector, and files from elsewhere leave that out.
  const bool has_lengths = found == needed + std::ssize(vectors);
  if (found != needed && !has_lengths) {
    throw refusal("{}: its %%AMGX line declares {} values after the entries, but there are {}",
                  text->name(), needed, found);
  }
  if (amgx.diagonal) {
    layout.diagonal = {.first = next,
                       .rows = n,
                       .cols = n,
                       .kind = diagonal,
                       .entries = on_diagonal,
                       .side = side};
    next += on_diagonal;
  }
  for (const Input::Part part : vectors) {
    if (has_lengths && text->count_at(next++) != n) {
      throw refusal(
          "{}, line {}: this must be the length of a vector, {}, or there is a value too many",
          text->name(), text->line_of(next - 1), n);
    }
    layout.add(part, {next, n, 1});
    next += n;
  }
  return open_layout(runtime, text, std::move(layout), options);
}

}  // namespace foxgrid::detail
