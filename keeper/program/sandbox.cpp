#include "keeper/program/sandbox.hpp"

#include <grp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <system_error>

#include "base/path.hpp"
#include "base/subordinate_ids.hpp"
#include "changes/history.hpp"
#include "keeper/line_buffering.hpp"
#include "keeper/program/meter.hpp"
#include "keeper/program/warden.hpp"
#include "sandbox/control_group.hpp"
#include "sandbox/landlock.hpp"

namespace bulkhead::os {
namespace {

constexpr int max_news_in_a_row = 16;
constexpr milliseconds idle_patience{1000};  // A command may have stopped the warden.
constexpr std::size_t max_command_searched = 8192;

const std::string nothing_runs = "The sandbox is on, so nothing runs without it: ";

constexpr std::size_t filed_output_bytes = 4096;  // At each end.

}  // namespace

sandbox::sandbox(confinement cell) : cell_(std::move(cell)), scratch_(cell_) {
  if (cell_.changes) changes::provide_store(cell_.changes->folder);  // The view depends on it.
  choose_walls();
  const auto library = find_line_buffering();
  if (library && kind() == sandbox_kind::landlock) view_->show(*library);
  if (library && kind() == sandbox_kind::namespaces)
    view_->access.add({line_buffering_in_sandbox, access_level::read, false, *library});
  scratch_.tidy_if_due();
  ports_.emplace(shared(), gate_.emplace(cell_, *view_, shared()));
  {
    const auto turn = scratch_.take_turn_to_furnish();
    scratch_.install(view_->settings_copies);
    start_warden();
  }
  allowance_.emplace(cell_, *view_, namespaces_ ? &namespaces_->holder() : nullptr, warden_);
  blocked_.emplace(cell_, *view_);
}

sandbox::~sandbox() {
  if (warden_ == 0) return;
  const acting_as self{process_ids()};  // The next sandbox may be made with no power.
  ::kill(warden_, SIGKILL);
  ::waitpid(warden_, nullptr, 0);
}

void sandbox::choose_walls() try {
  view_.emplace(cell_, sandbox_kind::namespaces);
  namespaces_.emplace(cell_, view_->has_reads_checked());
} catch (const namespaces_refused& refused) {
  why_landlock_ = refused.what();
  if (cell_.needs_namespaces)
    throw std::runtime_error{nothing_runs + "only namespaces keep tenants apart, and " +
                             why_landlock_};
  if (!has_landlock()) {
    throw std::runtime_error{nothing_runs + why_landlock_ +
                             " Or use a kernel with Landlock, from Linux 5.19 on. To run commands "
                             "unconfined, start the server with --no-sandbox."};
  }
  view_.emplace(cell_, sandbox_kind::landlock);
}

/// A process in between enters the namespaces, so that this one stays as it is.
void sandbox::start_warden() {
  auto [ours, theirs] = make_socket_pair();
  const expendable_children first_to_go;
  const pid_t between =
      checked(tenant_control_group{cell_}.fork_into(), "cannot start the sandbox");
  record_channel to_keeper{std::move(theirs)};
  if (between == 0) {
    try {
      act_as_self();  // Only we can go through the state folder, to what the warden mounts.
      if (cell_.ids) checked(::setgroups(0, nullptr), "setgroups");
      if (namespaces_) namespaces_->enter();
      const pid_t warden = checked(::fork(), "fork");
      if (warden == 0)
        run_warden(std::move(to_keeper), cell_, *view_, shared(), gate_->brokers_end());
      to_keeper.send(record{"forked"}.add("pid", warden));
    } catch (const std::exception& error) {
      to_keeper.send(record{"failed"}.add("error", error.what()));
    }
    ::_exit(0);
  }
  to_keeper = {};
  channel_ = record_channel{std::move(ours)};
  ::waitpid(between, nullptr, 0);
  std::string trouble = "it was killed as it was made";
  while (warden_ == 0 || !is_idle_) {
    const auto news = channel_.receive();
    if (!news) throw std::runtime_error{nothing_runs + trouble + '.'};
    if (news->kind() == "forked") warden_ = static_cast<pid_t>(news->number("pid"));
    if (news->kind() == "failed") trouble = news->text("error");
    if (news->kind() == "idle") is_idle_ = true;
  }
}

bool sandbox::can_serve(const confinement& cell) {
  if (cell != cell_ || allowance_->is_slowed()) return false;
  if (cell_.changes) changes::provide_store(cell_.changes->folder);
  do {
    read_news();
  } while (channel_ && !is_idle_ && is_readable(channel_.fd(), idle_patience));
  return channel_ && is_idle_ && (!namespaces_ || namespaces_->is_standing()) &&
         view_->is_current();
}

std::string sandbox::terminal_source() const {
  return namespaces_ ? namespaces_->holders_path("/dev/pts/ptmx") : "/dev/ptmx";
}

void sandbox::start(launch spec, const spawn_request& surroundings, const std::string& terminal,
                    const std::string& job_id) {
  run_ = {spec.command.substr(0, max_command_searched), spec.cwd, changes::change_id_for(job_id)};
  blocked_.emplace(cell_, *view_);
  ports_.emplace(shared(), *gate_, cell_.preview_url);
  gate_->begin_command(spec.may_ask && cell_.is_personal());
  for (const auto& [name, value] : view_->variables) {
    const auto assignment = name + '=';
    if (std::ranges::none_of(spec.env,
                             [&](const auto& each) { return each.starts_with(assignment); }))
      spec.env.push_back(assignment + value);
  }
  spec.sandbox.reset();
  if (const auto& ids = cell_.ids) {  // Or the command could not open /dev/stdout.
    for (const int stream : surroundings.descriptors) {
      [[maybe_unused]] const auto given = ::fchown(stream, ids->user, ids->group);
    }
  }
  is_idle_ = false;
  scratch_.note_use();
  ::kill(warden_, SIGCONT);  // Another command of the workspace may have stopped it.
  channel_.send(to_record(spec)
                    .add("terminal_name", terminal)
                    .add("change_id", run_.change_id)
                    .add("full", static_cast<int>(allowance_->begin())),
                surroundings.descriptors);
}

std::vector<pollfd> sandbox::sources() const {
  std::vector<pollfd> all{{channel_.fd(), POLLIN, 0}, {allowance_->fd(), POLLIN, 0}};
  std::ranges::copy(gate_->sources(), std::back_inserter(all));
  ports_->add_sources(all);
  return all;
}

void sandbox::read_news() {
  auto all = sources();
  // A flood of news must not keep the keeper from its other duties.
  for (int turns = 0; turns<max_news_in_a_row&& ::poll(all.data(), all.size(), 0)> 0; ++turns) {
    const std::span polled{all};
    gate_->read_news(polled.subspan<2, gate_link::source_count>(), *blocked_);
    ports_->let_in(polled.subspan(2 + gate_link::source_count));
    if (polled[1].revents != 0) allowance_->read_holder();
    if (polled.front().revents != 0) read_warden();
    all = sources();
  }
}

void sandbox::read_warden() {
  const bool is_open = channel_.fill();
  while (const auto news = channel_.take()) {
    const auto& kind = news->kind();
    if (kind == "exit") run_.shell_exit = read_exit(*news);
    if (kind == "empty" || (kind == "exit" && news->optional_number("others_run") != 1))
      run_.is_empty = true;
    if (kind == "unrecorded") run_.unrecorded = news->every("path");
    if (kind == "sealing") run_.is_sealing = true;
    if (kind == "idle") is_idle_ = true;
    if (kind == "refused")
      blocked_->add({news->text("path"), static_cast<refused_change::cause>(news->number("why")),
                     news->text("detail")});
    if (kind == "listening" && (cell_.is_personal() || !cell_.preview_url.empty()))
      ports_->note_listening(endpoint::in(news->text("address")).value(),
                             static_cast<ino_t>(news->number("socket")));
    if (kind == "wrote") allowance_->note_write();
  }
  if (!is_open) channel_ = {};
  if (!run_.is_empty) return;
  ports_.emplace(shared(), *gate_);
  allowance_->end();
}

sandbox_notes sandbox::notes() const {
  return {blocked_->entries(), gate_->hosts(), run_.unrecorded, ports_->list(),
          run_.is_empty ? "" : gate_->awaited_host()};
}

void sandbox::note_reaped(pid_t child) {
  if (child != warden_) return;
  warden_ = 0;
  read_news();
  if (!run_.shell_exit)
    run_.shell_exit = command_exit{.signal = SIGKILL, .ended_at = wall_clock_now()};
}

void sandbox::conclude(std::string_view output) {
  const bool has_failed = !run_.shell_exit || run_.shell_exit->exit_code != 0;
  blocked_->add_from(output, run_.command, run_.cwd, has_failed);
}

void sandbox::file_with_change(const command_exit& exit, const captured_stream& output) const try {
  if (!cell_.changes || !changes::is_stored(*cell_.changes, run_.change_id)) return;
  const acting_as tenant{cell_.ids};
  // If the warden was killed, this seals the change before anyone else can touch its files.
  if (warden_ == 0 &&
      !changes::view_of(changes::store{*cell_.changes, view_->repositories}, run_.change_id))
    return;
  auto ends = output;
  ends.head.resize(std::min(ends.head.size(), filed_output_bytes));
  ends.tail.erase(0, ends.tail.size() - std::min(ends.tail.size(), filed_output_bytes));
  const auto path = joined(joined(cell_.changes->folder, run_.change_id), changes::command_file);
  write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC).get(),
            to_record(attached_report{exit, ends}).encode());
} catch (const std::runtime_error&) {
  // The change is whole without it.
}

}  // namespace bulkhead::os
