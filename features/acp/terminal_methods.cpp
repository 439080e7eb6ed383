#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>

#include "base/output_view.hpp"
#include "base/utf8.hpp"
#include "config/quoting.hpp"
#include "features/acp/codec.hpp"
#include "features/acp/methods.hpp"
#include "sandbox/explanation.hpp"
#include "tools/files/file_request.hpp"
#include "tools/jobs/job_request.hpp"
#include "tools/jobs/job_view.hpp"
#include "tools/shell/command_request.hpp"

namespace bulkhead::acp {
namespace {

launch authorised_launch(const arguments& given, const workspace& place,
                         const acp_judge& judge) try {
  std::vector<std::string> env;
  for (const auto& each : given.object_list("env"))
    env.push_back(*each.text("name") + '=' + *each.text("value"));
  const auto folder = place.roots.locate(given.text("cwd").value_or("."));
  folder.root.open(folder.path, O_PATH | O_DIRECTORY);
  // Agents send either a program with its arguments, or a whole line of shell and no arguments.
  auto words = given.text_list("args");
  const bool is_shell_code = words.empty();
  words.insert(words.begin(), *given.text("command"));
  auto command = launch_of(is_shell_code ? words.front() : quoting::shell_words(words),
                           folder.root.for_commands(folder.path), env, place);
  if (place.sandbox) command.sandbox = place.sandbox->current();
  command.owner =
      os::to_record(os::identify(::getpid()).value()).encode();  // Editors kill us without a word.

  // Variables can make a command run anything, so a pattern must name them too.
  std::string line;
  for (const auto& each : given.object_list("env"))
    line += quoting::shell_words({*each.text("name")}) + '=' +
            quoting::shell_words({*each.text("value")}) + ' ';
  // Last, so that a bad request uses up no approval.
  judge.authorise({tool_call, *given.text("payloadHash"), line + command.command, is_shell_code});
  return command;
} catch (const std::system_error& error) {
  throw bad_cwd(error.what(), place.sandbox != nullptr);
}

void create(call& self, const arguments& given, const workspace& place, const acp_judge& judge) {
  self.offload([=, &place, &judge](const auto&) { return authorised_launch(given, place, judge); },
               [&self, &place](const launch& command) {
                 auto record = job_for(command, place);
                 record.name = "ACP terminal";
                 self.submit_job(std::move(record), command, [&self](const job& stored) {
                   self.finish({.structured = {{"job_id", stored.id},
                                               {"command", abbreviated(stored.command, 200)}}});
                 });
               });
}

json snapshot_of(const job& now, const workspace& place) {
  const os::log_reader log{place.state.job(now.id).path()};
  const auto [offset, bytes] =
      log.read(log.end() - std::min<std::uint64_t>(log.end(), max_text_bytes), max_text_bytes);
  const auto whole =
      std::string_view{bytes}.substr(offset > 0 ? boundary_at_or_after(bytes, 0) : 0);
  json fields{
      {"output", view_start(whole, {view_style::terminal, SIZE_MAX, !now.has_ended()}).text},
      {"bytes", std::max(log.end(), now.output_bytes)},
      {"truncated", offset > 0}};
  if (now.has_ended())
    fields["exitStatus"] = {{"exitCode", now.exit_code ? json(*now.exit_code) : json{}},
                            {"signal", now.signal ? json(signal_name(*now.signal)) : json{}}};
  // ACP has no fields for these.
  tool_result remarks;
  add_seen(remarks, {.blocked = now.seen.blocked, .ports = now.seen.ports});
  boost::replace_all(remarks.text, os::offer_to_run_outside, "The user can run it themselves.");
  if (now.reason) remarks.text += "\n[bulkhead: " + *now.reason + ']';
  if (!remarks.text.empty()) fields["output"].get_ref<std::string&>() += remarks.text + '\n';
  return fields;
}

tool on_terminal(const char* name, const workspace& place,
                 std::function<job_wait(const arguments&)> wait_for) {
  return {.name = name,
          .parameters = {required_text("terminalId"), {"bytes", value_kind::integer}},
          .plan = [&place, wait_for = std::move(wait_for)](const arguments& given) {
            const auto wait = wait_for(given);
            const auto run = [=, &place, id = *given.text("terminalId")](call& self) {
              self.await_job(id, wait, [&self, &place](const job& now) {
                self.offload(
                    [now, &place](const auto&) { return snapshot_of(now, place); },
                    [&self](json fields) { self.finish({.structured = std::move(fields)}); });
              });
            };
            return call_plan{.needs_slot = false, .time_limit = wait.patience, .run = run};
          }};
}

job_wait until_more_output(const arguments& given) {
  const auto has_news = [seen = given.size("bytes", 0, SIZE_MAX)](const job& now) {
    return now.has_ended() || now.output_bytes > seen;
  };
  return {.until = has_news, .patience = endless, .follows_output = true};
}

}  // namespace

std::vector<tool> terminal_methods(const workspace& place, const acp_judge& judge) {
  const auto always = [](const job_wait& wait) {
    return [wait](const arguments&) { return wait; };
  };
  return {{.name = method::create,
           .parameters = {required_text("command"),
                          required_text("payloadHash"),
                          {"args", value_kind::text_list},
                          path_parameter({}, false, "cwd"),
                          {.name = "outputByteLimit", .kind = value_kind::integer, .minimum = 0},
                          {.name = "env",
                           .kind = value_kind::object_list,
                           .fields = {required_text("name"), required_text("value")}}},
           .plan =
               [&place, &judge](const arguments& given) {
                 return call_plan{
                     .time_limit = place.settings.files.default_timeout,
                     .run = [=, &place, &judge](call& self) { create(self, given, place, judge); }};
               }},
          on_terminal(method::output, place, always({})),
          on_terminal(method::wait, place, always({.until = &job::has_ended, .patience = endless})),
          on_terminal(method::kill, place, always(cancelling())),
          on_terminal(method::release, place, always(cancelling())),
          on_terminal(follow_method, place, until_more_output)};
}

}  // namespace bulkhead::acp
