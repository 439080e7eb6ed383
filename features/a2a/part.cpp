#include "features/a2a/part.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "app/command_line.hpp"
#include "app/operator_context.hpp"
#include "app/terminal.hpp"
#include "base/base64.hpp"
#include "base/json_text.hpp"
#include "base/utf8.hpp"
#include "features/a2a/server.hpp"
#include "governance/tokens.hpp"
#include "tools/files/disk/roots.hpp"
#include "transport/stdio_server.hpp"

namespace bulkhead::cli {
namespace {

struct a2a_options : options {
  std::optional<std::string> listen;
  std::string id;
  std::string text;
  std::vector<std::string> files;
};

constexpr std::size_t max_reply_bytes = 4 * mib;

void require_open(const settings& chosen) {
  if (const auto cause = a2a::closed_because(chosen))
    throw failure{error_class::denied, fmt::format("The A2A gateway is off: {}.", *cause)};
}

struct inbox_context : operator_context {
  using operator_context::operator_context;
  const a2a::inbox tasks{store, chosen.parts.of<a2a::a2a_settings>()};
};

json fields_of(const a2a::task& shown) {
  json fields{{"task_id", shown.id},
              {"context_id", shown.context_id},
              {"caller", shown.caller},
              {"state", name_of(shown.state)},
              {"trusted", false},
              {"quarantined", true},
              {"parts", shown.parts},
              {"bytes", shown.bytes},
              {"created_at", iso8601(shown.created_at)},
              {"updated_at", iso8601(shown.updated_at)}};
  if (!shown.reason.empty()) fields["reason"] = shown.reason;
  return fields;
}

/// Every line is marked, so that a sender cannot pass its words off as ours.
std::string text_of_parts(const json& holder) {
  std::string text;
  for (const auto& part : holder.at("parts")) {
    const auto string = [&](const char* key) { return text_at(part, key); };
    const auto said =
        member(part, "text").is_string()  ? string("text")
        : member(part, "url").is_string() ? "[a link, not fetched] " + string("url")
        : member(part, "raw").is_string()
            ? fmt::format("[a file of {} bytes, {}: --json has it]",
                          from_base64url(string("raw")).size(), in_quotes(string("filename")))
            : "[data] " + to_line(member(part, "data"));
    text += "| ";
    for (const char each : printable(said, "\n\t"))
      text += each == '\n' ? "\n| " : std::string{each};
    text += '\n';
  }
  return text;
}

std::string read_attachment(const std::string& path, std::size_t room) try {
  const auto file = os::open_file(path, O_RDONLY | O_NONBLOCK);
  os::require_regular(os::status_of(file.get()), path);
  auto bytes = os::read_at(file.get(), 0, room + 1);
  if (bytes.size() > room)
    throw usage_error{fmt::format("a reply's files may have {} bytes in all", max_reply_bytes)};
  return bytes;
} catch (const std::system_error& error) {
  throw usage_error{fmt::format("--file: {}", printable(error.what()))};
}

json artifacts_from(const a2a_options& given) {
  if (!is_utf8(given.text)) throw usage_error{"--text must be UTF-8"};
  auto artifacts = json::array();
  const auto add = [&](const std::string& name, json part) {
    artifacts.push_back({{"artifactId", fmt::format("artifact-{}", artifacts.size() + 1)},
                         {"name", name},
                         {"parts", json::array({std::move(part)})}});
  };
  if (!given.text.empty()) add("reply", {{"text", given.text}});
  for (std::size_t room = max_reply_bytes; const auto& path : given.files) {
    const auto bytes = read_attachment(path, room);
    room -= bytes.size();
    const std::string name{os::name_in_folder(path)};
    add(name,
        {{"raw", to_base64(bytes)}, {"filename", name}, {"mediaType", "application/octet-stream"}});
  }
  if (artifacts.empty()) throw usage_error{"a reply needs --text or --file"};
  return artifacts;
}

int print_ending(const a2a::task& ended, const a2a_options& given) {
  print_answer(given.json, fields_of(ended),
               fmt::format("{} is {}.\n", ended.id, name_of(ended.state)));
  return exit_done;
}

int a2a_serve(const a2a_options& given) {
  const auto address = listen_address(given.listen.value_or("127.0.0.1:8767"), "--listen");
  auto signals = hold_stop_signals();
  const operator_context context{given};
  require_open(context.chosen);
  if (!address.is_loopback()) {
    throw failure{
        error_class::denied,
        fmt::format("The A2A gateway is loopback only, and {} is not. No socket was opened.",
                    address.text())};
  }
  os::event_loop loop;
  os::event_log log{{context.state.logs(), context.chosen.log.max_file_bytes, true}};
  const a2a::server served{loop, log, context.store, context.chosen.parts.of<a2a::a2a_settings>(),
                           address};
  const auto stop = loop.when_readable(std::move(signals), [&] { loop.stop(); });
  log.write(
      "a2a_start",
      {{"listen", served.address().text()}, {"version", mcp::server_version}, {"pid", ::getpid()}});
  loop.run();
  log.write("a2a_stop");
  return exit_done;
}

int a2a_inbox(const a2a_options& given) {
  auto listed = json::array();
  std::vector<table_row> rows{{"ID", "STATE", "FROM", "RECEIVED", "PARTS", "BYTES"}};
  for (const auto& each : inbox_context{given}.tasks.list({})) {
    listed.push_back(fields_of(each));
    rows.push_back({each.id, std::string{name_of(each.state)}, each.caller,
                    iso8601(each.created_at), std::to_string(each.parts),
                    std::to_string(each.bytes)});
  }
  print_answer(given.json, {{"tasks", listed}}, table_or(rows, "The inbox is empty.\n"));
  return exit_done;
}

int a2a_show(const a2a_options& given) {
  const auto [shown, content] = inbox_context{given}.tasks.get({}, given.id);
  auto fields = fields_of(shown);
  fields.update({{"messages", content.history}, {"artifacts", content.artifacts}});
  auto text = fmt::format("{} is {}. It came from {} at {}, and is not trusted.\n", shown.id,
                          name_of(shown.state), shown.caller, iso8601(shown.created_at));
  for (const auto& each : content.history) text += "\nMessage:\n" + text_of_parts(each);
  for (const auto& each : content.artifacts) text += "\nReply:\n" + text_of_parts(each);
  if (!shown.reason.empty()) text += fmt::format("\nReason: {}\n", printable(shown.reason));
  print_answer(given.json, fields, text);
  return exit_done;
}

int a2a_reject(const a2a_options& given) {
  const auto& reason = required_reason(given);
  const inbox_context context{given};
  require_open(context.chosen);
  return print_ending(context.tasks.reject(context.who, given.id, reason).task, given);
}

int a2a_reply(const a2a_options& given) {
  const auto artifacts = artifacts_from(given);  // Read as whoever asks.
  const inbox_context context{given};
  require_open(context.chosen);
  return print_ending(context.tasks.reply(context.who, given.id, artifacts).task, given);
}

void add_commands(const command& top) {
  auto& given = top.new_options<a2a_options>();
  const auto a2a = top.group("a2a", "Take tasks from other agents into an inbox, and answer them");
  const auto on_task = [&](const char* name, const char* description, auto run) {
    return a2a.add(name, description, given, run)
        .with_json()
        .argument("id", &given.id, "The task's id, from the inbox")
        .required();
  };
  a2a.add("serve", "Serve A2A on loopback", given, a2a_serve)
      .option("--listen", "ADDRESS", &given.listen, "127.0.0.1:8767 by default");
  a2a.add("inbox", "List the tasks", given, a2a_inbox).with_json();
  on_task("show", "Show a task", a2a_show);
  on_task("reject", "Reject a task", a2a_reject)
      .with_reason("Why, for the caller and the audit chain")
      .required();
  on_task("reply", "Complete a task", a2a_reply)
      .option("--text", "TEXT", &given.text, "The answer")
      .option("--file", "FILE", &given.files, "A file to send too; repeatable");
}

/// A caller may have any name.
bool takes_token(const settings& chosen, const registry& /*store*/, token_record& token) {
  return token.tenant && chosen.parts.of<a2a::a2a_settings>().is_enabled;
}

constexpr protocol_switch protocol{"a2a", "loopback_only", a2a::closed_because};

}  // namespace

constexpr part a2a_part{.reads = {.read = a2a::read_settings},
                        .add_commands = add_commands,
                        .takes_token = takes_token,
                        .protocol = &protocol};

}  // namespace bulkhead::cli
