/// `bulkhead changes` and `bulkhead undo`.

#include <fmt/format.h>
#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>

#include "app/local_client.hpp"
#include "app/part.hpp"
#include "app/terminal.hpp"
#include "base/lines.hpp"
#include "base/names.hpp"
#include "base/subordinate_ids.hpp"
#include "base/utf8.hpp"
#include "changes/history.hpp"
#include "cli/commands.hpp"
#include "tools/changes/change_tools.hpp"
#include "tools/changes/change_view.hpp"
#include "tools/files/file_request.hpp"
#include "tools/masked_reply.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead::cli {
namespace {

namespace fs = std::filesystem;

struct changes_options : options {
  std::string id;
  std::optional<std::string> tenant;
  std::vector<std::string> paths;
  bool has_diff = false;
  bool is_all = false;
  bool with_later = false;
  bool is_partial = false;
  bool is_dry_run = false;
};

constexpr std::size_t recent_changes = 20;

/// The store of that tenant, or of the nearest workspace around the folder that we are in.
std::string tenant_meant(const changes_options& given, const state_folder& state) {
  if (given.tenant) {
    auto id = *given.tenant;
    for (const auto id_of : hooks_of(given.parts, &part::id_of_tenant))
      id = id_of(registry{state}, id).value_or(id);
    if (id.find('/') == std::string::npos && fs::exists(state.changes(id) + "/pool")) return id;
    throw failure{error_class::not_found,
                  "No changes are kept for a tenant " + in_quotes(*given.tenant) + '.'};
  }
  const auto named = read_without_secrets(given.settings).roots;
  const auto here = fs::weakly_canonical(fs::absolute(named.empty() ? "." : named.front()));
  for (std::string_view folder = here.native(); named.empty() && !folder.empty();
       folder = os::folder_of(folder)) {
    if (auto tenant = workspace_tenant(folder); fs::exists(state.changes(tenant))) return tenant;
  }
  for (const auto& tenant :
       named.empty() ? os::names_in(state.changes({})) : std::vector<std::string>{}) {
    const auto all = changes::store{{.folder = state.changes(tenant)}}.list();
    if (tenant.starts_with("ws-") && !all.empty() &&
        os::is_within_any(here.native(), all.back().head.roots))
      return tenant;
  }
  return workspace_tenant(here);
}

/// A workspace as its server last had it, since that may have had other flags than we do.
struct visited_workspace {
  explicit visited_workspace(const changes_options& given)
      : state(own_state_folder(given)), tenant(tenant_meant(given, state)) {
    auto flags = given.settings;
    flags.reads_secrets = false;
    all = fs::exists(state.changes(tenant))
              ? changes::store{{.folder = state.changes(tenant)}}.list()
              : std::vector<changes::listed_change>{};
    if (!all.empty()) {
      newest = all.back().head;
      flags.roots.clear();
      for (const auto& root : newest->roots) {
        if (flags.roots.empty() || fs::is_directory(root)) flags.roots.push_back(root);
      }
    }
    auto chosen = adopt_settings(flags);
    if (!std::exchange(chosen.changes.enabled, true))
      print_error("changes.enabled is false, so no new change is kept.\n");
    if (given.tenant && newest) {
      chosen.changes.limits.max_bytes = newest->limits.max_bytes;
      chosen.changes.limits.retention = newest->limits.retention;
    }
    if (newest) place.emplace(tenant, chosen, state, keeper, &grants);
  }

  static fs::path own_state_folder(const changes_options& given) {
    if (std::getenv(sandbox_variable) != nullptr)
      throw failure{error_class::denied,
                    "This is inside the sandbox, which cannot reach what is kept. Use the tools "
                    "fs_changes and fs_undo."};
    const auto chosen = settings_for_state(given.settings);
    require_own_state_folder(chosen);
    return chosen.state_dir;
  }

  const state_folder state;
  const std::string tenant;
  const os::keeper_program keeper{installed_keeper()};
  const registry grants{state};
  std::vector<changes::listed_change> all;
  std::optional<changes::heading> newest;
  std::optional<workspace> place;  // Empty if it has no change.
};

/// With no budget but the number of results, since a person can wait and has a pager.
tool_result run(decltype(show_changes) work, const tool& described, const json& asked,
                const workspace& place, std::size_t max_results = SIZE_MAX) try {
  const os::acting_as tenant{place.ids};
  files::allowance left{{max_results, SIZE_MAX, SIZE_MAX / 2, std::chrono::days{1}}, {}};
  auto result = work({described.parameters, asked}, left, place);
  mask_reply(result, place.secrets);
  return result;
} catch (const std::system_error& error) {
  throw file_failure(error);
}

/// The tools' messages name their arguments, and a person has flags for those.
std::string for_people(std::string text) {
  for (const auto& [theirs, ours] : {std::pair{"`since`", "--since"},
                                     {"`paths`", "--path"},
                                     {"`path`", "--path"},
                                     {"`partial`", "--partial"},
                                     {"fs_changes", "`bulkhead changes`"}})
    boost::replace_all(text, theirs, ours);
  return text;
}

const char* colour_of(std::string_view line, bool is_in_hunk) {
  if (line.starts_with("@@")) return "36";
  if (!is_in_hunk) return "1";
  return line.starts_with('+') ? "32" : line.starts_with('-') ? "31" : nullptr;
}

void print_diff(std::string_view diff) {
  const char* unwanted = std::getenv("NO_COLOR");
  if (::isatty(STDOUT_FILENO) == 0 || (unwanted != nullptr && *unwanted != '\0'))
    return print(diff);
  std::string coloured;
  for (bool is_in_hunk = false; !diff.empty();) {
    const auto line = files::take_line(diff);
    is_in_hunk = line.starts_with("@@") || (is_in_hunk && !line.starts_with("diff --git"));
    const auto* colour = colour_of(line, is_in_hunk);
    const auto text = printable(line, "\t");
    coloured += colour != nullptr ? fmt::format("\033[{}m{}\033[0m\n", colour, text) : text + '\n';
  }
  print_exactly(coloured);
}

/// A person's paths start at the folder that they are in, and a tenant's at its root.
std::string path_meant(const std::string& path, const changes_options& given) {
  const auto bytes = os::path_meant(path);
  return os::shown_name(given.tenant ? bytes : os::normal_path(fs::current_path().native(), bytes));
}

/// The start of an id will do. Without one, it is the newest that touched the first path, if any.
std::string id_meant(const changes_options& given, const visited_workspace& visited) {
  const auto& place = *visited.place;
  if (given.id.empty() && given.paths.empty()) return visited.newest->id;
  if (given.id.empty()) {
    const auto found = run(show_changes, fs_changes(place),
                           {{"path", path_meant(given.paths.front(), given)}}, place, 1);
    if (found.structured["changes"].empty()) throw failure{error_class::not_found, found.text};
    return found.structured["changes"][0]["change_id"];
  }
  const auto fits = [&](const auto& each) { return each.head.id.starts_with(given.id); };
  return std::ranges::count_if(visited.all, fits) == 1
             ? std::ranges::find_if(visited.all, fits)->head.id
             : given.id;
}

int show(const changes_options& given) try {
  if (given.paths.size() > 1) throw usage_error{"--path takes one file or folder here"};
  const visited_workspace visited{given};
  if (!visited.place && given.id.empty()) {
    print_answer(given.json, {{"changes", json::array()}},
                 "No changes are kept for this workspace.\n");
    return exit_done;
  }
  if (!visited.place) throw no_such_change(given.id);
  json asked{{"diff", given.has_diff}};
  if (!given.id.empty() || given.has_diff) asked["change_id"] = id_meant(given, visited);
  if (!given.paths.empty()) asked["path"] = path_meant(given.paths.front(), given);
  const bool is_whole = given.is_all || asked.contains("change_id");
  auto result = run(show_changes, fs_changes(*visited.place), asked, *visited.place,
                    is_whole ? SIZE_MAX : recent_changes);
  // The text ends in a note on how to get the next page, or else in the diff.
  const auto diff = result.structured.value("diff", "");
  if (given.json) {
    print(to_line(result.structured) + '\n');
  } else if (result.structured.value("truncated", false)) {
    print(result.text.substr(0, result.text.rfind("\n[") + 1) +
          "Older changes are left out; --all lists them.\n");
  } else {
    result.text.resize(result.text.size() - diff.size());
    print(result.text.ends_with('\n') ? result.text : result.text + '\n');
    print_diff(diff);
  }
  return exit_done;
} catch (failure& failed) {
  failed.message = for_people(failed.message);
  throw;
}

int undo(const changes_options& given) try {
  const visited_workspace visited{given};
  if (!visited.place)
    throw failure{error_class::not_found, "No changes are kept for this workspace."};
  json asked{{"change_id", id_meant(given, visited)},
             {"since", given.with_later},
             {"partial", given.is_partial},
             {"dry_run", given.is_dry_run}};
  for (const auto& each : given.paths) asked["paths"].push_back(path_meant(each, given));
  auto result = run(undo_changes, fs_undo(*visited.place), asked, *visited.place);
  if (const auto& error = result.error) {
    result.text = fmt::format("{}: {}", name_of(error->kind), error->message);
    result.structured["error"] = {{"class", name_of(error->kind)}, {"message", error->message}};
  }
  return print_reply({for_people(result.text), result.structured, result.error.has_value()},
                     given.json);
} catch (failure& failed) {
  failed.message = for_people(failed.message);
  throw;
}

command with_choice_of_workspace(const command& added, changes_options& given) {
  return added.with_workspace()
      .with_json()
      .option("--tenant", "NAME", &given.tenant, "A tenant's workspace, in place of a folder's")
      .excludes("--root");
}

}  // namespace

void add_changes(const command& top) {
  auto& given = top.new_options<changes_options>();
  with_choice_of_workspace(
      top.add("changes", "See what agents have changed in this workspace", given, show), given)
      .argument("ID", &given.id, "One change. Leave it out to list them")
      .flag("--diff", &given.has_diff, "Show its diff, or that of the newest")
      .option("--path", "PATH", &given.paths, "Only this file or folder")
      .flag("--all", &given.is_all, "List every change that is kept");
  with_choice_of_workspace(top.add("undo", "Take a change back", given, undo), given)
      .argument("ID", &given.id, "Default: the newest change")
      .flag("--since", &given.with_later, "Also undo all later changes")
      .option("--path", "PATH", &given.paths, "Only this file or folder; repeatable")
      .flag("--partial", &given.is_partial,
            "Leave out what has no kept copy, and stop at a save that was written over")
      .flag("--dry-run", &given.is_dry_run, "Only show what it would do");
}

}  // namespace bulkhead::cli
