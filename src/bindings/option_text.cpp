#include "bindings/option_text.hpp"

#include <algorithm>
#include <charconv>
#include <functional>
#include <map>
#include <sstream>

#include "kernels/failure.hpp"

namespace foxgrid::detail {
namespace {

struct OptionValue {
  std::string name;
  std::string text;

  template <class Number>
  [[nodiscard]] Number number() const {
    Number value{};
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (error == std::errc() && stop == end) return value;
    throw bad_input("the option {} needs a {}number, not '{}'", name,
                    std::is_integral_v<Number> ? "whole " : "", text);
  }

  template <class Choice>
  void choose(Choice& choice) const {
    const std::vector<std::string> names = all_names<Choice>();
    const auto found = std::find(names.begin(), names.end(), text);
    if (found == names.end()) {
      std::string list;
      for (const std::string& each : names) list.append(list.empty() ? "" : "|").append(each);
      throw bad_input("{}={} is not available; the choices are {}", name, text, list);
    }
    choice = static_cast<Choice>(found - names.begin());
  }
};

using OptionSetters = std::map<std::string, std::function<void(const OptionValue&)>>;

void set_options(const std::string& text, const OptionSetters& setters) {
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    const std::size_t sign = word.find('=');
    const auto setter = setters.find(word.substr(0, sign));
    if (sign == std::string::npos || setter == setters.end()) {
      std::string list;
      for (const auto& entry : setters) list.append(list.empty() ? "" : ", ").append(entry.first);
      throw bad_input("'{}' is not an option; write NAME=VALUE, with one of {}", word, list);
    }
    setter->second({setter->first, word.substr(sign + 1)});
  }
}

}  // namespace

ContextOptions context_options_from(const std::string& text) {
  using Value = const OptionValue&;
  ContextOptions options;
  set_options(text, {{"device", [&](Value v) { options.device = v.text; }},
                     {"transport", [&](Value v) { options.transport = v.text; }},
                     {"threads", [&](Value v) { options.threads = v.number<int>(); }},
                     {"gpu", [&](Value v) { options.gpu = v.number<int>(); }}});
  return options;
}

SolverOptions solver_options_from(const std::string& text) {
  using Value = const OptionValue&;
  SolverOptions options;
  const auto set_omega = [&](Value v) {
    options.estimate_omega = v.text == "auto";
    options.omega = options.estimate_omega ? std::nullopt : std::optional(v.number<double>());
  };
  set_options(
      text,
      {{"method", [&](Value v) { v.choose(options.method); }},
       {"precond", [&](Value v) { v.choose(options.preconditioner); }},
       {"kernel", [&](Value v) { v.choose(options.kernel); }},
       {"reorder", [&](Value v) { v.choose(options.reordering); }},
       {"omega", set_omega},
       {"block-size", [&](Value v) { options.block_size = v.number<int>(); }},
       {"rtol", [&](Value v) { options.rtol = v.number<double>(); }},
       {"atol", [&](Value v) { options.atol = v.number<double>(); }},
       {"max-iterations", [&](Value v) { options.max_iterations = v.number<std::int64_t>(); }},
       {"iterations", [&](Value v) { options.iterations = v.number<std::int64_t>(); }}});
  return options;
}

}  // namespace foxgrid::detail
