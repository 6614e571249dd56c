// Names for processes, by which a later job can tell whether the owner of a file is still running.
#pragma once

#include <string>
#include <string_view>

namespace foxgrid::detail {

// "MACHINE-PID-START", which no other process has or will have. It can be part of a file's name.
std::string own_process_tag();

// Only a process of this machine can be known to be running or gone.
enum class Liveness { running, gone, unknown };

// Of the process whose tag the text starts with.
Liveness liveness_of(std::string_view tag);

std::string host_name();

}  // namespace foxgrid::detail
