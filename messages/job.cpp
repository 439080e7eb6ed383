#include "messages/job.hpp"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <csignal>
#include <cstring>

namespace bulkhead {

std::string_view name_of(job_state state) {
  return job_state_names.at(static_cast<std::size_t>(state));
}

std::optional<job_state> job_state_named(std::string_view name) {
  const auto* found = std::find(job_state_names.begin(), job_state_names.end(), name);
  if (found == job_state_names.end()) return std::nullopt;
  return static_cast<job_state>(found - job_state_names.begin());
}

bool is_job_id(std::string_view text) {
  constexpr std::string_view prefix = "job_";
  return text.starts_with(prefix) && text.size() == prefix.size() + 20 &&
         text.find_first_not_of("0123456789abcdefghijklmnopqrstuvwxyz", prefix.size()) ==
             std::string_view::npos;
}

std::string signal_name(int signal) {
  const char* abbreviation = sigabbrev_np(signal);
  return "SIG" + (abbreviation != nullptr ? abbreviation : std::to_string(signal));
}

std::optional<int> signal_named(std::string_view name) {
  for (int signal = 1; signal < SIGRTMIN; ++signal) {
    const auto full = signal_name(signal);
    if (boost::iequals(name, full) || boost::iequals(name, full.substr(3)) ||
        name == std::to_string(signal))
      return signal;
  }
  return std::nullopt;
}

}  // namespace bulkhead
