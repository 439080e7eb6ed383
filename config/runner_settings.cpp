#include "config/runner_settings.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/join.hpp>

#include "base/path.hpp"
#include "base/search_path.hpp"
#include "base/utf8.hpp"
#include "config/plain_names.hpp"
#include "config/runner.hpp"
#include "config/settings_table.hpp"

namespace bulkhead {
namespace {

namespace fs = std::filesystem;

std::shared_ptr<const remote_runner> read_kind(settings_table& table, const runner_set& kinds) {
  std::string written;
  table.read({"kind", "What runs its jobs. It is required."}, written);
  const auto found = kinds.remote.find(boost::to_lower_copy(written));
  if (found != kinds.remote.end()) return found->second;
  std::vector<std::string> known;
  for (const auto& [kind, each] : kinds.remote) known.push_back('"' + kind + '"');
  table.refuse("kind", known.empty() ? "names a kind that this Bulkhead was built without"
                                     : "must be " + boost::join(known, " or "));
}

runner_settings read_runner(settings_table table, const runner_set& kinds) {
  runner_settings chosen{.kind = read_kind(table, kinds)};
  if (std::optional<fs::path> folder;
      table.read({"folder",
                  "For the jobs' logs. Every node must have it at this path. The default is "
                  "`runners/NAME` in the state folder."},
                 folder))
    chosen.folder = *folder;
  chosen.kind->read_settings(table, chosen);
  table.refuse_unknown_keys();
  return chosen;
}

}  // namespace

runner_list read_runners(settings_table tables, const runner_set& kinds) {
  runner_list runners;
  for (const auto& written : tables.keys()) {
    const auto name = boost::to_lower_copy(written);
    if (name == "kind")
      tables.refuse(written, "belongs in a table with a name, such as [runners.hpc]");
    if (name == this_machine) tables.refuse(written, "cannot be a runner: it means this machine");
    if (!is_plain_name(name))
      tables.refuse(written, std::string{"cannot be a runner: a name is "} + plain_name_rule);
    if (!runners.emplace(name, read_runner(tables.table(written), kinds)).second)
      tables.refuse(written, "differs from another runner only in letter case");
  }
  return runners;
}

void read_tenant_runners(settings_table& tenant, runner_list& runners) {
  std::vector<std::string> names;
  if (!tenant.read(
          {"runners", "The runners that it may use beside `local`. The default is all of them."},
          names))
    return;
  runner_list allowed;
  for (auto& name : names) {
    boost::to_lower(name);
    if (runners.contains(name)) {
      allowed.emplace(name, runners.at(name));
    } else if (name != this_machine) {
      tenant.refuse("runners", "names " + in_quotes(name) + ", which is not in [runners]");
    }
  }
  runners = std::move(allowed);
}

void distrust_programs_in(const std::vector<std::string>& roots, runner_list& runners) {
  for (auto& [name, runner] : runners) {
    auto folders = os::folders_in(runner.search_path);
    std::erase_if(folders, [&](const std::string& folder) {
      std::error_code missing;
      const std::string real = fs::canonical(folder, missing);
      return missing || os::is_within_any(folder, roots) || os::is_within_any(real, roots);
    });
    runner.search_path = boost::join(folders, ":");
  }
}

}  // namespace bulkhead
