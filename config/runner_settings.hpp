#pragma once

/// `[runners]`, and the kinds of runner that it can name.

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/json.hpp"

namespace bulkhead {

struct job;
class runner;
class remote_runner;
class settings_table;

/// What `job_start` calls this machine.
inline constexpr const char* this_machine = "local";

/// The runners that the program was built with. Copies share them.
struct runner_set {
  std::shared_ptr<runner> local;
  std::map<std::string, std::shared_ptr<remote_runner>> remote;  // By `kind`.

  /// For a job that none of these can run, one that does nothing but say so.
  runner& of(const job& record) const;

  /// Calls `runner::finish` on each.
  void finish() const;
};

/// One `[runners.NAME]`.
struct runner_settings {
  std::shared_ptr<const remote_runner> kind;
  std::string folder;  // Shared with the machines that run its jobs.

  // Its kind fills these in.
  std::string search_path;                 // The PATH of its programs, which no sandbox confines.
  std::vector<std::string> private_files;  // To be kept from file tools and sandboxes.
  json options;                            // The core does not look inside.

  bool operator==(const runner_settings&) const = default;
};

using runner_list = std::map<std::string, runner_settings>;

runner_list read_runners(settings_table tables, const runner_set& kinds);

/// Keeps those that a tenant's `runners` names, if it has that key.
void read_tenant_runners(settings_table& tenant, runner_list& runners);

/// Takes the folders that sandboxed commands can write out of each `search_path`.
void distrust_programs_in(const std::vector<std::string>& roots, runner_list& runners);

}  // namespace bulkhead
