#pragma once

/// A server that has queued jobs keeps a second process waiting, which takes over those queues when
/// the server ends, however it ends. This is what passes between the two; cli/standby.cpp serves.

#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "base/record_channel.hpp"
#include "config/settings.hpp"

namespace bulkhead {

inline constexpr std::string_view standby_argument = "standby";

/// All that a standby is told. It reads no settings file and holds no secret.
struct standby_orders {
  std::filesystem::path state_dir;
  log_settings log;
  std::map<std::string, job_settings> queues;  // By tenant.
};

/// The server's side. Methods block briefly. Thread-safe.
class standby {
 public:
  standby(const settings& chosen, const std::string& keeper);

  /// The tenant's queue will be served when we are gone, so an earlier standby is dismissed from
  /// it. Repeating this is cheap. Throws `std::system_error` if no process can be started.
  void cover(const std::string& tenant, const job_settings& limits);

  /// With the last tenant, the process exits.
  void release(const std::string& tenant);

 private:
  void start();

  const os::descriptor keeper_;  // Held open, to be of our own release after an upgrade.
  std::mutex mutex_;
  standby_orders orders_;
  os::record_channel channel_;
};

/// The standby's side: leaves the server's process tree, and returns once the server has let go.
standby_orders await_takeover();

/// The server's keeper, for as long as the standby runs.
std::string inherited_keeper();

/// A standby's right to serve one tenant's queue. The next to take it, or to cover the tenant, ends
/// it by deleting its file. So does whoever deletes the state folder.
class standby_post {
 public:
  standby_post(const std::filesystem::path& state_dir, const std::string& tenant);

  const std::string& path() const { return path_; }
  bool is_held() const;

 private:
  std::string path_;
  os::descriptor file_;
};

}  // namespace bulkhead
