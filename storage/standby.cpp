#include "storage/standby.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <system_error>
#include <utility>

#include "base/process.hpp"
#include "base/subordinate_ids.hpp"

namespace bulkhead {
namespace {

namespace fs = std::filesystem;

constexpr int channel_fd = 3;
constexpr int keeper_fd = 4;
constexpr milliseconds time_to_detach{2000};

fs::path post_of(const fs::path& state_dir, const std::string& tenant) {
  return state_dir / "standbys" / tenant;
}

os::record cover_record(const std::string& tenant, const job_settings& limits) {
  os::record fields{"cover"};
  fields.add("tenant", tenant)
      .add("max_running", static_cast<std::int64_t>(limits.max_running))
      .add("max_total_log_bytes", static_cast<std::int64_t>(limits.max_total_log_bytes))
      .add("retention_ms", limits.retention.count());
  return fields;
}

job_settings limits_in(const os::record& cover) {
  return {.max_running = static_cast<std::size_t>(cover.number("max_running")),
          .max_total_log_bytes = static_cast<std::uint64_t>(cover.number("max_total_log_bytes")),
          .retention = milliseconds{cover.number("retention_ms")}};
}

/// What it takes to start this program and a keeper. A job's own variables are in its folder.
std::vector<std::string> bare_environment() {
  std::vector<std::string> kept;
  for (const char* name : {"PATH", "HOME", "LD_LIBRARY_PATH"}) {
    if (const char* value = std::getenv(name)) kept.push_back(fmt::format("{}={}", name, value));
  }
  return kept;
}

}  // namespace

standby::standby(const settings& chosen, const std::string& keeper)
    : keeper_(os::open_file(keeper, O_PATH)), orders_{chosen.state_dir, chosen.log} {}

void standby::cover(const std::string& tenant, const job_settings& limits) {
  const std::lock_guard lock{mutex_};
  const auto [entry, is_new] = orders_.queues.try_emplace(tenant, limits);
  const bool is_news = std::exchange(entry->second, limits) != limits || is_new;
  if (!channel_ || os::is_readable(channel_.fd())) {  // It speaks only by dying.
    start();
  } else if (is_news) {
    channel_.send(cover_record(tenant, limits));
  }
  ::unlink(post_of(orders_.state_dir, tenant).c_str());
}

void standby::release(const std::string& tenant) {
  const std::lock_guard lock{mutex_};
  if (orders_.queues.erase(tenant) == 0) return;
  if (channel_) channel_.send(os::record{"release"}.add("tenant", tenant));
  if (orders_.queues.empty()) channel_ = {};
}

void standby::start() {
  channel_ = {};
  auto [ours, theirs] = os::make_socket_pair();
  const auto null = os::open_file("/dev/null", O_RDWR);
  const os::passing_on_power trusted;
  const auto first = os::identify(
      os::spawn({.program = "/proc/self/exe",
                 .argv = {"bulkhead", std::string{standby_argument}},
                 .env = bare_environment(),
                 .descriptors = {null.get(), null.get(), null.get(), theirs.get(), keeper_.get()},
                 .leads = os::spawn_request::new_session}));
  theirs = os::descriptor{};
  channel_ = os::record_channel{std::move(ours)};
  channel_.send(os::record{"state"}
                    .add("folder", orders_.state_dir.string())
                    .add("max_file_bytes", static_cast<std::int64_t>(orders_.log.max_file_bytes)));
  for (const auto& [tenant, limits] : orders_.queues) channel_.send(cover_record(tenant, limits));

  // Until that first process has gone, a client that signals all our descendants would reach it.
  if (const auto handle = first ? os::open_process(*first) : os::descriptor{})
    os::is_readable(handle.get(), time_to_detach);
  if (os::is_readable(channel_.fd()))
    throw std::system_error{std::make_error_code(std::errc::no_such_process), "it exited at once"};
}

standby_orders await_takeover() {
  for (const int fd : {channel_fd, keeper_fd})
    os::checked(::fcntl(fd, F_SETFD, FD_CLOEXEC), "only a server starts a standby");
  os::checked(::daemon(0, 0), "daemon");
  ::prctl(PR_SET_NAME, "bulkhead-queue");  // It is run as /proc/self/exe.

  standby_orders orders;
  os::record_channel server{os::descriptor{channel_fd}};
  while (const auto told = server.receive()) {
    if (told->kind() == "state") {
      orders.state_dir = told->text("folder");
      orders.log.max_file_bytes = static_cast<std::uint64_t>(told->number("max_file_bytes"));
    } else if (told->kind() == "cover") {
      orders.queues[told->text("tenant")] = limits_in(*told);
    } else {
      orders.queues.erase(told->text("tenant"));
    }
  }
  return orders;
}

std::string inherited_keeper() {
  return os::path_of(keeper_fd);
}

standby_post::standby_post(const fs::path& state_dir, const std::string& tenant)
    : path_(post_of(state_dir, tenant)) {
  ::mkdir(fs::path{path_}.parent_path().c_str(), 0700);
  ::unlink(path_.c_str());
  file_ = os::open_file(path_, O_RDONLY | O_CREAT);
}

bool standby_post::is_held() const {
  struct stat ours {};
  struct stat named {};
  return ::fstat(file_.get(), &ours) == 0 && ::stat(path_.c_str(), &named) == 0 &&
         ours.st_ino == named.st_ino;
}

}  // namespace bulkhead
