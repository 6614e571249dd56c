// The table of options, for the bindings whose users write a name with underscores and a value.
#pragma once

#include <algorithm>
#include <charconv>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "api/option_table.hpp"
#include "foxgrid/error.hpp"

namespace foxgrid::bindings {

// The values that a user gave, by name, such as {"max_iterations", "200"}.
using OptionTexts = std::map<std::string, std::string>;

// What a solver's options are before the user's are read.
inline SolverOptions default_solver_options() { return {.method = Method::automatic}; }

// A reader for declare_options(). It borrows the options that it sets.
class OptionSetters {
 public:
  struct Setter {
    std::string name;
    std::string help;
    std::string expected;                         // such as "one of cpu|cuda"
    std::function<bool(const std::string&)> set;  // false if the text is not as expected
  };

  template <class... Options>
  explicit OptionSetters(Options&... options) {
    (detail::declare_options(*this, options), ...);
  }

  [[nodiscard]] const std::vector<Setter>& all() const { return setters_; }

  // Other names are passed over. `prefix` is what the user writes before a name.
  void apply(const OptionTexts& texts, const std::string& prefix = "") const {
    for (const Setter& setter : setters_) {
      const auto given = texts.find(setter.name);
      if (given == texts.end() || setter.set(given->second)) continue;
      throw Error(Error::Kind::input, prefix + setter.name + " must be " + setter.expected +
                                          ", not '" + given->second + "'");
    }
  }

  template <class Value>
  void choice(const std::string& name, Value& target, const std::vector<std::string>& names,
              const char* help) {
    std::string list;
    for (const std::string& each : names) list += (list.empty() ? "" : "|") + each;
    add(name, help, "one of " + list, [&target, names](const std::string& text) {
      const auto index = std::ranges::find(names, text) - names.begin();
      if (index == std::ssize(names)) return false;
      if constexpr (std::is_enum_v<Value>) target = static_cast<Value>(index);
      if constexpr (!std::is_enum_v<Value>) target = text;
      return true;
    });
  }

  template <class Number, class Target>
  void number(const std::string& name, Target& target, const char* help, Number least) {
    const std::string kind = std::is_integral_v<Number> ? "a whole number" : "a number";
    const std::string expected = kind + " from " + std::to_string(static_cast<int>(least)) + " up";
    add(name, help, expected, [&target, least](const std::string& text) {
      const std::optional<Number> value = parsed<Number>(text);
      if (value >= least) target = *value;
      return value >= least;
    });
  }

  void number_or_auto(const std::string& name, std::optional<double>& target, bool& is_auto,
                      const char* help) {
    add(name, help, "a number or auto", [&target, &is_auto](const std::string& text) {
      target = parsed<double>(text);
      is_auto = text == "auto";
      return is_auto || target.has_value();
    });
  }

 private:
  template <class Number>
  static std::optional<Number> parsed(const std::string& text) {
    Number value{};
    const auto read = std::from_chars(text.data(), text.data() + text.size(), value);
    return read.ec == std::errc() && *read.ptr == 0 ? std::optional(value) : std::nullopt;
  }

  void add(std::string name, const char* help, const std::string& expected,
           std::function<bool(const std::string&)> set) {
    std::ranges::replace(name, '-', '_');
    setters_.push_back({name, help, expected, std::move(set)});
  }

  std::vector<Setter> setters_;
};

}  // namespace foxgrid::bindings
