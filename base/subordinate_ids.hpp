#pragma once

/// Working with the files of tenants that have user ids of their own. That takes a process in the
/// namespace of sandbox/id_namespace.hpp, which has *power* over those ids and none over others.
/// In any other process, all this does nothing.

#include <optional>
#include <string>

#include "base/user_ids.hpp"

namespace bulkhead::os {

/// For a process that has just entered that namespace.
void take_power_over_ids();
bool has_power_over_ids();

/// While it lasts, the programs that this thread starts have the power too.
class passing_on_power {
 public:
  passing_on_power();
  passing_on_power(const passing_on_power&) = delete;
  passing_on_power& operator=(const passing_on_power&) = delete;
  ~passing_on_power();
};
/// For the start of such a program.
void keep_power_to_self();

/// While it lasts, what this thread creates belongs to those ids. With none it has no power, as for
/// a tenant that shares our id.
class acting_as {
 public:
  /// Throws `std::runtime_error` if we have no power over them.
  explicit acting_as(const std::optional<user_ids>& ids);
  acting_as(const acting_as&) = delete;
  acting_as& operator=(const acting_as&) = delete;
  ~acting_as();

 private:
  std::optional<user_ids> before_;
  bool had_power_ = false;
};

user_ids process_ids();
uid_t acting_user();
/// What `acting_as` takes to have another thread act as this one does.
std::optional<user_ids> ids_acted_as();
/// For a new thread or process, which acts as the one that made it did.
void act_as_self();
/// For good. Call it with one thread.
void become(const user_ids& ids);

/// Empty unless the file belongs to one of those ids.
std::optional<user_ids> subordinate_owner_of(const std::string& path);
/// Gives them all that is in a folder, unless the folder is theirs already.
void give_tree_to(const user_ids& ids, const std::string& folder);

/// As `faccessat` for writing, but power does not make up for a mode that lets nobody write.
int check_writable(int folder, const char* name);

}  // namespace bulkhead::os
