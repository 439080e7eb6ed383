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
  const auto first = load_revision(view, revision_named(view, given.id));
  const auto fields_of = [&](const revision& record) {
    return encode(load_definition(view, record));
  };
  if (given.other_id)
    return differences_between(
        fields_of(first), fields_of(load_revision(view, revision_named(view, *given.other_id))));
  if (const auto observed = view.get(observed_list_records, first.id))
    return differences_between(load_definition(view, first).lists, *observed);
  auto earlier = load_revisions(view);
  std::erase_if(earlier,
                [&](const revision& each) { return each.name != given.id || each.id == first.id; });
  if (!earlier.empty()) return differences_between(fields_of(earlier.back()), fields_of(first));
  throw failure{
      error_class::not_found,
      fmt::format(
          "No running server has differed from {}. To compare it with another revision, name both.",
          first.id)};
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
  const auto id = context.revision_named(given.id);
  const auto record = load_revision(context.store.read(), id);
  const auto fields = describe(context, record);
  print(given.json ? to_line(fields) + '\n' : text_of_revision(fields, true));
  return exit_done;
}

int mcp_diff(const revision_options& given) {
  const auto found = differences_asked_for(catalog_context{given}, given);
  print_answer(given.json, {{"differences", fields_of_differences(found)}},
               found.empty() ? "No differences.\n" : text_of_differences(found));
  return exit_done;
}

}  // namespace bulkhead::cli
