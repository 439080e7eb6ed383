#include "features/gateway/catalog/upstream_setup.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <boost/algorithm/string/predicate.hpp>

#include "base/shell_word.hpp"
#include "config/environment.hpp"
#include "config/folders.hpp"
#include "config/quoting.hpp"
#include "features/gateway/catalog/package.hpp"
#include "features/gateway/catalog/secret_signs.hpp"
#include "features/gateway/catalog/working_copy.hpp"
#include "sandbox/scratch.hpp"

namespace bulkhead {
namespace {

variable_map read_secrets(const upstream_policy& policy, secret_values given) {
  auto references = policy.secrets;
  for (const auto& [name, each] : policy.network.credentials)
    references.emplace(name, each.secret.reference);
  variable_map values;
  for (const auto& [name, reference] : references) {
    try {
      values[name] = given == secret_values::real ? read_secret(reference, own_variables())
                                                  : "not-given-until-approved";
      if (policy.network.credentials.contains(name)) require_fit_credential(values[name]);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error{fmt::format("its secret {} {}", name, error.what())};
    }
  }
  return values;
}

remote_server remote_for(const http::url& url, const variable_map& secrets,
                         const std::filesystem::path& login) {
  remote_server remote{url};
  for (const auto& [name, value] : secrets) {
    const bool is_bare_token =
        boost::iequals(name, "Authorization") && value.find(' ') == std::string::npos;
    remote.credentials.emplace_back(name, is_bare_token ? "Bearer " + value : value);
  }
  if (!remote.credentials.get("Authorization")) remote.login.emplace(login, url);
  return remote;
}

launch launch_for(const package_launch& package, const std::string& copy,
                  const upstream_policy& policy, const settings& resolved,
                  const variable_map& secrets, const std::string& folder) {
  auto confined = sandbox_settings_for(policy, resolved);
  if (confined.roots != policy.write_roots || confined.sandbox.read_roots != policy.read_roots)
    throw std::runtime_error{"a root of its policy has been replaced by a link"};
  for (const auto& [name, reference] : policy.secrets)
    confined.shell.secret_env[name] = {reference, secrets.at(name)};
  for (auto& [name, each] : confined.sandbox.network.credentials)
    each.secret.value = secrets.at(name);

  auto cell = confinement_for(confined, folder).value();
  cell.ids.reset();  // Its package is ours.
  (policy.keeps_data ? cell.roots : cell.read_roots).push_back(copy);
  cell.aliases.push_back(
      {package.folder, copy});  // For scripts that know where they were installed.
  auto words = package.args;
  words.insert(words.begin(), {"exec", "./" + package.executable});
  auto limits = resolved.limits.each_command;
  limits.cpu_time.reset();  // It runs for months.
  // Under Landlock the private home has only its real path.
  const auto home = fmt::format("[ ${} = namespaces ] || HOME={}; ", sandbox_variable,
                                shell_word(os::home_of(cell)));
  return {.command = home + quoting::shell_words(words),
          .cwd = copy,
          .env = command_environment{confined, environ}.with(
              {}, "/", false, {policy.variables.begin(), policy.variables.end()}),
          .limits = limits,
          .sandbox = std::move(cell)};
}

}  // namespace

std::variant<upstream_setup, finding> set_up_upstream(
    const manifest& described, const upstream_policy& policy, const settings& resolved,
    const upstream_folders& folders, const std::stop_token& stop, secret_values given) {
  const auto secrets = read_secrets(policy, given);
  std::vector<std::string> known;
  for (const auto& [name, value] : secrets) {
    if (!is_everyday_value(value) || seems_secret(name, value)) known.push_back(value);
  }
  for (const auto& [name, each] : resolved.shell.secret_env) known.push_back(each.value);
  if (described.url)
    return upstream_setup{remote_for(*described.url, secrets, folders.login), redactor{known},
                          described.may_ask_user};

  const auto& package = described.package.value();
  const auto copy = policy.keeps_data ? working_copy(package, folders.data, stop)
                                      : checked_copy(package.folder, package.sha256,
                                                     folders.package_copies, stop);
  if (!copy)
    return finding{"package_hash_mismatch",
                   fmt::format("{} had changed at a start", package.folder.string())};
  const auto sandbox = policy.keeps_data ? (folders.data / "sandbox").native() : folders.sandbox;
  for (const auto* roots : {&policy.read_roots, &policy.write_roots}) {
    for (const auto& each : *roots) {
      if (std::error_code missing; exists(each, missing)) continue;
      throw std::runtime_error{
          fmt::format("its root {0} is gone. The user can put that back, or run `bulkhead mcp "
                      "update {1} --without {0}`",
                      shell_word(each.native()), described.name)};
    }
  }
  return upstream_setup{launch_for(package, *copy, policy, resolved, secrets, sandbox),
                        redactor{known}, described.may_ask_user};
}

}  // namespace bulkhead
