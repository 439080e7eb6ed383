#include "runners/slurm/settings.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "config/settings_table.hpp"
#include "runners/slurm/options.hpp"

namespace bulkhead::slurm {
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
    if (std::string value; table.read({key, "Passed to `sbatch`."}, value))
      options.push_back("--" + (key + ('=' + value)));
  }
  std::vector<std::string> written;
  table.read({"sbatch_options",
              "More long options, such as `--qos=high`, but not those that Bulkhead decides, such "
              "as `--mem`."},
             written);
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

/// Returns the ceilings.
json read_amounts(settings_table& table, job_details& defaults) {
  std::size_t max_cpus = 65'533;  // Slurm's own limit.
  std::size_t max_memory_mb = std::size_t{1} << 30;
  table.read({"max_cpus", "The most that a call's `cpus` can be."}, max_cpus, 1, max_cpus);
  table.read({"default_cpus", "For a call with no `cpus`. `--cpus-per-gpu` takes its place."},
             defaults.cpus, 1, max_cpus);
  // A ceiling would mean nothing if a call could leave the amount to Slurm.
  if (table.read({"max_memory_mb",
                  "The most that a call's `memory_mb` can be. If it is set alone, it is also the "
                  "default."},
                 max_memory_mb, 1, max_memory_mb))
    defaults.memory_mb = max_memory_mb;
  if (std::size_t size = 0; table.read(
          {"default_memory_mb", "For a call with no `memory_mb`. `--mem-per-gpu` takes its place."},
          size, 1, max_memory_mb))
    defaults.memory_mb = size;
  // An amount for each GPU is the default, so Slurm is given no other.
  if (std::ranges::any_of(defaults.sbatch_options, sets_cpus_per_gpu)) defaults.cpus = 0;
  if (std::ranges::any_of(defaults.sbatch_options, sets_memory_per_gpu)) defaults.memory_mb.reset();
  return {{"cpus", max_cpus}, {"memory_mb", max_memory_mb}};
}

}  // namespace

void read_settings(settings_table& table, runner_settings& chosen) {
  if (chosen.folder.find_first_of("%\\") != std::string::npos)
    table.refuse("folder", "cannot have % or \\, which Slurm reads as patterns");
  job_details defaults;
  auto& conf = defaults.programs.conf = variable_or("SLURM_CONF", "");
  if (std::optional<fs::path> file;
      table.read({"slurm_conf",
                  "The cluster's `slurm.conf`. The default is `$SLURM_CONF`, or Slurm's own."},
                 file))
    conf = *file;
  if (!conf.empty()) chosen.private_files.push_back(conf);
  chosen.search_path = variable_or("PATH", "/usr/bin:/bin");
  if (std::optional<fs::path> folder; table.read(
          {"bin_dir", "A folder that is searched for Slurm's programs before `PATH`."}, folder))
    chosen.search_path.insert(0, folder->string() + ':');
  read_sbatch_options(table, defaults.sbatch_options);
  if (auto time = static_cast<std::size_t>(defaults.poll_interval.count()); table.read(
          {"poll_ms", "The time between two queries."}, time, 100, longest_poll_interval.count()))
    defaults.poll_interval = milliseconds{time};
  chosen.options["ceilings"] = read_amounts(table, defaults);
  chosen.options["defaults"] = defaults;
}

job_details default_details(const runner_settings& chosen) {
  auto details = chosen.options.at("defaults").get<job_details>();
  details.programs.search_path = chosen.search_path;  // The core has had its say in that.
  return details;
}

std::uint64_t ceiling_of(const std::string& amount, const runner_settings& chosen) {
  return chosen.options.at("ceilings").at(amount);
}

}  // namespace bulkhead::slurm
