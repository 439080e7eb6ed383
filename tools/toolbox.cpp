#include "tools/toolbox.hpp"

#include <fmt/format.h>

#include <span>

#include "base/suggestion.hpp"
#include "base/utf8.hpp"
#include "tools/jobs/tasks.hpp"
#include "tools/shell/host_question.hpp"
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
        " Commands run in a sandbox, {}. They can write in the roots, and in a $TMPDIR or /tmp and "
        "caches of their own, which last between calls. They share one localhost. A result's "
        "`blocked` says what the sandbox refused and what would allow it.",
        summary_of(chosen.sandbox.network));
    for (const auto& [name, each] : chosen.sandbox.network.credentials) {
      text += fmt::format(" ${} works as a token in HTTP headers to {}.", name,
                          fmt::join(each.hosts, ", "));
    }
  }
  if (chosen.profile.runs_commands) {
    text += fmt::format(
        " Prefer the fs_ tools to cat, grep, find and sed. Use shell_run for commands: one that "
        "takes over {} goes on as a job. Use job_start for long builds and servers. Jobs outlive "
        "this conversation and the server; job_list finds them. Do not "
        "poll or sleep: job_status with wait_ms waits for the end, and job_output with until waits "
        "for a line. job_start takes both. For a REPL or a "
        "prompt, start an interactive job and use job_input. cd and export carry over only between "
        "commands that name the same `shell`.",
        readable(chosen.shell.default_timeout));
  }
  if (chosen.changes.enabled && chosen.profile.writes_files) {
    text += fmt::format(
        " A result's `changes` says what {} changed in the roots, and fs_undo takes that back.",
        chosen.sandbox.enabled ? "a command or file tool" : "a file tool");
  }
  return text + " Replies are bounded: one that was cut says how to get the rest.";
}

std::unique_ptr<tool_provider> built_in_tools(const workspace& place) {
  const auto& profile = place.settings.profile;
  std::vector<tool> tools;
  std::vector<tool> methods;
  const auto offer = [&](std::span<tool_factory* const> group) {
    for (auto* make : group) tools.push_back(make(place));
  };
  if (profile.runs_commands) {
    const auto shown = std::make_shared<logs::bookmarks>();
    tools = {shell_run(place, leave::must_be_had), job_start(place, shown, leave::must_be_had)};
    methods = task_methods(place);
    if (place.sandbox && place.sandbox->cell.is_personal()) {
      for (auto each :
           {shell_run(place, leave::is_given), job_start(place, shown, leave::is_given)}) {
        each.name = after_yes(each.name);
        methods.push_back(std::move(each));
      }
      methods.push_back(host_answer(place));
    }
    for (auto* make : log_tools) tools.push_back(make(place, shown));
    offer(job_tools);
  }
  offer(reading_tools);
  if (profile.writes_files) offer(writing_tools);
  if (place.changes) offer(change_tools);
  offer(status_tools);
  return provider_of(std::move(tools), std::move(methods));
}

}  // namespace

toolbox::toolbox(const workspace& place, const tool_set& special,
                 const std::vector<provider_factory>& others) {
  if (special.make) {
    providers_.push_back(provider_of(special.make(place)));
    instructions_ = special.instructions;
    return;
  }
  providers_.push_back(built_in_tools(place));
  for (const auto& make : others) providers_.push_back(make(place));
  instructions_ = instructions_for(place.settings);
  has_tasks_ = place.settings.profile.runs_commands;
}

json toolbox::list(const mcp::item_kind& kind,
                   const std::function<void(const failure&)>& on_failure) const {
  auto items = json::array();
  for (const auto& provider : providers_) {
    try {
      for (auto& item : provider->list(kind)) items.push_back(std::move(item));
    } catch (const failure& failed) {
      on_failure(failed);
    }
  }
  return items;
}

std::optional<item_traits> toolbox::find(const mcp::item_kind& kind, std::string_view name) const {
  for (const auto& provider : providers_) {
    if (const auto found = provider->find(kind, name)) return found;
  }
  return std::nullopt;
}

item_traits toolbox::get(std::string_view name) const {
  if (const auto found = find(mcp::tool_kind, name)) return *found;
  std::vector<std::string> names;
  for (const auto& each : providers_)
    std::ranges::copy(each->tool_names(), std::back_inserter(names));
  const auto own = providers_.front()->tool_names();
  throw failure{
      error_class::not_found,
      fmt::format("Unknown tool {}.{} The tools are: {}{}.", in_quotes(name),
                  suggestion_for(name, names), fmt::join(own, ", "),
                  names.size() > own.size() ? ", and the others in the list of tools" : "")};
}

call_plan toolbox::plan(const std::string& name, json arguments) const {
  for (const auto& provider : providers_) {
    if (auto planned = provider->plan(name, arguments)) return std::move(*planned);
  }
  throw failure{error_class::not_found, "It has just left the list."};
}

bool toolbox::has_every_kind() const {
  return std::ranges::any_of(providers_, &tool_provider::has_every_kind);
}

bool toolbox::has_changing_lists() const {
  return std::ranges::any_of(providers_, &tool_provider::has_changing_lists);
}

os::subscription toolbox::watch(os::event_loop& loop, os::file_watcher& watcher,
                                const tool_provider::change_listener& listener) const {
  auto watches = std::make_shared<std::vector<os::subscription>>();
  for (const auto& each : providers_) watches->push_back(each->watch(loop, watcher, listener));
  return watches;
}

}  // namespace bulkhead
