#pragma once

/// Working with the files of tenants that have user ids of their own. That takes a process in the
/// namespace of sandbox/id_namespace.hpp, which has power over those ids and none over others.

#include <sys/types.h>

#include <optional>
#include <string>

namespace bulkhead::os {

struct user_ids {
  uid_t user;
  gid_t group;

  bool operator==(const user_ids&) const = default;
};

/// For a process that has just entered that namespace. The programs that it runs inherit this.
void keep_power_over_ids();
bool has_power_over_ids();

/// Empty unless the file belongs to one of those ids.
std::optional<user_ids> subordinate_owner_of(const std::string& path);

/// While it lasts, what this thread creates belongs to those ids. With none it does nothing.
class acting_as {
 public:
  /// Throws `std::runtime_error` if we have no power over them.
  explicit acting_as(const std::optional<user_ids>& ids);
  acting_as(const acting_as&) = delete;
  acting_as& operator=(const acting_as&) = delete;
  ~acting_as();

 private:
  std::optional<user_ids> before_;
};

uid_t acting_user();
user_ids own_ids();
/// For a new thread or process, which acts as the one that made it did.
void act_as_self();

/// For good. Call it with one thread.
void become(const user_ids& ids);

/// As `faccessat` for writing, but our power does not make up for a mode that lets nobody write.
int check_writable(int folder, const char* name);

}  // namespace bulkhead::os
