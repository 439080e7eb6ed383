#include "keeper/program/keeper.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>
#include <system_error>

#include "base/subordinate_ids.hpp"
#include "keeper/line_buffering.hpp"
#include "keeper/program/inherited_state.hpp"
#include "sandbox/ledger.hpp"

namespace bulkhead::os {
namespace {

constexpr milliseconds exit_record_retry{1000};
/// NFS would keep a node's output from the server for half a minute.
constexpr milliseconds flush_delay{250};
/// After this much silence, output that ends in a secret's first letter is taken for a prompt.
constexpr milliseconds release_delay{500};
/// Waking us costs a program that prints a line at a time far more than its write does. So in a
/// long log, less than a block is followed by a pause in which the lines gather.
constexpr std::size_t block_bytes = 4096;
constexpr std::uint64_t long_log_bytes = 65536;
constexpr useconds_t gathering_us = 500;
constexpr std::size_t searched_output_bytes = 8192;  // At each end.

/// More than the kernel holds for one, which does not say how much is on its way.
constexpr int terminal_buffer_bytes = 1 << 20;
constexpr int usual_terminal_bytes = 68 << 10;

/// A file in memory needs no feeding, however much or little of it the command reads.
descriptor open_input(std::string_view text) {
  return text.empty() ? open_file("/dev/null", O_RDONLY) : memory_file(text);
}

int poll_timeout(std::initializer_list<std::optional<steady_clock::time_point>> deadlines) {
  int timeout = -1;
  for (const auto& deadline : deadlines) {
    if (!deadline) continue;
    const auto left = std::chrono::ceil<milliseconds>(*deadline - steady_clock::now()).count();
    const auto bounded = static_cast<int>(std::clamp<std::int64_t>(left, 0, INT_MAX));
    timeout = timeout < 0 ? bounded : std::min(timeout, bounded);
  }
  return timeout;
}

}  // namespace

void prepare_sandbox(std::unique_ptr<sandbox>& standing, const std::optional<confinement>& wanted) {
  const acting_as tenant{wanted ? wanted->ids : std::nullopt};
  if (wanted && standing && standing->can_serve(*wanted)) return;
  // The old one goes last, so that the workspace's namespaces stay.
  standing = wanted ? std::make_unique<sandbox>(*wanted) : nullptr;
}

keeper::keeper(record_channel& server, job_folder folder, std::unique_ptr<sandbox>& standing,
               std::optional<runner_notes> batch_notes)
    : server_(server),
      folder_(std::move(folder)),
      batch_notes_(std::move(batch_notes)),
      signals_(take_over_signals({SIGCHLD, SIGTERM, SIGINT, SIGHUP})),
      sandbox_(standing) {}

void keeper::run_job(launch spec) {
  {
    if (std::string_view owner = spec.owner; !owner.empty()) {
      owner_ = open_process(read_identity(record::take(owner).value()));
      if (!owner_)
        return void(folder_.forestall({.ending = ending::cancelled, .ended_at = wall_clock_now()}));
    }
    if (spec.sandbox) take_published_share(*spec.sandbox);
    prepare_sandbox(sandbox_, spec.sandbox);  // Before the claim: a full disk is then only a delay.
    prepare_output(spec);
    const auto input = open_input(std::exchange(spec.input, {}));
    const auto output = spec.has_terminal ? descriptor{} : open_stream(0);
    const auto surroundings =
        spec.has_terminal ? open_terminal(spec.size)
                          : spawn_request{.descriptors = {input.get(), output.get(), output.get()}};
    claim_ = folder_.try_claim(
        {identify(::getpid()).value(), started_at_, batch_notes_.value_or(runner_notes{})},
        spec.has_terminal);
    if (!claim_) return;
    log_.emplace(folder_.path(), spec.max_log_bytes);
    command_.emplace(std::move(spec), folder_.environment_marker(), surroundings, sandbox_.get(),
                     terminal_ ? terminal_->name() : "");
  }
  folder_.note_shell(command_->shell());
  server_ = {};
  if (sandbox_ && !batch_notes_) sandbox_->ports().open();
  supervise();
}

std::optional<record> keeper::run_attached(attached_request request,
                                           std::string_view state_at_start) {
  role_ = role::attached;
  state_at_start_ = state_at_start;
  capture_bytes_ = request.capture_bytes;
  max_log_bytes_ = request.launch.max_log_bytes;
  if (request.detach_on_timeout) {
    detach_at_ = steady_clock::now() + std::exchange(request.launch.timeout, {}).value();
  }
  is_piped_ = request.is_piped;
  tells_refusals_ = request.tells_refusals;
  prepare_sandbox(sandbox_, request.launch.sandbox);
  if (!is_piped_) prepare_output(request.launch);
  {
    const auto input = is_piped_ ? descriptor{piped_input_fd}
                                 : open_input(std::exchange(request.launch.input, {}));
    const auto output = is_piped_ ? descriptor{piped_output_fd} : open_stream(0);
    command_.emplace(
        std::move(request.launch), folder_.environment_marker(),
        spawn_request{.descriptors = {input.get(), output.get(), open_stream(1).get()}},
        sandbox_.get());
  }
  supervise();
  if (role_ == role::abandoned && log_) folder_.remove();
  return std::move(next_request_);
}

void keeper::prepare_output(launch& spec) {
  secrets_ = secret_mask{spec.secrets};
  for (auto& each : streams_) each.mask = masked_stream{secrets_};
  if (spec.has_terminal || !spec.argv.empty()) return;
  if (const auto library = find_line_buffering())
    preload(spec.env, sandbox_ && sandbox_->kind() == sandbox_kind::namespaces
                          ? line_buffering_in_sandbox
                          : *library);
}

descriptor keeper::open_stream(std::size_t index) {
  auto [read, write] = make_pipe();
  mark_as_keeper_pipe(write.get());
  streams_.at(index).pipe = std::move(read);
  return std::move(write);
}

spawn_request keeper::open_terminal(terminal_size size) {
  streams_[0].pipe =
      terminal_.emplace(sandbox_ ? sandbox_->terminal_source() : "/dev/ptmx", size).open_output();
  return {.descriptors = std::vector(3, terminal_->shells_fd()),
          .leads = spawn_request::session_on_terminal};
}

void keeper::supervise() {
  for (;;) {
    stop_clock_for_user();
    command_->advance();
    if (sandbox_) publish_notes();
    if (sandbox_ && sandbox_->is_sealing()) detach_at_.reset();
    const bool must_detach = detach_at_ && *detach_at_ <= steady_clock::now();
    if (role_ == role::attached && (command_->exit() || must_detach)) report();
    if (claim_ && command_->exit() && !exit_recorded_) {
      record_exit();
      command_->advance();  // The sandbox's news is read with the output.
    }
    if (is_finished()) break;
    if (release_at_ && *release_at_ <= steady_clock::now()) release_trifles();
    if (flush_at_ && *flush_at_ <= steady_clock::now()) {
      log_->sync();
      flush_at_.reset();
    }
    wait_and_read();
  }
  // The last word, which tells a keeper that saw every process out from one that was killed.
  if (role_ == role::job && command_->exit()->processes_left > 0) record_exit();
}

bool keeper::is_finished() const {
  if (!command_->is_gone()) return false;
  return role_ == role::abandoned || (role_ == role::job && exit_recorded_);
}

/// In namespaces, a command cannot reach its keeper to change it.
bool keeper::is_free() const {
  return command_->is_gone() && command_->exit()->ending == ending::exited && !log_ &&
         ((sandbox_ && sandbox_->kind() == sandbox_kind::namespaces) ||
          inherited_state() == state_at_start_);
}

void keeper::wait_and_read() {
  std::vector<pollfd> sources{{streams_[0].pipe.get(), POLLIN, 0},
                              {streams_[1].pipe.get(), POLLIN, 0},
                              {signals_.get(), POLLIN, 0},
                              {server_.fd(), POLLIN, 0},
                              {claim_ ? claim_->control.fd() : -1, POLLIN, 0},
                              {terminal_ ? terminal_->fd_to_feed() : -1, POLLOUT, 0},

                              {owner_.get(), POLLIN, 0}};
  if (sandbox_) std::ranges::copy(sandbox_->sources(), std::back_inserter(sources));
  const auto first_typist = sources.size();
  typists_.add_sources(claim_ ? claim_->terminal_listener.get() : -1, sources);
  std::optional<steady_clock::time_point> retry_at;
  if (claim_ && command_->exit() && !exit_recorded_) {
    retry_at = steady_clock::now() + exit_record_retry;
  }
  if (sandbox_ && sandbox_->waits_for_user()) waiting_for_user_since_ = steady_clock::now();
  const int timeout =
      poll_timeout({command_->next_deadline(), detach_at_, retry_at, flush_at_, release_at_,
                    sandbox_ ? sandbox_->ports().next_review() : std::nullopt});
  if (::poll(sources.data(), sources.size(), timeout) <= 0) return;
  if (sandbox_) sandbox_->ports().review_soon();
  if (sources[0].revents != 0) {
    const bool is_dribble = read_output(streams_[0]) < block_bytes && !terminal_;
    if (is_dribble && log_ && log_->total_bytes() > long_log_bytes) ::usleep(gathering_us);
  }
  if (sources[1].revents != 0) read_output(streams_[1]);
  if (sources[2].revents != 0) read_signals();
  if (sources[3].revents != 0) read_server();
  if (sources[4].revents != 0) read_control();
  if (sources[5].revents != 0) terminal_->feed();
  if (sources[6].revents != 0) {
    owner_ = {};
    command_->stop(ending::cancelled);
  }
  typists_.serve(std::span{sources}.subspan(first_typist),
                 [this](const record& request) { return answer_typist(request); });
}

std::size_t keeper::read_output(stream& source) {
  static std::array<char, 65536> buffer;  // Static, so that only the pages used are ever touched.
  const auto count = ::read(source.pipe.get(), buffer.data(), buffer.size());
  if (count <= 0) {
    if (count < 0 && errno == EAGAIN) return 0;
    source.pipe = {};
    keep_output(source, source.mask.release());
    return 0;
  }
  const std::string_view bytes{buffer.data(), static_cast<std::size_t>(count)};
  if (sandbox_ && claim_) {  // Whoever reads that a server is ready must find its port.
    sandbox_->read_news();
    publish_notes();
  }
  keep_output(source, source.mask.pass(bytes));
  if (source.mask.holds_trifle()) release_at_ = steady_clock::now() + release_delay;
  return bytes.size();
}

void keeper::keep_output(stream& source, std::string_view bytes) {
  if (role_ == role::abandoned || bytes.empty()) return;
  if (sandbox_) recent_.append(bytes, searched_output_bytes);
  if (sandbox_ && terminal_) sandbox_->note_output(bytes);
  if (!log_ || role_ == role::attached) source.captured.append(bytes, capture_bytes_);
  if (!log_ && is_piped_) return;
  if (!log_ && source.captured.total_bytes <= capture_bytes_) return void(unlogged_ += bytes);
  if (!log_) start_log();
  // A flood would stall while we write or delete a file. A user's pipes share one allowance, so
  // only a flood gets a larger one.
  constexpr std::uint64_t flood_bytes = 16 << 20;
  constexpr int flood_pipe_bytes = 256 << 10;
  if (const auto logged = log_->total_bytes();
      logged < flood_bytes && logged + bytes.size() >= flood_bytes)
    ::fcntl(source.pipe.get(), F_SETPIPE_SZ, flood_pipe_bytes);
  log_->append(bytes);
  if (terminal_) terminal_->show(bytes);
  if (batch_notes_ && !flush_at_) flush_at_ = steady_clock::now() + flush_delay;
}

void keeper::release_trifles() {
  release_at_.reset();
  for (auto& source : streams_) {
    if (source.mask.holds_trifle()) keep_output(source, source.mask.release());
  }
}

void keeper::drain_output(int terminal_bytes) {
  // Only what is there now: a process left behind may never close the pipe or stop writing.
  for (auto& source : streams_) {
    if (!source.pipe) continue;
    int waiting = terminal_bytes;
    if (!terminal_) ::ioctl(source.pipe.get(), FIONREAD, &waiting);
    for (int count = 1; waiting > 0 && count > 0; waiting -= count) {
      count = static_cast<int>(read_output(source));
    }
    const auto& exit = command_->exit();
    const bool is_all = exit && (exit->processes_left == 0 || command_->is_gone());
    if (is_all) keep_output(source, source.mask.release());
  }
}

void keeper::start_log() {
  ::mkdir(folder_.path().c_str(), 0700);  // If this fails, so will `keep`, with the reason.
  log_.emplace(folder_.path(), max_log_bytes_);
  log_->append(std::exchange(unlogged_, {}));
}

void keeper::read_signals() {
  signalfd_siginfo signal{};
  while (::read(signals_.get(), &signal, sizeof signal) > 0) {
    if (signal.ssi_signo == SIGCHLD) continue;
    command_->stop(ending::interrupted, "its keeper was told to stop, as at a shutdown or logout");
  }
}

void keeper::read_server() {
  const bool open = server_.fill();
  while (auto message = server_.take()) {
    const bool is_first = message->kind().starts_with("run_") || message->kind() == "try_sandbox";
    if (is_first && role_ == role::reported && has_reported_free_) {
      next_request_ = std::move(message);
      role_ = role::abandoned;
      return;
    }
    if (message->kind() == "keep" && role_ == role::reported) keep();
    if (message->kind() == "release" && role_ == role::kept) role_ = role::job;
    if (message->kind() == "discard" && role_ == role::kept) role_ = role::abandoned;
  }
  if (open) return;
  server_ = {};
  if (role_ == role::job) return;
  // Once kept, its record may be committed, and then needs a folder that tells how it ended.
  role_ = role_ == role::kept ? role::job : role::abandoned;
  detach_at_.reset();
  command_->stop(ending::cancelled);
}

void keeper::read_control() {
  claim_->control.fill();
  while (const auto message = claim_->control.take()) {
    const auto signal = static_cast<int>(message->optional_number("signal").value_or(SIGTERM));
    if (message->kind() == "cancel") command_->stop(ending::cancelled, {}, signal);
    if (message->kind() == "signal") command_->pass_on(signal);
  }
}

record keeper::answer_typist(const record& request) {
  // What was printed before is no answer to this. But a flood must not keep Ctrl-C waiting.
  drain_output(request.kind() == "input" ? usual_terminal_bytes : int{block_bytes});
  if (request.kind() == "resize") terminal_->resize(read_terminal_size(request));
  if (request.kind() == "resize" || request.kind() == "look")
    return view_of_terminal(read_form(request));
  const input_receipt receipt{log_->total_bytes(), terminal_->may_echo()};
  return terminal_->type(read_input(request)) ? to_record(receipt) : record{"refused"};
}

record keeper::view_of_terminal(row_form form) {
  auto view = terminal_->look(form);
  view.output_bytes = log_->total_bytes();
  if (view.screen) {  // A secret that was printed in pieces may be whole here.
    for (auto& row : view.screen->rows) row = secrets_.apply(row);
    for (auto& each : view.screen->highlights) each.text = secrets_.apply(each.text);
  }
  return to_record(view);
}

/// With what the sandbox refused. The output must have been drained.
const command_exit& keeper::concluded_exit() {
  if (sandbox_ && !concluded_) {
    sandbox_->conclude(recent_.total_bytes > searched_output_bytes
                           ? recent_.tail + '\n' + recent_.head
                           : recent_.head);
  }
  concluded_ = command_->exit();
  if (sandbox_) {
    concluded_->seen = sandbox_->notes();
    sandbox_->file_with_change(*concluded_, recent_);
  }
  return *concluded_;
}

/// A job's are in its folder. Of a short command's, the server needs only the question at once.
void keeper::publish_notes() {
  sandbox_->ports().review_if_due();
  if (!claim_ && !tells_refusals_ && !sandbox_->waits_for_user()) return;
  auto seen = sandbox_->notes();
  if (tells_refusals_ && seen.blocked != published_.blocked)
    server_.send(to_record(published_ = seen));
  if (role_ == role::attached && !seen.awaited_host.empty() && seen.awaited_host != asked_host_)
    server_.send(record{"question"}.add("host", asked_host_ = seen.awaited_host));
  if (claim_ && seen != published_) folder_.note_seen(published_ = std::move(seen));
}

void keeper::stop_clock_for_user() {
  const auto since = std::exchange(waiting_for_user_since_, std::nullopt);
  if (!since) return;
  const auto waited = steady_clock::now() - *since;
  command_->postpone(waited);
  if (detach_at_) *detach_at_ += waited;
}

void keeper::report() {
  drain_output(terminal_buffer_bytes);
  has_reported_free_ = is_free();
  const auto exit = command_->exit() ? std::optional{concluded_exit()} : std::nullopt;
  server_.send(to_record(
      attached_report{exit, streams_[0].captured, streams_[1].captured, has_reported_free_}));
  // A process outside the tree may hold a pipe, and its output must not start a log after all.
  if (has_reported_free_) streams_ = {};
  role_ = role::reported;
  detach_at_.reset();
}

void keeper::keep() {
  try {
    if (!log_) start_log();
    folder_.create();
    sync_path(folder_.path() + "/..");
    claim_ = folder_.try_claim({identify(::getpid()).value(), started_at_});
    folder_.note_shell(command_->shell());
    if (sandbox_) {
      sandbox_->ports().open();
      publish_notes();
    }
    if (command_->exit()) record_exit();
    role_ = role::kept;
    server_.send(record{"kept"});
  } catch (const std::system_error& error) {
    server_.send(refusal(error));
  }
}

void keeper::record_exit() {
  drain_output(terminal_buffer_bytes);
  log_->sync();
  if (terminal_) folder_.note_last_view(view_of_terminal(row_form::text));
  if (batch_notes_) ::fdatasync(STDERR_FILENO);  // What the runner wrote is read with the exit.
  auto exit = concluded_exit();
  if (sandbox_) publish_notes();
  exit.output_bytes = log_->total_bytes();
  if (command_->is_gone()) exit.processes_left = 0;
  try {
    folder_.record_exit(exit);
    exit_recorded_ = true;
  } catch (const std::system_error& error) {
    // Try again until the disk takes it, unless the folder is gone and nobody can ask.
    exit_recorded_ = error.code() == std::errc::no_such_file_or_directory;
  }
}

}  // namespace bulkhead::os
