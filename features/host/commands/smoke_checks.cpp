#include <fmt/format.h>

#include <csignal>

#include "app/operator_context.hpp"
#include "app/smoke/fixture.hpp"
#include "app/terminal.hpp"
#include "features/host/commands/commands.hpp"
#include "features/host/commands/probed_host.hpp"
#include "features/host/settings/host_tables.hpp"
#include "governance/tokens.hpp"

namespace bulkhead::cli {
namespace {

constexpr std::size_t max_tenants_tried = 16;
const json ping{{"method", "ping"}};

/// A host with the operator's settings, started when first wanted.
class host_fixture {
 public:
  explicit host_fixture(smoke_fixture& common) : common_(common) {}

  part_list parts() const { return common_.parts(); }
  const std::vector<tenant_settings>& tenants() const { return tenants_of(common_.chosen()); }

  probed_host& host() {
    if (host_) return *host_;
    return host_.emplace(
        std::vector<std::string>{common_.program(), "host", "--config", common_.chosen().file,
                                 "--state-dir", common_.state()},
        common_.service_environment());
  }

  /// In the fixture's own state folder, so that its tokens open no other host.
  const registry& grants() {
    return grants_ ? *grants_ : grants_.emplace(state_folder{common_.state()});
  }

 private:
  smoke_fixture& common_;
  std::optional<registry> grants_;
  std::optional<probed_host> host_;
};

std::string token_for(host_fixture& test, std::optional<std::string> tenant,
                      std::string* id = nullptr) {
  token_record record{.tenant = std::move(tenant)};
  auto token = create_token(test.grants(), record);
  if (id != nullptr) *id = record.id;
  return token;
}

void require_status(const http::response& response, unsigned wanted, std::string_view what) {
  if (response.status == wanted) return;
  throw std::runtime_error{
      fmt::format("{} was answered {}, not {}", what, response.status, wanted)};
}

check_outcome check_ready(host_fixture& test) {
  for (const auto* path : {"/healthz", "/readyz"}) require_status(test.host().get(path), 200, path);
  return passed("started, and is healthy and ready");
}

check_outcome check_tenants(host_fixture& test) {
  const auto& tenants = test.tenants();
  if (tenants.empty()) return warning("no job was run, since the settings name no tenant");
  const auto count = std::min(tenants.size(), max_tenants_tried);
  for (const auto& each : std::span{tenants}.first(count)) {
    const auto& name = each.tenant.name;
    const auto token = token_for(test, name);
    test.host().call(name, token, "fs_stat", {{"path", "."}});
    if (!each.profile.runs_commands) continue;
    const auto wait = std::min(each.shell.max_timeout, milliseconds{10'000}).count();
    const auto job =
        test.host().call(name, token, "job_start",
                         {{"command", "test $BULKHEAD_SANDBOX = namespaces"}, {"wait_ms", wait}});
    if (member(job, "state") != "completed") {
      throw std::runtime_error{
          fmt::format("a job of {} did not complete in the sandbox: {}", name, to_line(job))};
    }
  }
  return passed(fmt::format("{} of {} answered; their jobs ran in the sandbox", count,
                            counted(tenants.size(), "tenant")));
}

check_outcome check_access(host_fixture& test) {
  const auto& tenants = test.tenants();
  const auto guarded = std::find_if(tenants.begin(), tenants.end(),
                                    [](const auto& each) { return !each.tenant.is_anonymous; });
  auto& host = test.host();
  require_status(host.post("no-such-tenant", {}, ping), 401, "a tenant that does not exist");
  require_status(host.post("no-such-tenant", {}, ping, {{"Origin", "https://elsewhere.invalid"}}),
                 403, "a foreign Origin");
  if (guarded == tenants.end())
    return passed("a foreign Origin is refused; no tenant asks for a token");
  const auto& name = guarded->tenant.name;
  std::string id;
  const auto token = token_for(test, name, &id);
  require_status(host.post(name, token, ping), 200, "a valid token");
  require_status(host.post(name, {}, ping), 401, "no token");
  require_status(host.post(name, token_for(test, "no-such-tenant"), ping), 401,
                 "another tenant's token");
  require_status(host.get("/metrics", token), 401, "a tenant's token at /metrics");
  revoke_token(test.grants(), cli::operator_name(), id);
  require_status(host.post(name, token, ping), 401, "a revoked token");
  return passed("a missing, foreign or revoked token is refused, as is a foreign Origin");
}

check_outcome check_admin(host_fixture& test) {
  const auto token = token_for(test, std::nullopt);
  for (const auto* path : {"/metrics", "/console", "/console/state"}) {
    require_status(test.host().get(path), 401, fmt::format("{} with no token", path));
    require_status(test.host().get(path, token), 200, path);
  }
  return passed("/metrics and /console answer an admin only");
}

check_outcome check_signals(host_fixture& test) {
  auto& host = test.host();
  host.send_signal(SIGHUP);
  if (const auto event = host.await_event({"reload", "reload_failed"}); event.contains("cause")) {
    throw std::runtime_error{"a reload fails: " + event["cause"].get<std::string>()};
  }
  host.send_signal(SIGTERM);
  if (host.await_exit() != 0) throw std::runtime_error{"the host did not exit with 0 at SIGTERM"};
  return passed("reloaded at SIGHUP, and stopped at SIGTERM");
}

}  // namespace

void smoke_host(checklist& checks, smoke_fixture& common) {
  if (!common.chosen().has_tenants) return;
  host_fixture test{common};
  checks.run("host_ready", [&] { return check_ready(test); });
  checks.run("host_tenants", [&] { return check_tenants(test); });
  checks.run("host_access", [&] { return check_access(test); });
  checks.run("host_admin", [&] { return check_admin(test); });
  checks.run("host_signals", [&] { return check_signals(test); });
}

}  // namespace bulkhead::cli
