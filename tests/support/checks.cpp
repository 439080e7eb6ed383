#include "support/checks.hpp"

namespace bulkhead::testing {

check_report::check_report(const scratch& place, std::vector<std::string> arguments,
                           const program_options& options) {
  arguments.emplace_back("--json");
  const auto run = run_program(place, arguments, {}, options);
  if (run.out.empty()) throw std::runtime_error{"no report: " + run.err};
  status = run.status;
  fields = json::parse(run.out);
}

std::string check_report::with_status(const std::string& wanted) const {
  std::string names;
  for (const auto& check : fields.at("checks")) {
    if (check["status"] == wanted)
      names += (names.empty() ? "" : " ") + check["name"].get<std::string>();
  }
  return names;
}

std::string check_report::reason(const std::string& name) const {
  for (const auto& check : fields.at("checks")) {
    if (check["name"] == name) return check.value("reason", check.value("detail", ""));
  }
  throw std::runtime_error{"there is no check " + name};
}

}  // namespace bulkhead::testing
