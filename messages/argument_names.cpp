#include "messages/argument_names.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/failure.hpp"
#include "base/utf8.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_named = 10;

struct synonyms {
  std::string_view ours;
  std::array<std::string_view, 6> theirs;
  std::string_view example;
};

/// What other agents' tools call the same things. The first row that the tool takes counts.
constexpr auto habits = std::to_array<synonyms>({
    {"path", {"file_path", "filename", "file", "directory", "source", "from"}},
    {"to", {"destination"}},
    {"depth", {"max_depth"}},
    {"mode", {"append"}, R"(: "append")"},
    {"command", {"cmd"}},
    {"cwd", {"workdir", "working_directory"}},
    {"timeout_ms", {"timeout"}},
    {"wait_ms", {"timeout", "timeout_ms", "wait"}},
    {"edits", {"old", "new", "old_string", "new_string", "oldText", "newText"}, ": [{old, new}]"},
    {"old", {"old_string", "oldText"}},
    {"new", {"new_string", "newText"}},
    {"all", {"replace_all"}},
    {"offset", {"start_line", "cursor"}},
    {"pattern", {"query", "regex"}},
    {"glob", {"include"}},
    {"ignore_case", {"-i"}},
    {"max_results", {"head_limit", "limit"}},
    {"text", {"content", "input"}},
    {"job_id", {"id"}},
});

bool takes(const std::vector<parameter>& parameters, std::string_view name) {
  return std::any_of(parameters.begin(), parameters.end(),
                     [&](const parameter& each) { return each.name == name; });
}

std::string with_hint(const std::vector<parameter>& parameters, const json& given,
                      std::string_view wrong) {
  if (wrong == "run_in_background") return in_quotes(wrong) + " (job_start runs in the background)";
  for (const auto& [ours, theirs, example] : habits) {
    if (wrong.empty() || std::count(theirs.begin(), theirs.end(), wrong) == 0) continue;
    if (!takes(parameters, ours) || given.contains(ours)) continue;
    return fmt::format("{} (use `{}`{})", in_quotes(wrong), ours, example);
  }
  return in_quotes(wrong);
}

}  // namespace

void require_known_names(const std::vector<parameter>& parameters, const json& given,
                         std::string_view taker) {
  std::vector<std::string> wrong;
  for (auto entry = given.begin(); entry != given.end() && wrong.size() <= max_named; ++entry) {
    if (takes(parameters, entry.key()) || entry.key() == argument_added_by_client) continue;
    wrong.push_back(wrong.size() < max_named ? with_hint(parameters, given, entry.key()) : "...");
  }
  if (wrong.empty()) return;
  std::vector<std::string_view> names;
  names.reserve(parameters.size());
  for (const auto& known : parameters) names.emplace_back(known.name);
  throw failure{
      error_class::invalid_argument,
      fmt::format("There {} {}. {} takes {}{}.",
                  wrong.size() == 1 ? "is no argument" : "are no arguments", fmt::join(wrong, ", "),
                  taker, names.empty() ? "none" : "", fmt::join(names, ", "))};
}

}  // namespace bulkhead
