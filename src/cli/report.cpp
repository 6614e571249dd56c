#include "cli/report.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <nlohmann/json.hpp>

#include "cli/machine.hpp"

namespace foxgrid::cli {
namespace {

constexpr std::array phase_names{"read", "setup", "compute", "write"};
constexpr std::array measure_names{"seconds", "busy_seconds",   "wait_seconds",
                                   "bytes",   "bytes_received", "messages"};

// In the order of their names.
std::array<double, measure_names.size()> measures_of(const Cost& cost) {
  const Traffic& traffic = cost.traffic;
  const double waited = std::clamp(traffic.wait_seconds, 0.0, cost.seconds);
  return {cost.seconds,
          cost.seconds - waited,
          waited,
          static_cast<double>(traffic.bytes_sent),
          static_cast<double>(traffic.bytes_received),
          static_cast<double>(traffic.messages)};
}

void add_cost(Cost& total, const Cost& part, int sign) {
  total.seconds += sign * part.seconds;
  total.traffic.bytes_sent += sign * part.traffic.bytes_sent;
  total.traffic.bytes_received += sign * part.traffic.bytes_received;
  total.traffic.messages += sign * part.traffic.messages;
  total.traffic.wait_seconds += sign * part.traffic.wait_seconds;
}

nlohmann::ordered_json as_object(const Spread& spread, bool is_count) {
  const auto number = [&](double value) {
    return is_count ? nlohmann::ordered_json(static_cast<std::int64_t>(value))
                    : nlohmann::ordered_json(value);
  };
  return {{"least", number(spread.least)}, {"mean", spread.mean}, {"most", number(spread.most)}};
}

template <class Value>
nlohmann::ordered_json as_value(const Value& value) {
  return value;
}

nlohmann::ordered_json as_value(const Report::Row& row) {
  nlohmann::ordered_json object;
  for (const auto& cell : row)
    std::visit([&](const auto& value) { object[cell.first] = value; }, cell.second);
  return object;
}

// In ISO 8601.
std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  gmtime_r(&now, &parts);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", &parts)};
}

bool print(std::FILE* stream, const std::string& text) {
  return std::fputs(text.c_str(), stream) >= 0 && std::fflush(stream) == 0;
}

}  // namespace

struct Report::Totals {
  std::array<std::vector<Spread>, 4> phases;  // of each measure
  double seconds = 0;
  std::int64_t peak_memory_bytes = 0;
  Traffic traffic;  // the sum over the ranks, and the longest wait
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
  placement_ = find_placement(context);
  const Resources has = context.resources();
  if (has.wastes_hardware) note("warning", has.note);
  if (has.threads > has.cores) {
    note("warning",
         fmt::format("a rank has {} but only {}, which is slow; lower --threads, or give "
                     "it more (mpirun --map-by slot:PE={})",
                     counted(has.threads, "thread"), counted(has.cores, "core"), has.threads));
  }
}

void Report::mark(Phase phase, int sign) {
  const Cost so_far{MPI_Wtime() - start_, context_ ? context_->traffic() : Traffic{}};
  add_cost(costs_[static_cast<int>(phase)], so_far, sign);
}

void Report::recount(Cost cost, Phase from, Phase to) {
  cost.seconds = std::min(cost.seconds, costs_[static_cast<int>(from)].seconds);
  add_cost(costs_[static_cast<int>(from)], cost, -1);
  add_cost(costs_[static_cast<int>(to)], cost, 1);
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
  Totals totals{{},
                MPI_Wtime() - start_,
                std::int64_t{usage.ru_maxrss} * 1024,
                context_ ? context_->traffic() : Traffic{}};
  const auto reduce = [](void* values, int count, MPI_Datatype type, MPI_Op op) {
    MPI_Allreduce(MPI_IN_PLACE, values, count, type, op, MPI_COMM_WORLD);
  };
  for (std::size_t p = 0; p < costs_.size(); ++p) {
    totals.phases[p] = spreads_over_ranks(measures_of(costs_[p]));
  }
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
  object["cpu"] = cpu_name();
  if (has.gpu >= 0) object["gpu_model"] = has.gpu_model;
  object["mpi"] = mpi_name();
  object["date"] = utc_now();
  if (!has.note.empty()) object["device_note"] = has.note;
  if (!assumed_.empty()) object["assumed"] = assumed_;
  if (is_simulated()) object["simulated"] = true;
  if (placement_) {
    object["nodes"] = placement_->nodes;
    object["binding"] = {{"exclusive", placement_->exclusive},
                         {"oversubscribed", placement_->oversubscribed},
                         {"cores", placement_->cores},
                         {"cores_per_rank", as_object(placement_->cores_per_rank, true)},
                         {"first_node", placement_->first_node}};
  }
  for (const auto& entry : keys_) {
    std::visit([&](const auto& value) { object[entry.first] = as_value(value); }, entry.second);
  }
  for (const auto& entry : rows_) object[entry.first].push_back(as_value(entry.second));
  for (std::size_t p = 0; p < phase_names.size(); ++p) {
    object["seconds"][phase_names[p]] = totals.phases[p][0].most;
  }
  object["seconds"]["total"] = totals.seconds;
  // Simulated ranks share one process.
  if (!is_simulated()) object["peak_memory_bytes"] = totals.peak_memory_bytes;
  object["traffic"] = {{"bytes", totals.traffic.bytes_sent},
                       {"messages", totals.traffic.messages},
                       {"wait_seconds", totals.traffic.wait_seconds}};
  for (std::size_t p = 0; p < phase_names.size(); ++p) {
    for (std::size_t m = 0; m < measure_names.size(); ++m) {
      const bool is_count = !std::string_view(measure_names[m]).ends_with("seconds");
      object["phases"][phase_names[p]][measure_names[m]] = as_object(totals.phases[p][m], is_count);
    }
  }
  return object.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

std::string Report::as_summary(const Totals& totals) {
  std::string phases;
  for (std::size_t p = 0; p < phase_names.size(); ++p) {
    phases +=
        fmt::format("{}{} {:.3f}", p > 0 ? ", " : "", phase_names[p], totals.phases[p][0].most);
  }
  line("time", fmt::format("{:.3f} s ({})", totals.seconds, phases));
  const Resources has = context_->resources();
  const bool names_transport = has.gpu >= 0 && ranks_ > 1;
  line("ran on", fmt::format("{} with {} each, {} ({}){}", counted(ranks_, "rank"),
                             counted(has.threads, "thread"), has.device, has.simd,
                             names_transport ? fmt::format(" over {}", has.transport) : ""));
  if (nodes() > 1) line("nodes", std::to_string(nodes()));
  if (is_simulated()) line("simulated", "these times come from SimGrid, not from a cluster");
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
