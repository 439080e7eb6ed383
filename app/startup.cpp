#include "app/startup.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/folders.hpp"
#include "config/launching.hpp"
#include "sandbox/id_namespace.hpp"
#include "storage/state_folder.hpp"

namespace bulkhead::cli {
namespace {

/// Or we could not reach the files of tenants that have ids of their own.
void follow_host_into_ids(const settings& chosen) try {
  const auto folder = state_folder::ids_in(chosen.state_dir);
  if (::geteuid() != 0 && os::had_id_namespace(folder))
    os::enter_id_namespace(folder, installed_keeper());
} catch (const std::runtime_error&) {
  // What needs no such file still works, and the host's log has the cause.
}

}  // namespace

/// Each job and each call holds a descriptor or two. Commands inherit the limit, so it is raised
/// no further than the settings need.
void make_room_for_descriptors(const settings& chosen, std::size_t more) {
  const rlim_t needed = chosen.jobs.max_running + chosen.jobs.max_queued +
                        4 * chosen.limits.max_concurrent + 256 + more;
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= needed) return;
  limit.rlim_cur = std::min(needed, limit.rlim_max);
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

void become_chosen_user(const settings& chosen, os::user_change extent) try {
  if (!chosen.user) return;
  os::become_user(*chosen.user, extent);
  os::hide_from_same_user();  // A change of user resets it.
} catch (const std::runtime_error& error) {
  throw settings_error{std::string{"user: "} + error.what()};
}

void require_own_state_folder(const settings& chosen) {
  struct stat folder {};
  if (::geteuid() != 0 || ::stat(chosen.state_dir.c_str(), &folder) != 0 || folder.st_uid == 0)
    return;
  throw settings_error{fmt::format(
      "{} belongs to the user with id {}: run this as them, or name them as `user` in the settings",
      chosen.state_dir.string(), folder.st_uid)};
}

settings adopt_settings(const settings_flags& flags) {
  auto chosen = read_settings(flags);
  become_chosen_user(chosen, os::user_change::for_good);
  resolve_folders(chosen);
  if (chosen.has_tenants) follow_host_into_ids(chosen);
  make_room_for_descriptors(chosen);
  return chosen;
}

settings settings_for_state(settings_flags flags) {
  flags.roots = {"/"};
  flags.sandbox = false;
  flags.reads_secrets = false;
  flags.profile = default_profile.name;
  return adopt_settings(flags);
}

}  // namespace bulkhead::cli
