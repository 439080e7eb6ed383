/// What follows the user's yes, and its undoing.

#include <fmt/core.h>
#include <unistd.h>

#include "app/settings_text.hpp"
#include "base/digest.hpp"
#include "base/draft.hpp"
#include "base/path.hpp"
#include "base/untrusted_tree.hpp"
#include "base/utf8.hpp"
#include "features/gateway/adding/proposal.hpp"
#include "features/gateway/catalog/folders.hpp"
#include "features/gateway/catalog/package.hpp"

namespace bulkhead::cli {
namespace {

namespace fs = std::filesystem;
using enum catalog_state;

void switch_execution_on(const catalog_context& context, const std::string& reason) {
  audited(context.store, {context.who, "mcp_switch_on", execution_switch, reason},
          [&](registry::transaction& change, auto&) {
            try {
              settings_text file{context.chosen.file, settings_text::format::toml};
              file.put({"governance", execution_switch}, true);
              file.save(context.chosen.state_dir);
            } catch (const settings_error& error) {
              throw failure{error_class::io_failed,
                            fmt::format("Nothing was added: {}. Set `{} = true` under [governance] "
                                        "yourself, and try again.",
                                        error.what(), execution_switch)};
            }
            change.announce();
          });
}

void move_into_place(const proposal& agreed, const server_folder& own) {
  const auto& staging = *agreed.staging;
  for (const auto& [name, value] : agreed.wish.secrets_to_move)
    os::write_whole(own.secrets() / name, value + '\n');
  if (const auto login = os::read_if_exists(staging / "login"))
    os::write_whole(own.login(), *login);
  const auto& package = agreed.definition.package;
  if (!package || agreed.wish.installed || checked_entries(package->folder, package->sha256, {}))
    return;
  os::make_private_folders(own.installed());
  os::remove_tree(package->folder);
  fs::rename(staging / "package", package->folder);
  // Or a power cut would leave an approved package that has lost its hash.
  os::checked(::syncfs(os::open_file(package->folder, O_RDONLY).get()), package->folder.native());
}

/// A quarantine that has been dealt with no longer counts against the catalog's health.
void retire(const revision& record, const catalog_context& context, const std::string& reason) {
  context.catalog.transition(record.id, may_move(record.state, disabled) ? disabled : blocked,
                             reason);
}

void remove_unused_packages(const std::string& name, const catalog_context& context) {
  const server_folder own{context.state, name};
  auto unused = os::names_in(own.installed());
  {
    const auto view = context.store.read();
    for (const auto& each : load_revisions(view)) {
      const auto package =
          each.name == name && each.is_live() ? load_definition(view, each).package : std::nullopt;
      if (package) std::erase(unused, package->sha256);
    }
  }
  for (const auto& each : unused) os::remove_tree(own.installed() / each);
  for (std::error_code not_empty; const auto& each : {own.installed(), own.top})
    fs::remove(each, not_empty);
  remove_unused_files(context.store, context.state);
}

}  // namespace

void audit_login(const catalog_context& context, const std::string& name, const http::url& server,
                 const std::string& issuer) {
  audited(context.store,
          {context.who,
           "mcp_login",
           server.origin(),
           "to act there as this user",
           {{"name", name}, {"issuer", abbreviated(issuer, 200)}}},
          [](registry::transaction& change, auto&) { change.announce(); });
}

revision enact(const proposal& agreed, const catalog_context& context, const std::string& reason) {
  const auto& wish = agreed.wish;
  if (agreed.switches_execution_on) switch_execution_on(context, reason);
  move_into_place(agreed, {context.state, wish.name});
  if (agreed.new_login_issuer)
    audit_login(context, wish.name, *agreed.definition.url, *agreed.new_login_issuer);

  const catalog steps{context.store, {.external_mcp_execution_enabled = true}, context.who};
  const auto found = steps.discover([&] { return agreed.definition; }, reason);
  const auto& id = found.id;
  auto noting = context.store.write();
  remember_wish(noting, id, wish);
  noting.commit();
  const auto approval = [&](const governed_action& action, const std::string& hash) {
    return issue_approval(context.store, {action, id, hash}, context.who, reason,
                          wall_clock_now() + std::chrono::hours{1})["id"]
        .get<std::string>();
  };
  steps.validate(id, true, {});
  steps.approve(id, approval(approve_mcp_catalog, found.definition_hash), reason);
  steps.set_policy(id, wish.policy, approval(enable_mcp_execution, hash_of(encode(wish.policy))),
                   reason);
  auto enabled_one =
      steps.transition(id, enabled, reason);  // The earlier one has served until now.

  const auto all = load_revisions(context.store.read());
  for (const auto& each : all) {
    const bool is_replaced =
        agreed.replaces && each.id == agreed.replaces->record.id && each.is_live();
    if (is_replaced || (each.name == wish.name && each.state == quarantined))
      retire(each, context, "replaced by " + id);
  }
  remove_unused_packages(wish.name, context);
  return enabled_one;
}

std::vector<std::string> withdraw(const std::string& name, const catalog_context& context,
                                  const std::string& reason) {
  const staging_folder turn{context.state, name};
  std::vector<std::string> ids;
  const auto all = load_revisions(context.store.read());
  for (const auto& each : all) {
    if (each.name != name || (!each.is_live() && each.state != quarantined)) continue;
    retire(each, context, reason);
    ids.push_back(each.id);
  }
  const auto login = server_folder{context.state, name}.login();
  for (const char* ending : {"", ".lock"}) fs::remove(login.native() + ending);
  remove_unused_packages(name, context);
  return ids;
}

}  // namespace bulkhead::cli
