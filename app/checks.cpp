#include "app/checks.hpp"

#include <fmt/core.h>

#include <array>

#include "app/terminal.hpp"
#include "base/utf8.hpp"

namespace bulkhead::cli {

check_outcome outcome_of(const std::function<check_outcome()>& check) try {
  return check();
} catch (const std::exception& error) {
  return {check_status::fail, error.what()};
}

void checklist::add(const char* name, const check_outcome& outcome) {
  if (before_each_result_ != nullptr) before_each_result_();
  constexpr std::array names{"pass", "warn", "fail", "skip"};
  const auto* status = names.at(static_cast<std::size_t>(outcome.status));
  results_.push_back(
      {{"name", name},
       {"status", status},
       {outcome.status == check_status::pass ? "detail" : "reason", outcome.detail}});
  if (!as_json_) print(fmt::format("{}  {:<13}  {}\n", status, name, printable(outcome.detail)));
  has_failed_ |= outcome.status == check_status::fail;
}

}  // namespace bulkhead::cli
