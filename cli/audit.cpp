#include <fmt/core.h>

#include "app/operator_context.hpp"
#include "app/terminal.hpp"
#include "base/utf8.hpp"
#include "cli/commands.hpp"

namespace bulkhead::cli {

int audit_list(const options& given) {
  const auto events =
      list_audit(operator_context{given}.store, given.all ? SIZE_MAX : given.governed.count);
  std::vector<table_row> rows{{"#", "TIME", "WHO", "WHAT", "TARGET", "OUTCOME", "WHY"}};
  for (const auto& event : events) {
    const auto text = [](const json& value) {
      return printable(value.is_string() ? value.get<std::string>() : value.dump());
    };
    auto& row = rows.emplace_back();
    for (const char* key : {"sequence", "at", "who", "what", "target", "outcome", "why"})
      row.push_back(text(member(event, key)));
    if (const auto& name = member(member(event, "details"), "name"); name.is_string())
      row[4] += ' ' + text(name);
  }
  print_answer(given.json, {{"events", events}}, table_or(rows, "No events.\n"));
  return exit_done;
}

int audit_verify(const options& given) {
  auto known_head = given.governed.expect_head;
  if (known_head) known_head = hash_from(*known_head, "--expect-head");
  const operator_context desk{given};
  const auto [events, head, fault] = verify_audit(desk.store, known_head);
  if (events == 0 && !fault)
    print_error(fmt::format("There are no events in {}.\n", desk.chosen.state_dir.string()));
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

int audit_trim(const options& given) {
  const operator_context desk{given};
  const auto deleted = trim_audit(desk.store, {.who = desk.who, .why = required_reason(given)},
                                  given.governed.count);
  print_answer(given.json, {{"deleted", deleted}},
               fmt::format("Deleted {}.\n", counted(deleted, "event")));
  return exit_done;
}

}  // namespace bulkhead::cli
