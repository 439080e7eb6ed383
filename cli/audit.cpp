#include <fmt/core.h>

#include "app/operator_context.hpp"
#include "app/terminal.hpp"
#include "base/json_text.hpp"
#include "base/utf8.hpp"
#include "cli/commands.hpp"

namespace bulkhead::cli {
namespace {

struct audit_options : options {
  std::size_t count = 100;
  bool all = false;
  std::optional<std::string> expect_head;
};

int audit_list(const audit_options& given) {
  const auto events = list_audit(operator_context{given}.store, given.all ? SIZE_MAX : given.count);
  std::vector<table_row> rows{{"#", "TIME", "WHO", "WHAT", "TARGET", "OUTCOME", "WHY"}};
  for (const auto& event : events) {
    const auto text = [](const json& value) { return printable(as_text(value)); };
    auto& row = rows.emplace_back();
    for (const char* key : {"sequence", "at", "who", "what", "target", "outcome", "why"})
      row.push_back(text(member(event, key)));
    if (const auto& name = member(member(event, "details"), "name"); name.is_string())
      row[4] += ' ' + text(name);
  }
  print_answer(given.json, {{"events", events}}, table_or(rows, "No events.\n"));
  return exit_done;
}

int audit_verify(const audit_options& given) {
  auto known_head = given.expect_head;
  if (known_head) known_head = hash_from(*known_head, "--expect-head");
  const operator_context context{given};
  const auto [events, head, fault] = verify_audit(context.store, known_head);
  if (events == 0 && !fault)
    print_error(fmt::format("There are no events in {}.\n", context.chosen.state_dir.string()));
  json fields{{"ok", !fault}, {"events", events}};
  fields[fault ? "fault" : "head"] = fault.value_or(head);
  if (given.json) {
    print(to_line(fields) + '\n');
  } else if (fault) {
    print_error(fmt::format("The audit chain is broken: {}.\n", *fault));
  } else {
    print(
        fmt::format("The chain of {} is whole. Its head is {}\n", counted(events, "event"), head));
  }
  return fault ? exit_failed : exit_done;
}

int audit_trim(const audit_options& given) {
  const operator_context context{given};
  const auto deleted =
      trim_audit(context.store, {.who = context.who, .why = required_reason(given)}, given.count);
  print_answer(given.json, {{"deleted", deleted}},
               fmt::format("Deleted {}.\n", counted(deleted, "event")));
  return exit_done;
}

}  // namespace

void add_audit(const command& top) {
  auto& given = top.new_options<audit_options>();
  const auto audit = top.group("audit", "Read and check the audit chain");
  audit.add("list", "List the newest events", given, audit_list)
      .with_json()
      .option("--limit", "N", &given.count, "100 by default")
      .flag("--all", &given.all, "List every event")
      .excludes("--limit");
  audit.add("verify", "Find an edit or a gap, and print the head's hash", given, audit_verify)
      .with_json()
      .option("--expect-head", "HASH", &given.expect_head,
              "An earlier head, to find a cut tail too");
  audit.add("trim", "Delete the oldest events", given, audit_trim)
      .with_json()
      .option("--keep", "N", &given.count, "How many of the newest stay")
      .required()
      .with_reason()
      .required();
}

}  // namespace bulkhead::cli
