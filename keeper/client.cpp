#include "keeper/client.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <system_error>

#include "base/failure.hpp"
#include "base/path.hpp"
#include "base/random_id.hpp"
#include "base/subordinate_ids.hpp"
#include "keeper/line_buffering.hpp"
#include "sandbox/network/gate_protocol.hpp"
#include "sandbox/users_git_files.hpp"

namespace bulkhead::os {
namespace {

constexpr std::ptrdiff_t max_spares_alike = 2;
constexpr std::size_t max_spares = 18;

/// To find bash, and the settings of git that a sandbox copies. It gets nothing else of ours.
std::vector<std::string> keepers_environment() {
  const char* path = std::getenv("PATH");
  std::vector entries{fmt::format("PATH={}", path != nullptr ? path : "/usr/bin:/bin")};
  for (const auto& [name, value] : users_git_files::moved_by())
    entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

void throw_if_refused(const record& reply) {
  if (reply.kind() != "refused") return;
  throw failure{
      reply.optional_number("no_room") ? error_class::storage_failed : error_class::spawn_failed,
      reply.text("error")};
}

}  // namespace

keeper_program::keeper_program(const std::string& path) try
    : executable_(open_file(path, O_PATH)), null_device_(open_file("/dev/null", O_RDWR)) {
  // Where it really is: a standby knows it only as a descriptor.
  folder_ = folder_of(link_target(path_of(executable_.get())).value_or(path));
} catch (const std::system_error& error) {
  throw failure{error_class::spawn_failed,
                fmt::format("The keeper is missing ({}). Install Bulkhead again.", error.what())};
}

started_keeper keeper_program::start(const record& request, const std::string& sandbox) const {
  started_keeper keeper;
  bool has_spare = false;
  {
    const std::lock_guard lock{spare_mutex_};
    const auto spare_with = [&](const std::string& folder) {
      return std::ranges::find(spares_, folder, &started_keeper::sandbox);
    };
    const auto found = spare_with(sandbox) != spares_.end() ? spare_with(sandbox) : spare_with({});
    if (found != spares_.end()) {
      keeper = std::move(*found);
      spares_.erase(found);
    }
    has_spare = spare_with({}) != spares_.end();
  }
  if (!keeper.channel || !keeper.channel.send(request)) {  // A spare may have been killed.
    keeper = spawn_keeper();
    keeper.channel.send(request);
  }
  if (!has_spare) start_spare();
  keeper.sandbox = sandbox;
  return keeper;
}

void keeper_program::add_spare(started_keeper keeper) const {
  const std::lock_guard lock{spare_mutex_};
  if (std::ranges::count(spares_, keeper.sandbox, &started_keeper::sandbox) >= max_spares_alike)
    return;
  spares_.push_front(std::move(keeper));
  if (spares_.size() > max_spares) spares_.pop_back();
}

void keeper_program::start_spare() const try { add_spare(spawn_keeper()); } catch (const failure&) {
  // The next command meets the same trouble, and reports it.
}

started_keeper keeper_program::spawn_keeper(const std::vector<int>& more_descriptors) const try {
  const acting_as self{process_ids()};  // It may serve any tenant.
  const passing_on_power trusted;
  auto [ours, theirs] = make_socket_pair();
  started_keeper keeper{.channel = record_channel{std::move(ours)}};
  const int null = null_device_.get();
  std::vector descriptors{null, null, null, theirs.get(), executable_.get()};
  descriptors.insert(descriptors.end(), more_descriptors.begin(), more_descriptors.end());
  keeper.session = spawn({.program = path_of(keeper_program_fd),
                          .argv = {"bulkhead-keeper"},
                          .env = keepers_environment(),
                          .descriptors = descriptors,
                          .leads = spawn_request::new_session});
  return keeper;
} catch (const std::system_error& error) {
  throw failure{error_class::spawn_failed, error.what()};
}

void keeper_program::start_job(const job_folder& folder) const {
  auto keeper = start(record{"run_job"}.add("folder", folder.path()));
  if (const auto reply = keeper.channel.receive()) throw_if_refused(*reply);
}

sandbox_report keeper_program::try_sandbox(const confinement& cell) const {
  auto keeper = start(try_sandbox_request(cell), cell.folder);
  const auto reply = keeper.channel.receive();
  if (!reply)
    throw failure{error_class::spawn_failed, "The keeper was killed as it made the sandbox."};
  throw_if_refused(*reply);
  add_spare(std::move(keeper));
  return read_sandbox_report(*reply);
}

std::string keeper_program::contents() const {
  return read_to_end(open_file(path_of(executable_.get()), O_RDONLY).get());
}

std::map<std::string, std::string> keeper_program::companions() const {
  std::map<std::string, std::string> found;
  for (const char* name : {gate_file, line_buffering_file}) {
    if (auto bytes = read_if_exists(joined(folder_, name))) found[name] = std::move(*bytes);
  }
  return found;
}

attached_command::attached_command(const keeper_program& program, const attached_request& request)
    : program_(program),
      folder_(request.folder),
      keeper_(program.start(to_record(request),
                            request.launch.sandbox ? request.launch.sandbox->folder : "")) {}

std::variant<attached_report, std::string> attached_command::wait(const std::stop_token& stop) {
  const auto news = receive(stop);
  if (news.kind() == "question") return news.text("host");
  auto report = read_attached_report(news);
  keeper_is_free_ = report.keeper_is_free;
  return report;
}

void attached_command::finish() {
  if (keeper_is_free_) program_.add_spare(std::move(keeper_));
}

void attached_command::keep(const std::stop_token& stop) {
  keeper_.channel.send(record{"keep"});
  receive(stop);
}

void attached_command::release() const {
  keeper_.channel.send(record{"release"});
}

void attached_command::discard() const {
  keeper_.channel.send(record{"discard"});
}

record attached_command::receive(const std::stop_token& stop) {
  const auto hang_up = hang_up_on(stop, keeper_.channel);
  if (auto reply = keeper_.channel.receive()) {
    throw_if_refused(*reply);
    return std::move(*reply);
  }
  if (stop.stop_requested()) {
    ::kill(-keeper_.session, SIGCONT);  // If it was stopped, it could not act on the hang-up.
  } else {
    // The keeper died a moment ago, so no other session has that number yet.
    sweep(folder_.environment_marker(), keeper_.session);
    folder_.remove();
  }
  throw failure{error_class::spawn_failed,
                "The keeper process of this command was killed, so its output and exit status are "
                "unknown. Its processes were ended. It may have taken effect."};
}

piped_command::piped_command(const keeper_program& program, const launch& spec,
                             bool tells_refusals) {
  auto to_it = make_pipe();
  auto from_it = make_pipe();
  keeper_ = program.spawn_keeper({to_it.read.get(), from_it.write.get()});
  input = std::move(to_it.write);
  output = std::move(from_it.read);
  for (const auto* ours : {&input, &output})
    checked(::fcntl(ours->get(), F_SETFL, O_NONBLOCK), "fcntl");
  // The folder is never made. Its name marks the command's processes.
  keeper_.channel.send(to_record(attached_request{.folder = '/' + new_job_id(),
                                                  .launch = spec,
                                                  .capture_bytes = 4096,
                                                  .is_piped = true,
                                                  .tells_refusals = tells_refusals}));
}

std::optional<attached_report> piped_command::read_report() {
  const auto reply = keeper_.channel.receive();
  if (!reply) return std::nullopt;
  throw_if_refused(*reply);
  return read_attached_report(*reply);
}

void piped_command::read_news() {
  while (!has_ended && is_readable(report_fd())) {
    has_ended = !keeper_.channel.fill();
    while (const auto news = keeper_.channel.take()) {
      throw_if_refused(*news);
      if (news->kind() == "seen") {
        blocked = read_notes(*news).blocked;
      } else {
        report = read_attached_report(*news);
        has_ended = true;
      }
    }
  }
}

}  // namespace bulkhead::os
