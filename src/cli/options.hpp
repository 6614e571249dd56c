// The kinds of option that a subcommand can have, on top of CLI11.
#pragma once

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "cli/arguments.hpp"
#include "cli/help.hpp"

namespace foxgrid::cli {

// The whole text, in decimal, with no overflow. CLI11 would read 010 as eight.
template <class Number>
std::optional<Number> to_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number value{};
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

// Adds one subcommand's options.
class Options {
 public:
  Options(CLI::App& app, const std::string& name, const std::string& purpose, const char* examples,
          const char* files_help)
      : app_(*app.add_subcommand(name, purpose)) {
    app_.footer(fmt::format("Examples:{}\n{}{}", examples, files_help, exit_help));
  }

  [[nodiscard]] bool chosen() const { return app_.parsed(); }
  [[nodiscard]] bool has(const std::string& name) const { return app_.count(name) > 0; }

  void flag(const std::string& name, bool& target, const std::string& help) {
    app_.add_flag(name, target, help);
  }

  template <class Target>
  CLI::Option* text(const std::string& name, const std::string& type, Target& target,
                    const std::string& help) {
    return add(name, type, help, [&target](const std::string& value) { target = value; });
  }

  // An option that may be given again and again.
  void list(const std::string& name, const std::string& type, std::vector<std::string>& target,
            const std::string& help) {
    add(name, type, help, [&target](const std::string& value) {
      target.push_back(value);
    })->trigger_on_parse();
  }

  template <class Number, class Target>
  void number(const std::string& name, Target& target, const std::string& help,
              Number least = std::numeric_limits<Number>::lowest()) {
    constexpr bool whole = std::is_integral_v<Number>;
    add(name, whole ? "N" : "X", help, [&target, name, least](const std::string& value) {
      const std::optional<Number> parsed = to_number<Number>(value);
      if (!parsed || !std::isfinite(*parsed)) {
        refuse(
            fmt::format("{} needs a {} number, not '{}'", name, whole ? "whole" : "finite", value));
      }
      if (*parsed < least)
        refuse(fmt::format("{} must be at least {}, not {}", name, least, value));
      target = *parsed;
    });
  }

  void number_or_auto(const std::string& name, std::optional<double>& target, bool& is_auto,
                      const std::string& help) {
    add(name, "W|auto", help, [&target, &is_auto, name](const std::string& value) {
      is_auto = value == "auto";
      target = to_number<double>(value);
      if (!target && !is_auto)
        refuse(fmt::format("{} needs a number or auto, not '{}'", name, value));
    });
  }

  // The target is a string, or an enum that has these names in this order.
  template <class Value>
  CLI::Option* choice(const std::string& name, Value& target, const std::vector<std::string>& names,
                      const std::string& help) {
    std::string list;
    for (const std::string& each : names) list += (list.empty() ? "" : "|") + each;
    return add(name, list, help, [&target, name, names, list](const std::string& value) {
      const auto found = std::find(names.begin(), names.end(), value);
      if (found == names.end())
        refuse(fmt::format("{} {} is not available; the choices are {}", name, value, list));
      if constexpr (std::is_enum_v<Value>) {
        target = static_cast<Value>(found - names.begin());
      } else {
        target = value;
      }
    });
  }

 private:
  CLI::Option* add(const std::string& name, const std::string& type, const std::string& help,
                   const std::function<void(const std::string&)>& take) {
    return app_.add_option_function<std::string>(name, take, help)
        ->type_name(type)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  }

  CLI::App& app_;
};

// A reader for declare_options(), whose names have no dashes.
struct NamedOptions {
  template <class Value>
  void choice(const std::string& name, Value& target, const std::vector<std::string>& names,
              const char* help) {
    options.choice("--" + name, target, names, help);
  }
  template <class Number, class Target>
  void number(const std::string& name, Target& target, const char* help, Number least) {
    options.number<Number>("--" + name, target, help, least);
  }
  void number_or_auto(const std::string& name, std::optional<double>& target, bool& is_auto,
                      const char* help) {
    options.number_or_auto("--" + name, target, is_auto, help);
  }

  Options& options;
};

}  // namespace foxgrid::cli
