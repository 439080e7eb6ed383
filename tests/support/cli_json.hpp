#pragma once

#include "support/catch.hpp"
#include "support/server.hpp"

namespace bulkhead::testing {

/// What a command that must succeed prints with --json.
inline json printed(const scratch& place, std::vector<std::string> words) {
  words.emplace_back("--json");
  const auto [status, out, err] = run_program(place, words);
  if (status != 0) throw std::runtime_error{json(words).dump() + " gave " + out + err};
  return json::parse(out);
}

/// Runs the `bulkhead approval issue` that a refusal suggests.
inline std::string approve_as_told(const scratch& place, const std::string& refusal) {
  return shell(place, BULKHEAD_PROGRAM + refusal.substr(refusal.find(" approval issue")));
}

/// The files of the registry and the logs that hold the word.
inline std::string traces_of(const scratch& place, const std::string& word) {
  return shell(place, "grep -rlF " + word + " ../state/registry ../state/logs || [ $? = 1 ]");
}

}  // namespace bulkhead::testing
