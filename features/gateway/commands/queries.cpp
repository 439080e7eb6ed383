#include <fmt/core.h>

#include "app/terminal.hpp"
#include "features/gateway/catalog/differences.hpp"
#include "features/gateway/catalog/health.hpp"
#include "features/gateway/commands/commands.hpp"
#include "features/gateway/commands/revision_text.hpp"

namespace bulkhead::cli {
namespace {

std::vector<difference> differences_asked_for(const catalog_context& context,
                                              const revision_options& given) {
  const auto view = context.store.read();
  const auto before = load_definition(view, load_revision(view, given.id));
  if (given.other_id)
    return differences_between(encode(before),
                               encode(load_definition(view, load_revision(view, *given.other_id))));
  if (const auto observed = view.get(observed_list_records, given.id))
    return differences_between(before.lists, *observed);
  throw failure{
      error_class::not_found,
      fmt::format(
          "No running server has differed from {}. To compare it with another revision, name both.",
          given.id)};
}

}  // namespace

int mcp_list(const revision_options& given) {
  const catalog_context context{given};
  const auto summary = catalog_summary(context.store, gateway_of(context.chosen));
  std::vector<table_row> rows{{"REVISION", "NAME", "VERSION", "STATE", "HEALTH", "REASON"}};
  for (const auto& each : summary["revisions"]) {
    rows.push_back({shown(each["revision_id"]), shown(each["name"]), shown(each["version"]),
                    shown(each["state"]), shown(each["health"]["state"]), shown(each["reason"])});
  }
  print_answer(given.json, summary,
               fmt::format("mode: {}\nhealth: {}\n\n{}", shown(summary["mode"]),
                           text_of_health(summary["health"]), table_or(rows, "No revisions.\n")));
  return exit_done;
}

int mcp_show(const revision_options& given) {
  const catalog_context context{given};
  const auto fields = describe(context, load_revision(context.store.read(), given.id));
  print(given.json ? to_line(fields) + '\n' : text_of_revision(fields, true));
  return exit_done;
}

int mcp_diff(const revision_options& given) {
  auto listed = json::array();
  std::string text;
  for (const auto& [item, path, before, after] :
       differences_asked_for(catalog_context{given}, given)) {
    const char* change = !before ? "added" : !after ? "removed" : "changed";
    auto& fields = listed.emplace_back(json{{"item", item}, {"path", path}, {"change", change}});
    text += fmt::format("{}{}{}: {}\n", shown(item), path.empty() ? "" : " ", shown(path), change);
    if (before) text += "  - " + shown(fields["before"] = *before) + '\n';
    if (after) text += "  + " + shown(fields["after"] = *after) + '\n';
  }
  print_answer(given.json, {{"differences", listed}}, text.empty() ? "No differences.\n" : text);
  return exit_done;
}

}  // namespace bulkhead::cli
