#include <fmt/format.h>
#include <unistd.h>

#include <set>

#include "app/keeper_checks.hpp"
#include "app/startup.hpp"
#include "app/terminal.hpp"
#include "features/host/commands/commands.hpp"
#include "features/host/oauth/key_set.hpp"
#include "features/host/settings/tenancy.hpp"
#include "governance/tokens.hpp"
#include "transport/http/client.hpp"

namespace bulkhead::cli {
namespace {

constexpr std::chrono::days expiry_notice{7};

check_outcome check_tenants(const settings& chosen) {
  if (::geteuid() == 0) throw std::runtime_error{host_as_root};
  bool has_tried = false;
  for (const auto& each : tenants_of(chosen)) {
    try {
      if (const auto trouble = trouble_of(each)) throw std::runtime_error{trouble->cause};
      for (const auto& root : each.roots)
        os::checked(::access(root.c_str(), each.profile.writes_files ? W_OK : R_OK), root.native());
      if (each.profile.runs_commands && !std::exchange(has_tried, true)) check_sandbox(each);
    } catch (const std::exception& error) {
      throw std::runtime_error{fmt::format("tenants.{}: {}", each.tenant.name, error.what())};
    }
  }
  return passed(counted(tenants_of(chosen).size(), "tenant") + " with roots apart" +
                (has_tried ? ", and the sandbox works" : ""));
}

check_outcome check_tokens(const settings& chosen) {
  require_own_state_folder(chosen);
  std::vector<token_record> tokens;
  if (std::filesystem::exists(chosen.state_dir / "registry"))
    tokens = list_tokens(registry{state_folder{chosen.state_dir}});
  std::erase_if(tokens, [](const token_record& each) { return !each.is_active(); });
  std::set<std::string> provided;
  for (const auto& each : tokens) {
    const auto is_theirs = [&](const auto& one) { return one.tenant.name == each.tenant; };
    const bool is_for_any_of_that_name = each.tenant && !each.tenant_id;
    if (is_for_any_of_that_name && std::ranges::none_of(tenants_of(chosen), is_theirs)) {
      return warning(
          fmt::format("a future tenants.{} would be open to an old token: run `bulkhead token "
                      "revoke {}`",
                      *each.tenant, each.id));
    }
    if (each.tenant && (!each.expires_at || *each.expires_at > wall_clock_now() + expiry_notice))
      provided.insert(*each.tenant);
  }
  std::vector<std::string> wanting;
  for (const auto& each : tenants_of(chosen)) {
    if (!tables_of(chosen).host->oauth && !each.tenant.is_anonymous &&
        !provided.contains(each.tenant.name))
      wanting.push_back(each.tenant.name);
  }
  if (wanting.empty()) return passed(counted(tokens.size(), "active token"));
  const auto count = wanting.size();
  wanting.resize(std::min<std::size_t>(count, 10));
  return warning(
      fmt::format("no token that lasts another week for {}{}: run `bulkhead token create TENANT`",
                  fmt::join(wanting, ", "), count > wanting.size() ? " and more" : ""));
}

check_outcome check_listener(const host_settings& host) {
  const http::url address{.authority = host.listen};
  http::response response;
  try {
    response = os::http_client{address}.send({"GET", "/readyz"}, {.time = milliseconds{3000}});
  } catch (const std::runtime_error& error) {
    return warning(fmt::format("no host is running at {}", error.what()));
  }
  if (response.status == 200 && response.body == "ok\n")
    return passed(address.origin() + " is ready");
  throw std::runtime_error{
      fmt::format("{}/readyz answers {}: {}", address.origin(), response.status,
                  response.body.substr(0, response.body.find('\n')).substr(0, 100))};
}

}  // namespace

void check_host(checklist& checks, const settings& resolved) {
  const auto& host = tables_of(resolved).host;
  if (!host) return;
  checks.run("tenants", [&] { return check_tenants(resolved); });
  checks.run("tokens", [&] { return check_tokens(resolved); });
  if (const auto& oauth = host->oauth) {
    checks.run("oauth", [&] {
      return passed(counted(key_set::load(*oauth).size(), "key") + " of " + oauth->issuer);
    });
  }
  if (host->listen.port != 0) checks.run("listener", [&] { return check_listener(*host); });
}

}  // namespace bulkhead::cli
