#include "app/server.hpp"
#include "app/terminal.hpp"
#include "app/times.hpp"
#include "cli/commands.hpp"
#include "cli/doctor/doctor_checks.hpp"
#include "cli/doctor/report.hpp"
#include "config/deployment.hpp"
#include "config/folders.hpp"
#include "features/host/settings/tenancy.hpp"

namespace bulkhead::cli {
namespace {

/// Empty if the settings are too broken to say where the rest is.
std::optional<settings> check_setup(checklist& checks, const settings_flags& flags) {
  std::optional<settings> usable;
  std::optional<secret_survey> secrets;
  checks.run("settings", [&] {
    auto chosen = read_without_secrets(flags);
    if (chosen.tunnel) require_deployable(chosen);
    secrets.emplace(chosen);  // Before the change of user, as a server or systemd reads them.
    become_chosen_user(chosen, os::user_change::for_good);
    if (chosen.host) resolve_tenants(chosen);
    resolve_folders(chosen);
    usable = std::move(chosen);
    return check_settings(*usable);
  });
  if (!usable) return std::nullopt;
  checks.run("secrets", [&] { return check_secrets(*secrets); });
  checks.run("store", [&] { return check_store(*usable); });
  checks.run("keeper", [&] { return check_keeper(*usable); });
  if (usable->sandbox.enabled) checks.run("sandbox", [&] { return check_sandbox(*usable); });
  if (!usable->runners.empty()) checks.run("runners", [&] { return check_runners(*usable); });
  if (usable->host) check_host(checks, *usable);
  check_governance(checks, *usable);
  return usable;
}

}  // namespace

int doctor(const options& given) {
  history_query query{.now = wall_clock_now()};
  if (given.since) query.since = parse_since(*given.since, query.now);
  checklist checks{given.json};
  const auto chosen = check_setup(checks, given.settings);

  std::optional<report> found;
  if (chosen) {
    checks.run("event_log", [&] {
      query.deadline = chosen->limits.client_deadline;
      const auto past = read_history(chosen->state_dir / "logs", query);
      found = {past, findings_in(past), advise_concurrency(past, *chosen),
               verdict_on(past, *chosen)};
      return check_outcome{past.missing_lines > 0 ? check_status::warn : check_status::pass,
                           scope_of(past, query.since)};
    });
  }
  if (given.json) {
    auto fields = checks.fields();
    if (found) fields.update(fields_of(*found));
    print(to_line(fields) + '\n');
  } else if (found) {
    print(text_of(*found));
  }
  return !chosen ? exit_bad_usage : checks.has_failed() ? exit_failed : exit_done;
}

}  // namespace bulkhead::cli
