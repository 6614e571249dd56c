#include "cli/report.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <nlohmann/json.hpp>

namespace foxgrid::cli {
namespace {

constexpr std::array phase_names{"read", "setup", "compute", "write"};

bool print(std::FILE* stream, const std::string& text) {
  return std::fputs(text.c_str(), stream) >= 0 && std::fflush(stream) == 0;
}

}  // namespace

struct Report::Totals {
  std::array<double, 4> phases{};
  double seconds = 0;
  std::int64_t peak_memory_bytes = 0;
  Traffic traffic;
};

std::string counted(std::int64_t count, const std::string& noun) {
  std::string digits = std::to_string(count);
  for (auto place = std::ssize(digits) - 3; place > 0; place -= 3) digits.insert(place, 1, ',');
  return fmt::format("{} {}{}", digits, noun, count == 1 ? "" : "s");
}

Report::Report() : start_(MPI_Wtime()) {
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
}

void Report::configure(bool json, bool quiet, bool output_is_taken) {
  json_ = json;
  quiet_ = quiet;
  output_is_taken_ = output_is_taken;
}

void Report::describe(const Context& context) {
  context_ = context;
  const Resources has = context.resources();
  if (has.wastes_hardware) note("warning", has.note);
  if (has.threads > has.cores) {
    note("warning",
         fmt::format("a rank has {} but only {}, which is slow; lower --threads, or give "
                     "it more (mpirun --map-by slot:PE={})",
                     counted(has.threads, "thread"), counted(has.cores, "core"), has.threads));
  }
}

void Report::recount(double seconds, Phase from, Phase to) {
  seconds = std::min(seconds, seconds_[static_cast<int>(from)]);
  seconds_[static_cast<int>(from)] -= seconds;
  seconds_[static_cast<int>(to)] += seconds;
}

void Report::set(const std::string& key, const Value& value) { keys_.emplace_back(key, value); }

void Report::append(const std::string& key, const Row& row) { rows_.emplace_back(key, row); }

void Report::line(const std::string& label, const std::string& text) {
  summary_ += fmt::format("{:<9} {}\n", label, text);
}

void Report::assume(const std::vector<std::string>& notes) {
  for (const std::string& text : notes) {
    if (std::find(assumed_.begin(), assumed_.end(), text) != assumed_.end()) continue;
    assumed_.push_back(text);
    line("assumed", text);
  }
}

void Report::note(const std::string& label, const std::string& text) {
  line(label, text);
  if (json_ && shows_progress()) print(stderr, fmt::format("foxgrid: {}: {}\n", label, text));
}

Report::Totals Report::gather_totals() const {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  Totals totals{seconds_, MPI_Wtime() - start_, std::int64_t{usage.ru_maxrss} * 1024,
                context_ ? context_->traffic() : Traffic{}};
  const auto reduce = [](void* values, int count, MPI_Datatype type, MPI_Op op) {
    MPI_Allreduce(MPI_IN_PLACE, values, count, type, op, MPI_COMM_WORLD);
  };
  reduce(totals.phases.data(), static_cast<int>(totals.phases.size()), MPI_DOUBLE, MPI_MAX);
  reduce(&totals.seconds, 1, MPI_DOUBLE, MPI_MAX);
  reduce(&totals.peak_memory_bytes, 1, MPI_INT64_T, MPI_MAX);
  reduce(&totals.traffic.bytes_sent, 1, MPI_INT64_T, MPI_SUM);
  reduce(&totals.traffic.messages, 1, MPI_INT64_T, MPI_SUM);
  reduce(&totals.traffic.wait_seconds, 1, MPI_DOUBLE, MPI_MAX);
  return totals;
}

std::string Report::as_json(const std::string& status, const std::string& message,
                            const Totals& totals) const {
  const Resources has = context_ ? context_->resources() : Resources{};
  nlohmann::ordered_json object{{"status", status}};
  if (!message.empty()) object["message"] = message;
  object["version"] = version();
  object["ranks"] = ranks_;
  object["threads"] = has.threads;
  object["device"] = has.device;
  object["transport"] = has.transport;
  object["simd"] = has.simd;
  if (!has.note.empty()) object["device_note"] = has.note;
  if (!assumed_.empty()) object["assumed"] = assumed_;
  for (const auto& entry : keys_) {
    std::visit([&](const auto& value) { object[entry.first] = value; }, entry.second);
  }
  for (const auto& entry : rows_) {
    auto& row = object[entry.first].emplace_back();
    for (const auto& cell : entry.second) {
      std::visit([&](const auto& value) { row[cell.first] = value; }, cell.second);
    }
  }
  for (std::size_t p = 0; p < phase_names.size(); ++p) {
    object["seconds"][phase_names[p]] = totals.phases[p];
  }
  object["seconds"]["total"] = totals.seconds;
  object["peak_memory_bytes"] = totals.peak_memory_bytes;
  object["traffic"] = {{"bytes", totals.traffic.bytes_sent},
                       {"messages", totals.traffic.messages},
                       {"wait_seconds", totals.traffic.wait_seconds}};
  return object.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

std::string Report::as_summary(const Totals& totals) {
  std::string phases;
  for (std::size_t p = 0; p < phase_names.size(); ++p) {
    phases += fmt::format("{}{} {:.3f}", p > 0 ? ", " : "", phase_names[p], totals.phases[p]);
  }
  line("time", fmt::format("{:.3f} s ({})", totals.seconds, phases));
  const Resources has = context_->resources();
  const bool names_transport = has.gpu >= 0 && ranks_ > 1;
  line("ran on", fmt::format("{} with {} each, {} ({}){}", counted(ranks_, "rank"),
                             counted(has.threads, "thread"), has.device, has.simd,
                             names_transport ? fmt::format(" over {}", has.transport) : ""));
  return summary_;
}

int Report::finish(Exit exit, const std::string& status, const std::string& message) {
  const Totals totals = gather_totals();
  const bool failed = exit == Exit::bad_input || exit == Exit::machine;
  int code = static_cast<int>(exit);
  if (rank_ == 0) {
    for (const std::string& text : assumed_) {
      if (json_ || quiet_ || failed) print(stderr, fmt::format("foxgrid: assumed: {}\n", text));
    }
    bool printed = true;
    if (json_) {
      printed = print(stdout, as_json(status, message, totals));
    } else if (!failed) {
      const std::string summary = quiet_ || !context_ ? "" : as_summary(totals);
      if (output_is_taken_) print(stderr, summary);
      printed = print(stdout, (output_is_taken_ ? "" : summary) + result_);
    }
    if (!printed) {
      print(stderr, fmt::format("foxgrid: error: cannot write standard output: {}\n",
                                std::strerror(errno)));
      code = static_cast<int>(Exit::machine);
    }
    if (!message.empty())
      print(stderr, fmt::format("foxgrid: {}{}\n", failed ? "error: " : "", message));
  }
  MPI_Bcast(&code, 1, MPI_INT, 0, MPI_COMM_WORLD);
  return code;
}

}  // namespace foxgrid::cli
