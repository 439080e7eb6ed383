#include "cli/doctor/report.hpp"

#include <fmt/format.h>

#include "app/terminal.hpp"
#include "base/utf8.hpp"

namespace bulkhead::cli {
namespace {

constexpr std::array<std::pair<const char*, unsigned>, 4> percentiles{
    {{"p50", 50}, {"p90", 90}, {"p99", 99}, {"max", 100}}};

std::string latency_table(const history& past) {
  std::vector<table_row> rows{{"TOOL", "CALLS", "FAILED"}};
  for (const auto& [label, percent] : percentiles) rows.back().emplace_back(label);
  for (const auto& [name, tool] : past.tools) {
    rows.push_back(
        {printable(name), fmt::to_string(tool.durations.count()), fmt::to_string(tool.failures)});
    for (const auto& [label, percent] : percentiles) {
      rows.back().push_back(readable(tool.durations.percentile(percent)));
    }
  }
  return in_columns(rows);
}

std::string text_of(const finding& found) {
  const auto& seen = found.seen;
  std::string facts;
  for (const auto& [tool, count] : seen.by_tool) {
    facts += fmt::format("{}{} {}", facts.empty() ? "" : ", ", tool, count);
  }
  if (seen.longest.count() > 0) facts += "; the longest took " + readable(seen.longest);
  facts += fmt::format("{}ast at {}", facts.empty() ? "L" : "; l", iso8601(seen.last_at));
  if (!seen.last_call_id.empty()) facts += ", call_id " + seen.last_call_id;
  return fmt::format("{}: {} x {}\n", found.layer, seen.count, printable(found.kind)) +
         paragraph(found.meaning, "  ") + paragraph(printable(facts) + '.', "  ") +
         paragraph(fmt::format("Next: {}", found.next_step), "  ");
}

json fields_of(const finding& found) {
  json fields{{"layer", found.layer},         {"kind", found.kind},
              {"count", found.seen.count},    {"tools", found.seen.by_tool},
              {"meaning", found.meaning},     {"last_at", iso8601(found.seen.last_at)},
              {"next_step", found.next_step}, {"longest_ms", found.seen.longest.count()}};
  if (!found.seen.last_call_id.empty()) fields["last_call_id"] = found.seen.last_call_id;
  return fields;
}

}  // namespace

std::string scope_of(const history& past, std::optional<timestamp> since) {
  if (!past.first_at) return since ? "no events since " + iso8601(*since) : "no events";
  auto text = fmt::format("{} and {} from {} to {}", counted(past.calls, "call"),
                          counted(past.server_starts, "server start"),
                          iso8601(since.value_or(*past.first_at)), iso8601(*past.last_at));
  if (past.open_calls.count > 0) text += fmt::format("; {} open now", past.open_calls.count);
  if (past.missing_lines > 0) {
    text += fmt::format("; {} dropped or unreadable", counted(past.missing_lines, "line"));
  }
  return text;
}

std::string text_of(const report& all) {
  std::string text;
  if (all.past.calls > 0) text += '\n' + latency_table(all.past);
  for (const auto& found : all.findings) text += '\n' + text_of(found);
  if (const auto& advice = all.concurrency) {
    text += fmt::format(
        "\nsuggested: limits.max_concurrent = {}, tunnel.max_concurrent_requests = {}\n{}",
        advice->max_concurrent, advice->tunnel_concurrent_requests,
        paragraph(printable(advice->reasons), "  "));
  }
  text += '\n' + paragraph(all.conclusion.summary);
  for (std::size_t index = 0; index < all.conclusion.next_steps.size(); ++index) {
    text += paragraph(all.conclusion.next_steps[index], "   ")
                .replace(0, 2, fmt::format("{}.", index + 1));
  }
  return text;
}

json fields_of(const report& all) {
  const auto& past = all.past;
  json fields{{"calls", past.calls},
              {"open_calls", past.open_calls.count},
              {"server_starts", past.server_starts},
              {"missing_lines", past.missing_lines},
              {"error_classes", json::object()},
              {"tools", json::object()},
              {"findings", json::array()},
              {"verdict",
               {{"where", all.conclusion.where},
                {"summary", all.conclusion.summary},
                {"next_steps", all.conclusion.next_steps}}}};
  if (past.first_at)
    fields.update({{"first_at", iso8601(*past.first_at)}, {"last_at", iso8601(*past.last_at)}});
  for (const auto& [kind, seen] : past.error_classes) fields["error_classes"][kind] = seen.count;
  for (const auto& [name, tool] : past.tools) {
    auto& entry =
        fields["tools"][name] = {{"calls", tool.durations.count()}, {"failed", tool.failures}};
    for (const auto& [label, percent] : percentiles) {
      entry[fmt::format("{}_ms", label)] = tool.durations.percentile(percent).count();
    }
  }
  for (const auto& found : all.findings) fields["findings"].push_back(fields_of(found));
  if (const auto& advice = all.concurrency) {
    fields["concurrency"] = {{"max_concurrent", advice->max_concurrent},
                             {"tunnel_max_concurrent_requests", advice->tunnel_concurrent_requests},
                             {"reasons", advice->reasons}};
  }
  return fields;
}

}  // namespace bulkhead::cli
