#include "tools/toolbox.hpp"

#include <fmt/format.h>

#include <span>

#include "base/utf8.hpp"
#include "features/gateway/settings.hpp"
#include "tools/jobs/tasks.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

std::string instructions_for(const settings& chosen) {
  auto text = fmt::format("Bulkhead gives you a Linux machine. Relative paths start at {}.",
                          chosen.roots.front().string());
  if (chosen.roots.size() > 1) {
    const std::vector<std::string> others{chosen.roots.begin() + 1, chosen.roots.end()};
    text += fmt::format(" The fs_ tools also reach {}.", fmt::join(others, ", "));
  }
  if (const auto& paths = chosen.sandbox.read_roots; !paths.empty()) {
    const std::vector<std::string> read_only{paths.begin(), paths.end()};
    text += fmt::format(" You can also read {}.", fmt::join(read_only, ", "));
  }
  if (chosen.profile.runs_commands && chosen.sandbox.enabled) {
    text += fmt::format(
        " Commands run in a sandbox {} network access. They can write in the roots, and in a /tmp "
        "and $HOME of their own, which last between calls but which the fs_ tools do not reach. "
        "They "
        "share one localhost. What a command leaves in the background ends with it.",
        chosen.sandbox.network ? "with" : "without");
  }
  if (chosen.profile.runs_commands) {
    text += fmt::format(
        " Prefer the fs_ tools to cat, grep, find and sed. Use shell_run for commands that end "
        "within {}, and job_start for builds, test suites "
        "and servers. Jobs outlive this conversation and the server; job_list finds them. Do not "
        "poll or sleep: job_status with wait_ms waits for the end, and job_output with until waits "
        "for a line. job_start takes both. For a REPL or a "
        "prompt, start an interactive job and use job_input. Every command "
        "gets a fresh shell, so cd and export do not carry over: use cwd and env.",
        readable(chosen.shell.max_timeout));
  }
  return text + " Replies are bounded: one that was cut says how to get the rest.";
}

}  // namespace

toolbox::toolbox(const workspace& place)
    : instructions_(instructions_for(place.settings)),
      has_gateway_(gateway_of(place.settings).executes()) {
  if (const auto& special = place.special_tools; special.make) {
    tools_ = special.make(place);
    instructions_ = special.instructions;
    return;
  }
  const auto offer = [&](std::span<tool_factory* const> group) {
    for (auto* make : group) tools_.push_back(make(place));
  };
  if (place.settings.profile.runs_commands) {
    offer(command_tools);
    const auto shown = std::make_shared<logs::bookmarks>();
    for (auto* make : log_tools) tools_.push_back(make(place, shown));
    offer(job_tools);
  }
  offer(reading_tools);
  if (place.settings.profile.writes_files) offer(writing_tools);
  offer(status_tools);
  if (place.settings.profile.runs_commands) task_methods_ = task_methods(place);
}

const tool* toolbox::find(std::string_view name) const {
  for (const auto& each : tools_) {
    if (each.name == name) return &each;
  }
  return nullptr;
}

const tool& toolbox::get(std::string_view name) const {
  if (const auto* found = find(name)) return *found;
  std::vector<std::string_view> names;
  names.reserve(tools_.size());
  for (const auto& each : tools_) names.emplace_back(each.name);
  throw failure{
      error_class::not_found,
      fmt::format("Unknown tool {}. The tools are: {}{}.", in_quotes(name), fmt::join(names, ", "),
                  has_gateway_ ? ", and those of outside servers in the tool list" : "")};
}

const tool* toolbox::handler_of(std::string_view name) const {
  for (const auto& each : task_methods_) {
    if (each.name == name) return &each;
  }
  return find(name);
}

json toolbox::definitions(bool with_task_support) const {
  auto list = json::array();
  for (const auto& each : tools_) {
    list.push_back(definition_of(each));
    if (with_task_support && each.gives_task) list.back()["execution"]["taskSupport"] = "optional";
  }
  return list;
}

}  // namespace bulkhead
