#include "app/smoke/fixture.hpp"

#include "app/startup.hpp"
#include "config/deployment.hpp"
#include "config/folders.hpp"
#include "config/launching.hpp"
#include "keeper/job_folder.hpp"

namespace bulkhead::cli {

namespace fs = std::filesystem;

smoke_fixture::smoke_fixture(const options& given, const std::optional<std::string>& program)
    : parts_(given.parts),
      program_(program.value_or(this_program())),
      chosen_(read_without_secrets(given.settings)),
      secrets_(chosen_) {
  if (chosen_.tunnel) require_deployable(chosen_);
  if (fs::exists(chosen_.file)) settings_flags_ = {"--config", chosen_.file};
  // A service starts as its user. Any other server starts as we did, and may need root for its
  // secrets.
  become_chosen_user(chosen_,
                     chosen_.tunnel ? os::user_change::for_good : os::user_change::effective_only);
  if (chosen_.is_only_for_tenants()) chosen_.sandbox.enabled = false;
  resolve_folders(chosen_);
  require_own_state_folder(chosen_);
  for (const auto& root : chosen_.roots)
    settings_flags_.insert(settings_flags_.end(), {"--root", root});
  settings_flags_.emplace_back(chosen_.sandbox.enabled ? "--sandbox" : "--no-sandbox");
}

smoke_fixture::~smoke_fixture() {
  servers_.clear();
  if (!state_) return;
  // Only a check that failed or was interrupted leaves a job running.
  std::error_code none;
  for (const auto& job : fs::directory_iterator{state_->path() / "jobs", none}) {
    try {
      const os::job_folder folder{job.path()};
      const auto marker = folder.inspect().marker;
      const auto keeper = marker ? os::open_process(marker->keeper) : os::descriptor{};
      folder.send_to_keeper(os::record{"cancel"});
      if (keeper) os::await_readable(keeper.get(), steady_clock::now() + probed_server::patience);
    } catch (const std::exception&) {
      // Each of our jobs ends by itself within a minute.
    }
  }
}

const fs::path& smoke_fixture::state() {
  if (!state_) {
    const state_folder created{chosen_.state_dir};
    state_.emplace(chosen_.state_dir);
  }
  return state_->path();
}

const fs::path& smoke_fixture::extra_root() {
  if (!extra_root_) extra_root_.emplace(system_temporary_folder());
  return extra_root_->path();
}

probed_server& smoke_fixture::server() {
  if (current_ == nullptr) restart().initialize();
  return *current_;
}

probed_server& smoke_fixture::restart() {
  if (current_ != nullptr) current_->stop();
  current_ = &start({"--state-dir", state(), "--root", extra_root(), "--profile",
                     std::string{chosen_.profile.name}});
  return *current_;
}

probed_server& smoke_fixture::start_onlooker() {
  return start({"--state-dir", chosen_.state_dir, "--profile", "knowledge"});
}

std::string smoke_fixture::start_job(const std::string& command) {
  return jobs_.emplace_back(server().call("job_start", {{"command", command}}).at("job_id"));
}

/// The credentials are copied for the user, as systemd copies them.
std::vector<std::string> smoke_fixture::service_environment() {
  auto variables = secrets_.service_variables;
  const auto credentials = state() / "credentials";
  variables[credentials_variable] = credentials;
  variables.merge(own_variables());
  os::make_private_folders(credentials);
  for (const auto& [key, reference] : chosen_.secret_references()) {
    const auto value = secrets_.values.find(key);
    if (reference.from != secret_reference::source::credential || value == secrets_.values.end() ||
        key == "tunnel.api_key")
      continue;
    os::write_all(os::open_file(credentials / reference.name, O_WRONLY | O_CREAT).get(),
                  value->second);
  }
  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables) entries.emplace_back(name).append("=").append(value);
  return entries;
}

probed_server& smoke_fixture::start(const std::vector<std::string>& more_flags) {
  std::vector<std::string> command{program_, "serve"};
  command.insert(command.end(), settings_flags_.begin(), settings_flags_.end());
  command.insert(command.end(), more_flags.begin(), more_flags.end());
  return servers_.emplace_back(command, chosen_.tunnel ? service_environment() : own_environment_);
}

}  // namespace bulkhead::cli
