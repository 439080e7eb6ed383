#include "app/keeper_checks.hpp"
#include "app/server.hpp"
#include "app/terminal.hpp"
#include "app/times.hpp"
#include "cli/commands.hpp"
#include "cli/doctor/report.hpp"
#include "cli/doctor/setup_checks.hpp"
#include "config/deployment.hpp"
#include "config/folders.hpp"

namespace bulkhead::cli {
namespace {

struct doctor_options : options {
  std::optional<std::string> since;
};

/// Empty if the settings are too broken to say where the rest is.
std::optional<settings> check_setup(checklist& checks, const options& given) {
  std::optional<settings> usable;
  std::optional<secret_survey> secrets;
  checks.run("settings", [&] {
    auto chosen = read_without_secrets(given.settings);
    if (chosen.tunnel) require_deployable(chosen);
    secrets.emplace(chosen);  // Before the change of user, as a server or systemd reads them.
    become_chosen_user(chosen, os::user_change::for_good);
    for (const auto check : hooks_of(given.parts, &part::doctor_settings)) check(chosen);
    if (chosen.is_only_for_tenants()) chosen.sandbox.enabled = false;
    resolve_folders(chosen);
    usable = std::move(chosen);
    return check_settings(*usable);
  });
  if (!usable) return std::nullopt;
  checks.run("secrets", [&] { return check_secrets(*secrets); });
  checks.run("store", [&] { return check_store(*usable); });
  checks.run("keeper", [&] { return check_keeper(*usable); });
  if (usable->sandbox.enabled && usable->profile.runs_commands)
    checks.run("sandbox", [&] { return check_sandbox(*usable); });
  if (!usable->runners.empty()) checks.run("runners", [&] { return check_runners(*usable); });
  for (const auto run_checks : hooks_of(given.parts, &part::doctor)) run_checks(checks, *usable);
  return usable;
}

int doctor(const doctor_options& given) {
  history_query query{.now = wall_clock_now()};
  if (given.since) query.since = parse_since(*given.since, query.now);
  for (const auto* each : given.parts) {
    for (const auto& cause : each->causes) query.troubles.insert(cause.kind);
  }
  checklist checks{given.json};
  const auto chosen = check_setup(checks, given);

  std::optional<report> found;
  if (chosen) {
    checks.run("event_log", [&] {
      query.deadline = chosen->limits.client_deadline;
      const auto past = read_history(chosen->state_dir / "logs", query);
      found = {past, findings_in(past, given.parts), advise_concurrency(past, *chosen),
               conclusion_from(past, *chosen)};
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

}  // namespace

void add_doctor(const command& top) {
  auto& given = top.new_options<doctor_options>();
  top.add("doctor", "Check the set-up, and find the layer in which calls failed", given, doctor)
      .with_workspace()
      .with_json()
      .option("--since", "WHEN", &given.since, "Such as 30m, 2h, 7d or 2026-01-31T09:15");
}

}  // namespace bulkhead::cli
