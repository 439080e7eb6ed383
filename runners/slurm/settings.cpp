#include "runners/slurm/settings.hpp"

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <cstdlib>

#include "base/path.hpp"
#include "base/search_path.hpp"
#include "base/utf8.hpp"
#include "config/plain_names.hpp"
#include "config/settings_table.hpp"
#include "runners/slurm/options.hpp"

namespace bulkhead {
namespace {

namespace fs = std::filesystem;

/// Bulkhead sets these, or a job would not be one keeper that it can find again.
constexpr std::array reserved_options{
    "--array",    "--chdir",     "--clusters",    "--cpus-per-task", "--error",  "--export",
    "--job-name", "--mem",       "--mem-per-cpu", "--nodes",         "--ntasks", "--output",
    "--requeue",  "--test-only", "--wait",        "--wrap"};

std::string variable_or(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : fallback;
}

void read_sbatch_options(settings_table& table, std::vector<std::string>& options) {
  for (const char* key : {"partition", "account"}) {
    if (std::string value; table.read(key, value)) options.push_back("--" + (key + ('=' + value)));
  }
  std::vector<std::string> written;
  table.read("sbatch_options", written);
  for (const auto& option : written) {
    const auto name = option.substr(0, option.find('='));
    if (!name.starts_with("--") || name == "--" || name.find(' ') != std::string::npos)
      table.refuse("sbatch_options",
                   R"(takes long options, each as one word such as "--qos=high")");
    // sbatch takes any unambiguous start of a name.
    const auto is_meant = [&](std::string_view reserved) { return reserved.starts_with(name); };
    if (std::any_of(reserved_options.begin(), reserved_options.end(), is_meant))
      table.refuse("sbatch_options", "cannot have " + name + ", which Bulkhead decides");
    options.push_back(option);
  }
}

runner_settings read_runner(settings_table table) {
  runner_settings runner;
  auto& cluster = runner.cluster;
  if (std::string kind; !table.read("kind", kind) || !boost::iequals(kind, "slurm"))
    table.refuse("kind", R"(must be "slurm")");
  if (std::optional<fs::path> folder; table.read("folder", folder)) cluster.folder = *folder;
  if (cluster.folder.find_first_of("%\\") != std::string::npos)
    table.refuse("folder", "cannot have % or \\, which Slurm reads as patterns");
  cluster.slurm = {variable_or("SLURM_CONF", ""), variable_or("PATH", "/usr/bin:/bin")};
  if (std::optional<fs::path> file; table.read("slurm_conf", file)) cluster.slurm.conf = *file;
  if (std::optional<fs::path> folder; table.read("bin_dir", folder))
    cluster.slurm.search_path.insert(0, folder->string() + ':');
  read_sbatch_options(table, cluster.sbatch_options);
  if (std::size_t time = 0; table.read("poll_ms", time, 100, longest_poll_interval.count()))
    cluster.poll_interval = milliseconds{time};
  table.read("max_cpus", runner.max_cpus, 1, runner.max_cpus);
  table.read("default_cpus", runner.default_cpus, 1, runner.max_cpus);
  // A ceiling would mean nothing if a call could leave the amount to Slurm.
  if (table.read("max_memory_mb", runner.max_memory_mb, 1, runner.max_memory_mb))
    runner.default_memory_mb = runner.max_memory_mb;
  if (std::size_t size = 0; table.read("default_memory_mb", size, 1, runner.max_memory_mb))
    runner.default_memory_mb = size;
  // An amount for each GPU is the default, so Slurm is given no other.
  if (std::ranges::any_of(cluster.sbatch_options, os::slurm::sets_cpus_per_gpu))
    runner.default_cpus = 0;
  if (std::ranges::any_of(cluster.sbatch_options, os::slurm::sets_memory_per_gpu))
    runner.default_memory_mb.reset();
  table.refuse_unknown_keys();
  return runner;
}

}  // namespace

runner_list read_runners(settings_table tables) {
  runner_list runners;
  for (const auto& written : tables.keys()) {
    const auto name = boost::to_lower_copy(written);
    if (name == "kind")
      tables.refuse(written, "belongs in a table with a name, such as [runners.hpc]");
    if (name == local_runner_name)
      tables.refuse(written, "cannot be a runner: it means this machine");
    if (!is_plain_name(name))
      tables.refuse(written, std::string{"cannot be a runner: a name is "} + plain_name_rule);
    if (!runners.emplace(name, read_runner(tables.table(written))).second)
      tables.refuse(written, "differs from another runner only in letter case");
  }
  return runners;
}

void read_tenant_runners(settings_table& tenant, runner_list& runners) {
  std::vector<std::string> names;
  if (!tenant.read("runners", names)) return;
  runner_list allowed;
  for (auto& name : names) {
    boost::to_lower(name);
    if (runners.contains(name)) {
      allowed.emplace(name, runners.at(name));
    } else if (name != local_runner_name) {
      tenant.refuse("runners", "names " + in_quotes(name) + ", which is not in [runners]");
    }
  }
  runners = std::move(allowed);
}

void distrust_programs_in(const std::vector<std::string>& roots, runner_list& runners) {
  for (auto& [name, runner] : runners) {
    auto& search_path = runner.cluster.slurm.search_path;
    auto folders = os::folders_in(search_path);
    std::erase_if(folders, [&](const std::string& folder) {
      std::error_code missing;
      const std::string real = fs::canonical(folder, missing);
      return missing || os::is_within_any(folder, roots) || os::is_within_any(real, roots);
    });
    search_path = boost::join(folders, ":");
  }
}

}  // namespace bulkhead
