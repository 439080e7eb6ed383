#include <fmt/core.h>

#include "app/temporary_folder.hpp"
#include "app/terminal.hpp"
#include "base/utf8.hpp"
#include "features/gateway/adding/flags.hpp"
#include "features/gateway/catalog/folders.hpp"
#include "features/gateway/catalog/package.hpp"
#include "features/gateway/commands/commands.hpp"
#include "features/gateway/commands/revision_text.hpp"
#include "features/gateway/upstream/interview.hpp"

namespace bulkhead::cli {
namespace {

namespace fs = std::filesystem;

package_launch package_from(const manifest_options& given) {
  if (given.folder.empty() || given.command.empty())
    throw usage_error{"give DIR --run -- EXECUTABLE [ARG...], or --url"};
  if (!given.run) throw usage_error{"this runs the server, in the sandbox and offline: say --run"};
  if (!fs::is_directory(given.folder))
    throw usage_error{in_quotes(given.folder) + " is not a folder"};
  package_launch package{fs::canonical(given.folder),
                         {},
                         given.command.front(),
                         {given.command.begin() + 1, given.command.end()}};
  if (const auto fault = fault_of_executable(package.folder, package.executable)) {
    throw failure{error_class::denied,
                  fmt::format("unsafe_executable: {} {}. Name a file of the package, relative to "
                              "it. For an interpreter, give the script a #! line.",
                              in_quotes(package.executable), *fault)};
  }
  package.sha256 = hash_package(package.folder);
  return package;
}

http::url url_from(const manifest_options& given) {
  if (!given.folder.empty()) throw usage_error{"give a folder or --url, not both"};
  const auto url = http::url::parse(*given.url);
  if (!url || !url->is_private())
    throw usage_error{"--url takes https, or http on loopback, with no user name"};
  return *url;
}

upstream_policy policy_from(const manifest_options& given) {
  upstream_policy policy;
  for (const auto& root : given.read_roots) {
    if (!fs::exists(root)) throw usage_error{"--read-root: there is no " + in_quotes(root)};
    policy.read_roots.push_back(fs::canonical(root));
  }
  for (const auto& each : given.secrets) policy.secrets.insert(secret_from(each, "--secret"));
  return policy;
}

/// Servers refuse to start without the folders that they are told to serve.
void stand_in_for_folders(launch& command, const std::vector<std::string>& args) {
  for (const fs::path each : args) {
    if (std::error_code none; each.is_absolute() && fs::is_directory(each, none))
      command.sandbox->aliases.push_back(
          {(each / "").lexically_normal().parent_path(), sandbox_home});
  }
}

/// In the order in which people read it.
std::string text_of(const manifest& described) {
  const auto fields = encode(described);
  nlohmann::ordered_json document;
  for (const char* key : {"name", "version", "url", "package", "package_sha256", "executable",
                          "args", "elicitation"}) {
    if (fields.contains(key)) document[key] = fields[key];
  }
  for (const auto& kind : mcp::item_kinds) document[kind.field] = fields[kind.field];
  return document.dump(2, ' ', true, json::error_handler_t::replace) + '\n';
}

}  // namespace

int mcp_manifest(const manifest_options& given) {
  if (given.name && !is_server_name(*given.name))
    throw usage_error{fmt::format("--name takes {}", server_name_rule)};
  const catalog_context desk{given};
  manifest described{.may_ask_user = true};
  if (given.url) {
    described.url = url_from(given);
  } else {
    described.package = package_from(given);
  }
  const auto policy = policy_from(given);
  audited(desk.store,
          {desk.who, "mcp_manifest",
           described.url ? described.url->origin() : described.package->sha256,
           "to ask it for its lists"},
          [&](auto&, auto&) { desk.catalog.require_enabled(); });

  const temporary_folder scratch{desk.chosen.state_dir};
  auto outcome =
      set_up_upstream(described, policy, desk.chosen,
                      {scratch.path(),
                       scratch.path() / "sandbox",
                       {},
                       given.name ? server_folder{desk.state, *given.name}.login() : ""});
  auto* setup = std::get_if<upstream_setup>(&outcome);
  if (setup == nullptr)
    throw failure{error_class::conflict, "The package changed while it was being read."};
  if (described.package)
    stand_in_for_folders(std::get<launch>(setup->way), described.package->args);
  try {
    const auto own_name = interview(*setup, described);
    described.name = given.name.value_or(server_name_from(own_name));
  } catch (no_lists& silent) {
    if (silent.ending.wants_login())
      silent.message +=
          ". Give it a token with --secret Authorization=file:PATH, or run `bulkhead mcp login "
          "NAME URL` and give it that --name";
    throw;
  }
  if (given.inline_refs) inline_refs_of_tools(described.lists);
  for (const auto& [code, detail] : findings_in_lists(described.lists))
    print_error(fmt::format("Discovery will quarantine this. {}: {}\n", code, shown(detail)));
  print(text_of(described));
  return exit_done;
}

}  // namespace bulkhead::cli
