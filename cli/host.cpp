#include "transport/host/host.hpp"

#include <fmt/core.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

#include "cli/commands.hpp"
#include "cli/common/assembly.hpp"
#include "config/tenancy.hpp"
#include "messages/utf8.hpp"

namespace bulkhead::cli {
namespace {

settings read_host_settings(const settings_flags& flags) {
  auto chosen = read_settings(flags);
  if (chosen.host) return chosen;
  throw settings_error{
      fmt::format("{} has no tenant. Add one:\n\n  [tenants.alice]\n  roots = [\"/srv/alice\"]",
                  chosen.file.string())};
}

void resolve_for_host(settings& chosen) {
  resolve_tenants(chosen);
  if (const auto& oauth = chosen.host->oauth; oauth && oauth->jwks_file) {
    try {
      key_set::load(*oauth);
    } catch (const std::runtime_error& error) {
      throw settings_error{error.what()};
    }
  }
  make_room_for_descriptors(chosen);
}

/// SIGHUP reloads, and the other two drain.
class signal_desk {
 public:
  signal_desk(machinery& parts, bulkhead::host& served, os::descriptor signals,
              settings_flags flags, const settings& first)
      : parts_(parts),
        served_(served),
        signals_(std::move(signals)),
        flags_(std::move(flags)),
        fixed_(fixed_part_of(first)) {
    await();
  }

 private:
  static std::tuple<http::authority, std::filesystem::path, std::optional<std::string>>
  fixed_part_of(const settings& chosen) {
    return {chosen.host->listen, chosen.state_dir, chosen.user};
  }

  void await() {
    readable_ = parts_.loop.when_readable(os::duplicate(signals_.get()), [this] {
      for (signalfd_siginfo signal{}; ::read(signals_.get(), &signal, sizeof signal) > 0;) {
        signal.ssi_signo == SIGHUP ? reader_.run([this] { reload(); }) : served_.drain();
      }
      readable_.reset();  // Frees the descriptor that the next wait needs.
      await();
    });
  }

  /// On the reader's thread.
  void reload() try {
    const auto next = std::make_shared<settings>(read_host_settings(flags_));
    resolve_for_host(*next);
    if (fixed_part_of(*next) != fixed_)
      throw settings_error{"host.listen, state_dir and user change only with a restart"};
    parts_.loop.post([this, alive = std::weak_ptr{alive_}, next] {
      if (!alive.expired()) apply(*next);
    });
  } catch (const std::exception& error) {
    parts_.log.write("reload_failed", {{"cause", error.what()}});
  }

  void apply(const settings& next) try {
    served_.reconfigure(next);
    parts_.log.write("reload", {{"tenants", next.tenants.size()}});
  } catch (const std::exception& error) {
    parts_.log.write("reload_failed",
                     {{"cause", fmt::format("applied in part: {}", error.what())}});
  }

  machinery& parts_;
  bulkhead::host& served_;
  os::descriptor signals_;
  const settings_flags flags_;
  const decltype(fixed_part_of({})) fixed_;
  os::subscription readable_;
  std::shared_ptr<void> alive_ = std::make_shared<bool>();
  os::worker_pool reader_{1};
};

}  // namespace

int host(const options& given) {
  const auto chaos = plan_from(given.chaos);
  auto signals = os::take_over_signals({SIGTERM, SIGINT, SIGHUP});
  auto flags = given.settings;
  flags.reads_tenant_secrets = true;
  if (given.listen) flags.listen = listen_address(*given.listen, "--listen");
  auto chosen = read_host_settings(flags);
  flags.config = chosen.file;  // The default is another once we are another user.
  become_chosen_user(chosen, os::user_change::for_good);
  if (::geteuid() == 0) throw settings_error{host_as_root};
  resolve_for_host(chosen);
  if (chaos.tenant &&
      std::none_of(chosen.tenants.begin(), chosen.tenants.end(),
                   [&](const auto& each) { return each.tenant.name == chaos.tenant; })) {
    throw usage_error{"--chaos-tenant: there is no tenant " + in_quotes(*chaos.tenant)};
  }

  opened_state state{chosen};
  state.grants.read();  // A registry that cannot be used should stop the start.
  machinery parts{chosen, state, {.logs_to_stderr = true}};
  bulkhead::host served{parts.actors, state.folder, parts.keeper, state.grants, chosen};
  const signal_desk desk{parts, served, std::move(signals), flags, chosen};
  parts.log.write("server_start", {{"listen", served.address().text()},
                                   {"tenants", chosen.tenants.size()},
                                   {"version", mcp::server_version},
                                   {"pid", ::getpid()}});
  chosen.tenants = {};
  parts.actors.unleash(chaos);
  parts.loop.run();
  const bool has_failed = parts.actors.has_failed();
  parts.log.write("server_stop", {{"reason", has_failed ? "supervisor_failed" : "signal"},
                                  {"dropped_log_lines", parts.log.dropped_lines()}});
  return exit_soon_with(has_failed ? exit_failed : exit_done);
}

}  // namespace bulkhead::cli
