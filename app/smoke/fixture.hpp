#pragma once

#include <deque>
#include <filesystem>

#include "app/options.hpp"
#include "app/smoke/probed_server.hpp"
#include "app/temporary_folder.hpp"
#include "config/secret_survey.hpp"

namespace bulkhead::cli {

/// Servers with the operator's settings, whose jobs and log are kept apart from the operator's.
/// Its end leaves no process and no file.
class smoke_fixture {
 public:
  /// `program` takes the place of this one. Throws `settings_error`.
  smoke_fixture(const options& given, const std::optional<std::string>& program);
  smoke_fixture(const smoke_fixture&) = delete;
  smoke_fixture& operator=(const smoke_fixture&) = delete;
  ~smoke_fixture();

  part_list parts() const { return parts_; }
  const settings& chosen() const { return chosen_; }
  /// Made before the change of user, as a server or systemd reads them.
  const secret_survey& secrets() const { return secrets_; }

  /// Inside the operator's state folder, so that it is on the same disk.
  const std::filesystem::path& state();
  /// A root after the operator's, for files to try the tools on.
  const std::filesystem::path& extra_root();

  /// Started and initialized when first wanted.
  probed_server& server();
  /// Stops it. The next one has had no handshake.
  probed_server& restart();
  /// Another, on the operator's own state folder. It can neither start nor expire a job.
  probed_server& start_onlooker();
  std::deque<probed_server>& all_servers() { return servers_; }

  /// For a check that starts a server of another kind.
  const std::string& program() const { return program_; }
  std::vector<std::string> service_environment();

  /// Returns its id.
  std::string start_job(const std::string& command);
  const std::vector<std::string>& jobs() const { return jobs_; }

 private:
  probed_server& start(const std::vector<std::string>& more_flags);

  part_list parts_;
  std::string program_;
  std::vector<std::string> settings_flags_;
  settings chosen_;
  secret_survey secrets_;
  std::vector<std::string> own_environment_ = os::current_environment();
  std::optional<temporary_folder> state_;
  std::optional<temporary_folder> extra_root_;
  std::deque<probed_server> servers_;
  probed_server* current_ = nullptr;
  std::vector<std::string> jobs_;
};

}  // namespace bulkhead::cli
