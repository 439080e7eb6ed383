#include "features/host/routing.hpp"

#include "base/path.hpp"
#include "config/plain_names.hpp"
#include "features/host/previews/address.hpp"

namespace bulkhead {

std::optional<tenant_path> tenant_path::in(std::string_view path) {
  constexpr std::string_view before = "/t/";
  if (!path.starts_with(before)) return std::nullopt;
  path.remove_prefix(before.size());
  const auto name = os::take_name(path);
  if (!is_tenant_name(name)) return std::nullopt;
  const auto section = path.substr(0, path.find('/'));
  return tenant_path{name, section, path.substr(std::min(section.size() + 1, path.size()))};
}

std::optional<std::size_t> loop_for(const http::request& request, const host_rules& rules,
                                    const tenant_directory& directory) {
  if (const auto preview = preview_address::of(request, rules.preview_domain))
    return directory.loop_of(directory.name_behind(preview->label));
  const auto path = tenant_path::in(request.path());
  return path ? std::optional{directory.loop_of(path->name)} : std::nullopt;
}

http::response no_such_route() {
  return http::refusal(404, "There is nothing here. MCP is at /t/TENANT/mcp.");
}

void answer_failure(http_exchange& exchange, const std::exception& error, os::event_log& log) {
  log.write("registry_failed", {{"cause", error.what()}});
  exchange.respond(
      http::refusal(503, "The host cannot use its state folder. The event log has the cause.",
                    {{"Retry-After", "5"}}));
}

}  // namespace bulkhead
