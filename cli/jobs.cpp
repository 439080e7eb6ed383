#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>

#include "app/local_client.hpp"
#include "app/terminal.hpp"
#include "base/utf8.hpp"
#include "cli/attach.hpp"
#include "cli/commands.hpp"
#include "keeper/terminal_client.hpp"
#include "tools/jobs/job_view.hpp"

namespace bulkhead::cli {
namespace {

struct jobs_options : options {
  std::string job_id;
  bool all = false;
  bool follow = false;
  bool raw = false;
};

constexpr std::size_t recent_jobs = 20;
constexpr std::size_t every_job = std::numeric_limits<std::uint32_t>::max();

job job_with(job_store& jobs, const std::string& id) {
  const auto found = jobs.find(id);
  if (found) return found->job;
  throw failure{error_class::not_found,
                fmt::format("There is no job {}. See `bulkhead jobs list --all`.", in_quotes(id))};
}

/// The runtime of the workspace that owns one job. It is a visitor, and starts no queued job.
struct job_session {
  explicit job_session(const jobs_options& given)
      : chosen(settings_for_state(given.settings)),
        state(chosen),
        id(state.jobs.id_meant_by({}, given.job_id)),
        server(given.parts, chosen, state,
               {.tenant = job_with(state.jobs, id).tenant, .drives_jobs = false}) {}

  settings chosen;
  opened_state state;
  std::string id;
  workspace_server server;
};

int call_on_job(const jobs_options& given, const std::string& tool) {
  job_session session{given};
  return print_reply(call_tool(session.server, tool, {{"job_id", session.id}}), given.json);
}

struct listing {
  std::vector<job> jobs;
  bool has_more = false;
};

listing live_and_recent(job_store& store, bool all) {
  auto recent = store.list({}, {.limit = all ? every_job : recent_jobs});
  listing found{std::move(recent.jobs), recent.has_more};
  for (const auto state : {job_state::running, job_state::queued}) {
    const auto older = store.list({}, {state, every_job, recent.last_sequence}).jobs;
    found.jobs.insert(found.jobs.end(), older.begin(), older.end());
  }
  std::sort(found.jobs.begin(), found.jobs.end(),
            [](const job& a, const job& b) { return a.sequence > b.sequence; });
  return found;
}

std::string table_of(const std::vector<job>& jobs) {
  std::vector<table_row> rows{{"JOB", "STATE", "CREATED", "TIME", "WORKSPACE", "COMMAND"}};
  for (auto each : jobs) {
    // The whole reason is too long for a column; `status` has it.
    each.reason = each.limit ? std::optional{"limit: " + *each.limit} : std::nullopt;
    const auto duration = duration_of(each);
    const auto age = std::chrono::floor<std::chrono::seconds>(wall_clock_now() - each.created_at);
    rows.push_back(
        {each.id, state_text(each) + (each.processes_left > 0 ? " +processes" : ""),
         age.count() < 60 ? fmt::format("{} s ago", age.count()) : readable(age) + " ago",
         duration ? readable(*duration) : "-",
         printable(std::filesystem::path{each.workspace}.filename().string()),
         printable(abbreviated((each.name ? *each.name + ": " : "") + each.command, 60))});
  }
  return in_columns(rows);
}

int jobs_list(const jobs_options& given) {
  const auto chosen = settings_for_state(given.settings);
  listing found;
  if (std::filesystem::exists(chosen.state_dir)) {
    opened_state state{chosen};
    found = live_and_recent(state.jobs, given.all);
  } else {
    print_error(fmt::format("There is no state folder at {} yet.\n", chosen.state_dir.string()));
  }
  if (given.json) {
    auto jobs = json::array();
    for (const auto& each : found.jobs) {
      jobs.push_back(job_fields(each, each.command.size()));
      jobs.back()["workspace"] = each.workspace;
    }
    print(to_line({{"jobs", std::move(jobs)}}) + '\n');
    return exit_done;
  }
  print(found.jobs.empty() ? "No jobs.\n" : table_of(found.jobs));
  if (found.has_more) print("Older jobs that have ended are left out; --all lists them.\n");
  return exit_done;
}

int jobs_status(const jobs_options& given) {
  return call_on_job(given, "job_status");
}

int jobs_cancel(const jobs_options& given) {
  return call_on_job(given, "job_cancel");
}

int jobs_attach(const jobs_options& given) {
  const auto chosen = settings_for_state(given.settings);
  opened_state state{chosen};
  const auto id = state.jobs.id_meant_by({}, given.job_id);
  const auto target = job_with(state.jobs, id);
  if (!target.is_interactive || target.has_ended() || !target.started_at) {
    throw failure{error_class::conflict,
                  fmt::format("The job {}. `bulkhead jobs output {}` prints its output.",
                              !target.is_interactive ? "has no terminal"
                              : target.has_ended()   ? "has ended"
                                                     : "has not started",
                              id)};
  }
  attach_terminal(state.folder.job(id), id);
  const auto now = job_with(state.jobs, id);
  if (const auto last = now.has_ended() ? os::look_at_terminal(state.folder.job(id)) : std::nullopt;
      last && last->screen)
    print(boost::trim_right_copy(fmt::to_string(fmt::join(last->screen->rows, "\n"))) + '\n');
  print(fmt::format("{} {}\n", id, now.has_ended() ? state_text(now) : "goes on"));
  return exit_done;
}

int jobs_output(const jobs_options& given) {
  job_session session{given};
  const auto wait = given.follow ? session.chosen.shell.max_timeout : milliseconds{0};
  std::optional<std::uint64_t> end;  // Without --follow: where the log ended when we began.
  for (std::uint64_t position = 0;;) {
    const auto reply = call_tool(session.server, "job_output",
                                 {{"job_id", session.id},
                                  {"offset", position},
                                  {"limit", max_text_bytes},
                                  {"raw", given.raw},
                                  {"wait_ms", wait.count()}});
    if (reply.is_error) return print_reply(reply, given.json);
    const auto& page = reply.structured;
    const std::uint64_t offset = page["offset"];
    const std::uint64_t next = page["next_offset"];
    if (offset > position) print_error(fmt::format("[{} bytes were dropped]\n", offset - position));
    if (given.json) {
      print_reply(reply, true);
    } else if (given.raw) {
      const os::log_reader log{session.state.folder.job(session.id).path()};
      print_exactly(log.read(offset, next - offset).bytes);
    } else {
      print(page["text"].get<std::string>());
    }
    if (!end) end = page["total_bytes"].get<std::uint64_t>();
    if (page["eof"] || (!given.follow && (next >= *end || next == position))) return exit_done;
    position = next;
  }
}

}  // namespace

void add_jobs(const command& top) {
  auto& given = top.new_options<jobs_options>();
  const auto jobs = top.group("jobs", "See, join and cancel the jobs of every workspace");
  const auto on_job = [&](const char* name, const char* description, auto run) {
    return jobs.add(name, description, given, run)
        .with_json()
        .argument("id", &given.job_id, "The job's id, the start of that, or its name")
        .required();
  };
  jobs.add("list", "List live and recent jobs", given, jobs_list)
      .with_json()
      .flag("--all", &given.all, "List every job that is kept");
  on_job("status", "Show a job", jobs_status);
  on_job("output", "Print a job's output", jobs_output)
      .flag("-f,--follow", &given.follow, "Go on until the job ends")
      .flag("--raw", &given.raw, "Print the stored bytes exactly")
      .excludes("--json");
  jobs.add("attach", "Put your terminal on an interactive job, until Ctrl-]", given, jobs_attach)
      .argument("id", &given.job_id, "The job's id, the start of that, or its name")
      .required();
  on_job("cancel", "End a job and all its processes", jobs_cancel);
}

}  // namespace bulkhead::cli
