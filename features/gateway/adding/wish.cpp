#include "features/gateway/adding/wish.hpp"

#include <fmt/core.h>

#include "app/options.hpp"

namespace bulkhead::cli {
namespace {

constexpr record_kind source_records{"source"};

upstream_policy usual_policy(server_source::origin from) {
  upstream_policy policy{.keeps_data = from != server_source::origin::url,
                         .timeout = shell_settings{}.default_timeout,
                         .job_timeout = std::chrono::hours{1},
                         .max_input_bytes = upstream_policy::input_ceiling,
                         .max_output_bytes = 2 * mib};  // A screenshot must fit.
  for (const auto& kind : mcp::item_kinds) policy.permissions[kind.capability]["*"] = "enabled";
  return policy;
}

}  // namespace

server_wish new_wish(const std::string& name, server_source source) {
  if (!is_server_name(name))
    throw usage_error{fmt::format("a server's name has {}", server_name_rule)};
  const auto from = source.from;
  return {.name = name, .source = std::move(source), .policy = usual_policy(from)};
}

server_wish wish_behind(const registry::transaction& view, const revision& record) {
  using enum server_source::origin;
  const auto described = load_definition(view, record);
  const auto& package = described.package;
  auto wish = new_wish(record.name, package ? server_source{folder, package->folder}
                                            : server_source{url, described.url->text()});
  if (record.policy) wish.policy = *record.policy;
  if (package) wish.args = package->args;
  if (const auto stored = view.get(source_records, record.id)) {
    const std::string text = stored->at("source");
    wish.source = text.starts_with('/') ? server_source{folder, text}
                                        : server_source::parse(text);  // The folder may have gone.
    wish.program = stored->at("program");
    stored->at("install_hosts").get_to(wish.install_hosts);
    stored->at("held_secrets").get_to(wish.held_secrets);
    wish.skips_scripts = stored->at("skips_scripts");
    wish.runtime = stored->at("runtime");
  } else if (package) {
    wish.program = package->executable;
    for (const auto& [name, reference] : wish.policy.secrets) wish.held_secrets.insert(name);
  }
  return wish;
}

void remember_wish(registry::transaction& change, const std::string& revision_id,
                   const server_wish& wish) {
  change.put(source_records, revision_id,
             {{"source", wish.source.text()},
              {"program", wish.program},
              {"install_hosts", wish.install_hosts},
              {"held_secrets", wish.held_secrets},
              {"skips_scripts", wish.skips_scripts},
              {"runtime", wish.runtime}});
}

std::optional<revision> revision_in_use(const registry::transaction& view,
                                        const std::string& name) {
  std::optional<revision> found;
  for (auto& each : load_revisions(view)) {
    const bool serves = each.is_live() && each.state >= catalog_state::enabled;
    const bool is_stuck =
        each.state == catalog_state::quarantined && (!found || !found->is_live() || each.policy);
    if (each.name == name && (serves || is_stuck)) found = std::move(each);
  }
  return found;
}

}  // namespace bulkhead::cli
