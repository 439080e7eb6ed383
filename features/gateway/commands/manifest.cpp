#include <fmt/core.h>
#include <re2/re2.h>

#include "app/startup.hpp"
#include "app/temporary_folder.hpp"
#include "app/terminal.hpp"
#include "base/utf8.hpp"
#include "features/gateway/catalog/package.hpp"
#include "features/gateway/commands/commands.hpp"
#include "features/gateway/commands/revision_text.hpp"
#include "features/gateway/upstream/client.hpp"

namespace bulkhead::cli {
namespace {

namespace fs = std::filesystem;

constexpr milliseconds patience{30'000};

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
  for (const auto& each : given.secrets) try {
      const auto equals = each.find('=');
      if (equals == std::string::npos)
        throw std::runtime_error{"takes NAME=file:PATH or NAME=env:VARIABLE"};
      policy.secrets.emplace(each.substr(0, equals),
                             secret_reference::parse(each.substr(equals + 1), [](auto& path) {
                               return fs::absolute(os::expand_home(path));
                             }));
    } catch (const std::runtime_error& error) {
      throw usage_error{fmt::format("--secret {}", error.what())};
    }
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

/// Fills in the lists, and returns what the server says of itself.
json interview(const upstream_setup& setup, manifest& described) {
  os::event_loop loop;
  const os::keeper_program keeper{installed_keeper()};
  os::worker_pool threads{64};
  std::string trouble = "it did not answer in " + readable(patience);
  const auto timer = loop.after(patience, [&] { loop.stop(); });
  const auto client =
      upstream_client::start(setup,
                             {{loop, threads, keeper},
                              [&](const std::function<void()>& step) {
                                return os::waker{.wake = [&loop, step] { loop.post(step); }};
                              }},
                             {.on_lists =
                                  [&](json lists) {
                                    described.lists = std::move(lists);
                                    loop.stop();
                                  },
                              .on_failure =
                                  [&](const link_ending& ending) {
                                    trouble = ending.text(setup.secrets);
                                    loop.stop();
                                  }});
  loop.run();
  if (described.lists.is_null())
    throw failure{
        error_class::upstream_failed,
        "The server gave no lists: " + trouble +
            (trouble.ends_with("HTTP 401") ? ". Give it a token: --secret Authorization=file:PATH"
                                           : "")};
  return client->server_info();
}

std::string name_from(const json& said) {
  auto name = said.is_string() ? said.get<std::string>() : "";
  name = name.substr(name.rfind('/') + 1);
  RE2::GlobalReplace(&name, "[^A-Za-z0-9]+", "-");
  name.resize(std::min<std::size_t>(name.size(), 32));
  RE2::GlobalReplace(&name, "^-|-$", "");
  return name.empty() ? "server" : name;
}

/// In the order in which people read it.
std::string text_of(const manifest& described) {
  const auto fields = encode(described);
  nlohmann::ordered_json document;
  for (const char* key :
       {"name", "version", "url", "package", "package_sha256", "executable", "args"}) {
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
  manifest described;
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
      set_up_upstream(described, policy, desk.chosen, {scratch.path(), scratch.path() / "sandbox"});
  auto* setup = std::get_if<upstream_setup>(&outcome);
  if (setup == nullptr)
    throw failure{error_class::conflict, "The package changed while it was being read."};
  if (described.package)
    stand_in_for_folders(std::get<launch>(setup->way), described.package->args);
  const auto about = interview(*setup, described);

  described.name = given.name.value_or(name_from(member(about, "name")));
  const auto& version = member(about, "version");
  described.version = version.is_string() && version != ""
                          ? abbreviated(version.get<std::string>(), 60)
                          : "unknown";
  if (given.inline_refs) inline_refs_of_tools(described.lists);
  for (const auto& [code, detail] : findings_in_lists(described.lists))
    print_error(fmt::format("Discovery will quarantine this. {}: {}\n", code, shown(detail)));
  print(text_of(described));
  return exit_done;
}

}  // namespace bulkhead::cli
