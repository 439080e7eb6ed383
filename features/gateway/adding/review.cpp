#include "features/gateway/adding/review.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string.hpp>

#include "app/terminal.hpp"
#include "base/digest.hpp"
#include "base/json_text.hpp"
#include "base/utf8.hpp"
#include "config/quoting.hpp"
#include "features/gateway/catalog/differences.hpp"
#include "features/gateway/catalog/listed_item.hpp"
#include "features/gateway/commands/revision_text.hpp"

namespace bulkhead::cli {
namespace {

constexpr std::size_t screen_width = 80;
constexpr std::size_t most_tools_described = 14;
constexpr std::size_t most_others_named = 3;

std::string joined(const auto& items) {
  return fmt::format("{}", fmt::join(items, ", "));
}

/// One row for each thing that it may do.
std::vector<table_row> reach_of(const upstream_policy& policy, const manifest& described,
                                const std::string& runtime) {
  std::vector<table_row> rows;
  const auto add = [&](const char* label, const std::string& text) {
    rows.push_back({label, shown(text)});
  };
  if (described.url) add("is at", described.url->text());
  if (described.package && !described.package->args.empty())
    add("arguments", quoting::shell_words(described.package->args));
  for (const auto& each : policy.read_roots)
    add("reads", each.string() + (each == runtime ? " (to run)" : ""));
  for (const auto& each : policy.write_roots) add("writes", each);
  if (policy.keeps_data) add("writes", "a home and a copy of its package, which last");
  if (policy.network.reaches_all_public) add("connects to", "every public address");
  for (const auto& each : policy.network.hosts) add("connects to", each);
  if (described.package && policy.network == network_settings{}) add("connects to", "nothing");
  for (const auto& [name, value] : policy.variables)
    add("variable", fmt::format("{}={}", name, value));
  for (const auto& [name, each] : policy.network.credentials)
    add("secret", fmt::format("{} from {}, which it never holds and which goes only to {}", name,
                              each.secret.reference.text(), joined(each.hosts)));
  for (const auto& [name, reference] : policy.secrets)
    add("secret", fmt::format("{} from {}, which it {}", name, reference.text(),
                              described.url ? "is sent as a header" : "holds"));
  for (const auto& [table, values] : policy.permissions) {
    for (const auto& [name, value] : values) {
      if (value == "blocked") add("blocked", name == "*" ? "all other " + table : name);
    }
  }
  add("a call", policy.job_timeout
                    ? fmt::format("becomes a job after {}, for up to {} more",
                                  readable(policy.timeout), readable(*policy.job_timeout))
                    : "may take " + readable(policy.timeout));
  add("is for", policy.tenants == upstream_policy{}.tenants
                    ? "all your workspaces"
                    : "the tenants " + joined(policy.tenants));
  return rows;
}

std::vector<table_row> reach_of(const proposal& made) {
  auto rows = reach_of(made.wish.policy, made.definition, made.wish.runtime);
  if (made.wish.source.from == server_source::origin::folder)
    rows.insert(rows.begin(), {"reads", "a copy of all of " + shown(made.wish.source.name)});
  if (made.uses_login) rows.push_back({"secret", "your login there"});
  return rows;
}

/// Each with a sign before it, if it is new or gone.
std::string text_of_reach(const proposal& made) {
  auto rows = reach_of(made);
  auto before = rows;
  if (const auto& earlier = made.replaces) {
    before = reach_of(earlier->record.policy.value_or(upstream_policy{}), earlier->definition,
                      made.wish.runtime);
    if (made.wish.source.from == server_source::origin::folder) before.push_back(rows.front());
    if (made.uses_login) before.push_back(rows.back());
  }
  for (auto& each : rows) each[0].insert(0, std::erase(before, each) > 0 ? "  " : "+ ");
  for (const auto& each : before) rows.push_back({"- " + each[0], each[1]});
  return in_columns(rows);
}

std::string first_line_of(const listed_item& item, std::size_t room) {
  const auto text = boost::trim_copy(text_at(item.definition, "description"));
  const auto line = text.substr(0, text.find_first_of("\r\n"));
  return abbreviated(shown(line) + (line == text ? "" : " ..."), room);
}

std::string text_of_kind(const std::vector<listed_item>& items, const mcp::item_kind& kind) {
  std::vector<const listed_item*> open;
  std::vector<std::string> names;
  std::size_t widest = 0;
  for (const auto& each : items) {
    if (each.kind != &kind || !each.is_open()) continue;
    open.push_back(&each);
    widest = std::max(widest, names.emplace_back(shown(each.own_name)).size());
  }
  if (open.empty()) return {};
  const auto count = counted(open.size(), kind.noun);
  if (&kind != &mcp::tool_kind) {
    names.resize(std::min(names.size(), most_others_named));
    return paragraph(count + ": " + joined(names) + (names.size() < open.size() ? ", ..." : ""));
  }
  if (open.size() > most_tools_described) return count + ":\n" + paragraph(joined(names), "  ");
  std::vector<table_row> rows;
  rows.reserve(open.size());
  for (const auto* each : open)
    rows.push_back({"  " + shown(each->own_name),
                    first_line_of(*each, screen_width - 7 - std::min<std::size_t>(widest, 50))});
  return count + ":\n" + in_columns(rows);
}

std::vector<difference> changes_in_lists(const proposal& made) {
  return differences_between(made.replaces->definition.lists, made.definition.lists);
}

std::string text_of_changes(const proposal& made) {
  const auto& [record, earlier] = *made.replaces;
  const auto& package = made.definition.package;
  auto text = fmt::format("It replaces {}, of version {}, which is {}, and ends its open calls.\n",
                          record.id, shown(record.version), name_of(record.state));
  if (package)
    text += earlier.package && earlier.package->sha256 == package->sha256
                ? "Its files are the same.\n"
                : "Its files have changed.\n";
  const auto changes = changes_in_lists(made);
  return text + (changes.empty() ? "What it lists is the same.\n" : text_of_differences(changes));
}

std::string text_of_definitions(const manifest& described) {
  std::string text;
  for (const auto& kind : mcp::item_kinds) {
    for (const auto& item : described.lists[kind.field])
      text += fmt::format("\n{} {}\n{}", kind.noun, shown(item[kind.name_key]),
                          text_of_definition(item, item[kind.name_key]));
  }
  return text;
}

}  // namespace

json fields_of_review(const proposal& made) {
  json fields{{"name", made.wish.name},
              {"source", made.wish.source.text()},
              {"version", made.definition.version},
              {"hash", made.hash()},
              {"definition", encode(made.definition)},
              {"definition_hash", hash_of(encode(made.definition))},
              {"policy", encode(made.wish.policy)},
              {"policy_hash", hash_of(encode(made.wish.policy))},
              {"tools", json::array()},
              {"warnings", made.warnings},
              {"switches_execution_on", made.switches_execution_on},
              {"also_switched_on", made.also_switched_on}};
  for (const auto& each : items_of(made.definition, made.wish.policy)) {
    if (each.kind == &mcp::tool_kind && each.is_open()) fields["tools"].push_back(each.name);
  }
  if (made.replaces)
    fields.update({{"replaces", made.replaces->record.id},
                   {"differences", fields_of_differences(changes_in_lists(made))}});
  return fields;
}

std::string text_of_review(const proposal& made, const settings& chosen, bool is_whole) {
  auto text = fmt::format("{}: {}, version {}\n\n", made.wish.name, shown(made.wish.source.text()),
                          shown(made.definition.version));
  if (made.replaces) text += text_of_changes(made);
  if (!made.replaces || !made.replaces->record.policy_approval) {
    const auto items = items_of(made.definition, made.wish.policy);
    for (const auto& kind : mcp::item_kinds) text += text_of_kind(items, kind);
  }
  if (is_whole) text += text_of_definitions(made.definition);
  text += "\nIts reach:\n" + text_of_reach(made);
  std::vector<std::string> notes;
  for (const auto& each : made.warnings) notes.push_back("Warning: " + shown(each) + '.');
  if (chosen.has_tenants && made.wish.policy.tenants == upstream_policy{}.tenants)
    notes.emplace_back("No tenant of the host gets it without --tenant.");
  if (made.switches_execution_on)
    notes.push_back(
        fmt::format("Running outside servers is switched off. A yes also sets governance.{} in {}.",
                    execution_switch, shown(chosen.file.string())));
  if (!made.also_switched_on.empty())
    notes.push_back("That also lets these run again: " + joined(made.also_switched_on) + '.');
  if (!notes.empty()) text += '\n';
  for (const auto& each : notes) text += paragraph(each);
  return text;
}

bool is_accepted(const proposal& made, const settings& chosen, bool is_whole,
                 const interruption& user) {
  for (;; is_whole = true) {
    print(text_of_review(made, chosen, is_whole));
    const auto answer = user.ask(
        fmt::format("\n{} {}{}? [y/N{}] ", made.replaces ? "Update" : "Add", made.wish.name,
                    made.switches_execution_on ? ", and switch execution on" : "",
                    is_whole ? "" : ", or d for all that a model will read"));
    if (answer != "d") return answer == "y" || answer == "yes";
  }
}

}  // namespace bulkhead::cli
