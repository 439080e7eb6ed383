#include "features/gateway/catalog/upstream_setup.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <boost/algorithm/string/predicate.hpp>

#include "config/environment.hpp"
#include "config/folders.hpp"
#include "config/quoting.hpp"
#include "features/gateway/catalog/package.hpp"

namespace bulkhead {
namespace {

variable_map read_secrets(const upstream_policy& policy) {
  variable_map values;
  for (const auto& [name, reference] : policy.secrets) {
    try {
      values[name] = read_secret(reference, own_variables());
    } catch (const std::runtime_error& error) {
      throw std::runtime_error{fmt::format("its secret {} {}", name, error.what())};
    }
  }
  return values;
}

remote_server remote_for(const http::url& url, const variable_map& secrets) {
  remote_server remote{url};
  for (const auto& [name, value] : secrets) {
    const bool is_bare_token =
        boost::iequals(name, "Authorization") && value.find(' ') == std::string::npos;
    remote.credentials.emplace_back(name, is_bare_token ? "Bearer " + value : value);
  }
  return remote;
}

launch launch_for(const package_launch& package, const std::string& copy,
                  const upstream_policy& policy, const settings& resolved,
                  const variable_map& secrets, const std::string& folder) {
  auto confined = sandbox_settings_for(policy, resolved);
  if (confined.roots != policy.write_roots || confined.sandbox.read_roots != policy.read_roots)
    throw std::runtime_error{"a root of its policy has been replaced by a link"};
  for (const auto& [name, value] : secrets)
    confined.shell.secret_env[name] = {policy.secrets.at(name), value};

  auto cell = confinement_for(confined, folder).value();
  cell.read_roots.push_back(copy);
  cell.aliases.push_back(
      {package.folder, copy});  // For scripts that know where they were installed.
  auto words = package.args;
  words.insert(words.begin(), {"exec", "./" + package.executable});
  auto limits = resolved.limits.each_command;
  limits.cpu_time.reset();  // It runs for months.
  return {.command = quoting::shell_words(words),
          .cwd = copy,
          .env = command_environment{confined, environ}.with({}),
          .limits = limits,
          .sandbox = std::move(cell)};
}

}  // namespace

std::variant<upstream_setup, finding> set_up_upstream(const manifest& described,
                                                      const upstream_policy& policy,
                                                      const settings& resolved,
                                                      const upstream_folders& folders,
                                                      const std::stop_token& stop) {
  const auto secrets = read_secrets(policy);
  std::vector<std::string> known;
  for (const auto& [name, value] : secrets) known.push_back(value);
  for (const auto& [name, each] : resolved.shell.secret_env) known.push_back(each.value);
  if (described.url) return upstream_setup{remote_for(*described.url, secrets), redactor{known}};

  const auto& package = described.package.value();
  const auto copy = checked_copy(package.folder, package.sha256, folders.package_copies, stop);
  if (!copy)
    return finding{"package_hash_mismatch",
                   fmt::format("{} had changed at a start", package.folder.string())};
  return upstream_setup{launch_for(package, *copy, policy, resolved, secrets, folders.sandbox),
                        redactor{known}};
}

}  // namespace bulkhead
