#include "bindings/c/option_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <functional>
#include <map>
#include <sstream>

#include "api/option_table.hpp"
#include "kernels/base/failure.hpp"

namespace foxgrid::detail {
namespace {

template <class Number>
Number number_in_option(const std::string& name, const std::string& text) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error == std::errc() && stop == end) return value;
  throw bad_input("the option {} needs a {}number, not '{}'", name,
                  std::is_integral_v<Number> ? "whole " : "", text);
}

// A reader for declare_options().
class OptionWords {
 public:
  template <class Value>
  void choice(const std::string& name, Value& target, const std::vector<std::string>& names,
              const char* /*help*/) {
    setters_[name] = [&target, name, names](const std::string& text) {
      const auto found = std::find(names.begin(), names.end(), text);
      if (found == names.end()) {
        throw bad_input("{}={} is not available; the choices are {}", name, text,
                        fmt::join(names, "|"));
      }
      if constexpr (std::is_enum_v<Value>) {
        target = static_cast<Value>(found - names.begin());
      } else {
        target = text;
      }
    };
  }

  template <class Number, class Target>
  void number(const std::string& name, Target& target, const char* /*help*/, Number /*least*/) {
    setters_[name] = [&target, name](const std::string& text) {
      target = number_in_option<Number>(name, text);
    };
  }

  void number_or_auto(const std::string& name, std::optional<double>& target, bool& is_auto,
                      const char* /*help*/) {
    setters_[name] = [&target, &is_auto, name](const std::string& text) {
      is_auto = text == "auto";
      target = is_auto ? std::nullopt : std::optional(number_in_option<double>(name, text));
    };
  }

  void read(const std::string& text) const {
    std::istringstream words(text);
    for (std::string word; words >> word;) {
      const std::size_t sign = word.find('=');
      const auto setter = setters_.find(word.substr(0, sign));
      if (sign == std::string::npos || setter == setters_.end()) {
        std::vector<std::string> names;
        for (const auto& entry : setters_) names.push_back(entry.first);
        throw bad_input("'{}' is not an option; write NAME=VALUE, with one of {}", word,
                        fmt::join(names, ", "));
      }
      setter->second(word.substr(sign + 1));
    }
  }

 private:
  std::map<std::string, std::function<void(const std::string&)>> setters_;
};

template <class Options>
Options options_from(const std::string& text) {
  Options options;
  OptionWords words;
  declare_options(words, options);
  words.read(text);
  return options;
}

}  // namespace

ContextOptions context_options_from(const std::string& text) {
  return options_from<ContextOptions>(text);
}

SolverOptions solver_options_from(const std::string& text) {
  return options_from<SolverOptions>(text);
}

}  // namespace foxgrid::detail
