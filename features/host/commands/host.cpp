#include "features/host/host.hpp"

#include <fmt/core.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

#include "app/chaos_flags.hpp"
#include "app/server.hpp"
#include "base/offloader.hpp"
#include "base/utf8.hpp"
#include "features/host/commands/commands.hpp"
#include "features/host/kernel_support.hpp"
#include "features/host/settings/tenancy.hpp"

namespace bulkhead::cli {
namespace {

struct host_options : options {
  std::optional<std::string> listen;
  chaos_flags chaos;
};

settings read_host_settings(const settings_flags& flags) {
  auto chosen = read_settings(flags);
  if (chosen.has_tenants) return chosen;
  throw settings_error{
      fmt::format("{} has no tenant. Add one, or [host] to make them on demand:\n\n  "
                  "[tenants.alice]\n  roots = [\"/srv/alice\"]",
                  chosen.file.string())};
}

constexpr milliseconds repair_check_interval{1000};

struct resolution {
  settings chosen;
  tenant_troubles troubles;
  std::shared_ptr<const settings> written;  // Kept while there is trouble, to be resolved again.
};

std::size_t descriptors_for(const host_tables& tables) {
  constexpr std::size_t for_tenants_made_on_demand = 4096;
  auto count = tables.host->connections.max_connections + for_tenants_made_on_demand;
  for (const auto& each : tables.tenants)
    count += each.jobs.max_running + 4 * each.limits.max_concurrent;
  return count;
}

resolution resolve_for_host(const std::shared_ptr<const settings>& written) {
  resolution made{*written};
  made.troubles = resolve_tenants(made.chosen);
  if (!made.troubles.empty()) made.written = written;
  if (const auto& oauth = tables_of(made.chosen).host->oauth; oauth && oauth->jwks_file) {
    try {
      key_set::load(*oauth);
    } catch (const std::runtime_error& error) {
      throw settings_error{error.what()};
    }
  }
  make_room_for_descriptors(made.chosen, descriptors_for(tables_of(made.chosen)));
  return made;
}

bool has_changed(const tenant_troubles& known, const settings& written) {
  return std::ranges::any_of(tenants_of(written), [&](const tenant_settings& each) {
    const auto found = known.find(each.tenant.name);
    return found != known.end() && trouble_of(each) != found->second;
  });
}

/// SIGHUP reloads, and the other two drain. While a tenant is in trouble, it looks for the repair.
class signal_handler {
 public:
  signal_handler(server_base& server, host& served, os::descriptor signals, settings_flags flags,
                 const resolution& first)
      : server_(server),
        served_(served),
        signals_(std::move(signals)),
        flags_(std::move(flags)),
        fixed_(fixed_part_of(first.chosen)) {
    follow_troubles(first);
    await();
  }

 private:
  static std::tuple<http::authority, std::filesystem::path, std::optional<std::string>, std::size_t,
                    bool>
  fixed_part_of(const settings& chosen) {
    const auto& host = *tables_of(chosen).host;
    return {host.listen, chosen.state_dir, chosen.user, host.loops, host.own_ids};
  }

  void await() {
    readable_ = server_.loop.when_readable(os::duplicate(signals_.get()), [this] {
      for (signalfd_siginfo signal{}; ::read(signals_.get(), &signal, sizeof signal) > 0;) {
        signal.ssi_signo == SIGHUP ? reload() : served_.drain();
      }
      readable_.reset();  // Frees the descriptor that the next wait needs.
      await();
    });
  }

  void reload() {
    background_.run(
        [flags = flags_] {
          return resolve_for_host(std::make_shared<const settings>(read_host_settings(flags)));
        },
        [this](std::future<resolution> outcome) {
          try {
            const auto next = outcome.get();
            if (fixed_part_of(next.chosen) != fixed_)
              throw settings_error{
                  "host.listen, host.loops, host.own_ids, state_dir and user change only with a "
                  "restart"};
            if (apply(next))
              server_.log.write("reload", {{"tenants", tenants_of(next.chosen).size()}});
          } catch (const std::exception& error) {
            server_.log.write("reload_failed", {{"cause", error.what()}});
          }
        });
  }

  /// The file is not read again: what it holds now takes effect only at SIGHUP.
  void check_for_repairs() {
    background_.run(
        [written = written_, known = troubles_] {
          return has_changed(known, *written) ? std::optional{resolve_for_host(written)}
                                              : std::nullopt;
        },
        [this, written = written_](std::future<std::optional<resolution>> outcome) {
          if (written != written_) return;  // A reload came first.
          try {
            if (const auto next = outcome.get(); next && apply(*next)) return;
          } catch (const std::exception& error) {
            if (std::exchange(last_obstacle_, error.what()) != error.what())
              server_.log.write("reload_failed", {{"cause", error.what()}});
          }
          check_later();
        });
  }

  bool apply(const resolution& next) try {
    served_.reconfigure(next.chosen, next.troubles);
    follow_troubles(next);
    return true;
  } catch (const settings_error&) {
    throw;  // Nothing was applied.
  } catch (const std::exception& error) {
    server_.log.write("reload_failed",
                      {{"cause", fmt::format("applied in part: {}", error.what())}});
    return false;
  }

  void follow_troubles(const resolution& now) {
    const auto before = std::exchange(troubles_, now.troubles);
    for (const auto& each : tenants_of(now.chosen)) {
      const auto& name = each.tenant.name;
      if (const auto found = troubles_.find(name); found != troubles_.end()) {
        server_.log.write("tenant_trouble", {{"tenant", name}, {"cause", found->second.cause}});
      } else if (before.contains(name)) {
        server_.log.write("tenant_repaired", {{"tenant", name}});
      }
    }
    written_ = now.written;
    check_later();
  }

  void check_later() {
    next_check_.reset();
    if (troubles_.empty()) return;
    next_check_ = server_.loop.after(repair_check_interval, [this] { check_for_repairs(); });
  }

  server_base& server_;
  host& served_;
  os::descriptor signals_;
  const settings_flags flags_;
  const decltype(fixed_part_of({})) fixed_;
  os::subscription readable_;
  tenant_troubles troubles_;
  std::shared_ptr<const settings> written_;
  os::subscription next_check_;
  std::string last_obstacle_;  // To a repair.
  os::worker_pool reader_{1};
  os::offloader background_{server_.loop, reader_};
};

int run_host(const host_options& given) {
  const auto chaos = plan_from(given.chaos, given.parts);
  auto signals = os::take_over_signals({SIGTERM, SIGINT, SIGHUP});
  auto flags = given.settings;
  flags.reads_tenant_secrets = true;
  if (given.listen) flags.listen = listen_address(*given.listen, "--listen");
  auto written = std::make_shared<const settings>(read_host_settings(flags));
  flags.config = written->file;  // The default is another once we are another user.
  become_chosen_user(*written, os::user_change::for_good);
  if (::geteuid() == 0) throw settings_error{host_as_root};
  auto first = resolve_for_host(std::exchange(written, {}));
  auto& chosen = first.chosen;
  if (chaos.tenant && std::ranges::none_of(tenants_of(chosen), [&](const auto& each) {
        return each.tenant.name == chaos.tenant;
      })) {
    throw usage_error{"--chaos-tenant: there is no tenant " + in_quotes(*chaos.tenant)};
  }

  opened_state state{chosen};
  auto support = kernel_support::claim(tables_of(chosen), state.folder);
  state.grants.read();  // A registry that cannot be used should stop the start.
  server_base server{given.parts, chosen, state, {.logs_to_stderr = true}};
  host served{server, state, given.parts, support.ids, chosen, first.troubles};
  support.facts.update({{"listen", served.address().text()},
                        {"tenants", tenants_of(chosen).size()},
                        {"loops", tables_of(chosen).host->loop_count()},
                        {"version", mcp::server_version},
                        {"pid", ::getpid()}});
  server.log.write("server_start", support.facts);
  signal_handler handler{server, served, std::move(signals), flags, first};
  chosen.parts.edit<host_tables>() = {};
  first.written.reset();
  server.actors.rehearse_failure(chaos);
  server.loop.run();
  const bool has_failed = server.actors.has_failed();
  server.log.write("server_stop", {{"reason", has_failed ? "supervisor_failed" : "signal"},
                                   {"dropped_log_lines", server.log.dropped_lines()}});
  return exit_soon_with(has_failed ? exit_failed : exit_done);
}

}  // namespace

void add_host(const command& top) {
  auto& given = top.new_options<host_options>();
  const auto added = top.add("host", "Serve MCP to many tenants over HTTP", given, run_host)
                         .option("--listen", "ADDRESS", &given.listen, "Replaces host.listen");
  add_chaos_flags(added, given.chaos, given.parts);
  added.option("--chaos-tenant", "NAME", &given.chaos.tenant, "Only this tenant's actors")
      .needs("--chaos-rate");
}

}  // namespace bulkhead::cli
