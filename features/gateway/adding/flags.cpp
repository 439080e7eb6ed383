#include "features/gateway/adding/flags.hpp"

#include <fmt/core.h>
#include <re2/re2.h>
#include <unistd.h>

#include "app/options.hpp"
#include "base/path.hpp"
#include "base/user.hpp"
#include "base/utf8.hpp"
#include "features/gateway/catalog/secret_signs.hpp"
#include "sandbox/network/host_pattern.hpp"

namespace bulkhead::cli {
namespace {

namespace fs = std::filesystem;

std::pair<std::string, std::string> split_assignment(const std::string& written,
                                                     std::string_view flag, const char* form) {
  const auto equals = written.find('=');
  auto name = written.substr(0, equals);
  if (equals == std::string::npos || name.empty() || !is_word(name))
    throw usage_error{fmt::format("{} takes {}", flag, form)};
  return {std::move(name), written.substr(equals + 1)};
}

void add_once(auto& list, const auto& item) {
  if (std::ranges::count(list, item) == 0) list.push_back(item);
}

fs::path root_from(const std::string& written, std::string_view flag) {
  if (const auto real = os::real_path(os::expand_home(written))) return *real;
  throw usage_error{fmt::format("{}: there is no {}", flag, in_quotes(written))};
}

std::size_t forget_name(const std::string& name, server_wish& wish) {
  wish.held_secrets.erase(name);
  return wish.policy.variables.erase(name) + wish.policy.secrets.erase(name) +
         wish.policy.network.credentials.erase(name);
}

void take_away(const std::string& what, server_wish& wish) {
  auto& policy = wish.policy;
  const auto path = fs::weakly_canonical(fs::absolute(os::expand_home(what)));
  auto found = forget_name(what, wish) + std::erase(policy.read_roots, path) +
               std::erase(policy.write_roots, path);
  if (what == "network" && std::exchange(policy.network.reaches_all_public, false)) ++found;
  for (const auto& pattern : os::patterns_in({what})) {
    found += std::erase(policy.network.hosts, pattern.text());
    for (auto& [name, each] : policy.network.credentials)
      found += std::erase(each.hosts, pattern.text());
  }
  std::erase_if(policy.network.credentials,
                [](const auto& each) { return each.second.hosts.empty(); });
  if (auto& tools = policy.permissions["tools"]; tools.contains(what) && tools[what] == "blocked")
    found += tools.erase(what);
  if (found == 0)
    throw usage_error{
        fmt::format("--without: {} has no root, host, variable, secret or blocked tool {}",
                    wish.name, in_quotes(what))};
}

void add_roots(const reach_flags& given, upstream_policy& policy) {
  for (const auto& each : given.read) {
    std::erase(policy.write_roots, root_from(each, "--read"));
    add_once(policy.read_roots, root_from(each, "--read"));
  }
  for (const auto& each : given.write) add_once(policy.write_roots, root_from(each, "--write"));
  std::erase_if(policy.read_roots, [&](const fs::path& each) {
    return os::is_within_any(each.native(), {policy.write_roots.begin(), policy.write_roots.end()});
  });
}

void add_variables(const reach_flags& given, server_wish& wish) {
  for (const auto& each : given.variables) {
    auto [name, value] = split_assignment(each, "--env", "NAME=VALUE");
    if (seems_secret(name, value))
      throw usage_error{
          fmt::format("--env {0} looks like a secret, and would be stored and shown. Put it in a "
                      "file, and use --secret {0}=file:PATH",
                      name)};
    forget_name(name, wish);
    wish.policy.variables[name] = std::move(value);
  }
  for (const auto& [flag, list] :
       {std::pair{"--secret", &given.secrets}, {"--secret-env", &given.held_secrets}}) {
    for (const auto& each : *list) {
      const auto named = secret_from(each, flag);
      forget_name(named.first, wish);
      wish.policy.secrets.insert(named);
      if (list == &given.held_secrets) wish.held_secrets.insert(named.first);
    }
  }
}

/// A credential keeps the hosts that it was given for.
void add_hosts(const reach_flags& given, server_wish& wish) {
  auto& network = wish.policy.network;
  std::vector<std::string> named;
  for (const auto& each : given.hosts) add_once(named, host_from(each, "--host"));
  for (const auto& each : named) add_once(network.hosts, each);
  network.reaches_all_public |= given.network;
  if (network.hosts.empty()) return;
  std::erase_if(wish.policy.secrets, [&](const auto& each) {
    if (wish.held_secrets.contains(each.first)) return false;
    network.credentials[each.first] = {{each.second}, named.empty() ? network.hosts : named};
    return true;
  });
}

/// As in `node server.js`, or just `server.js`.
void take_program(std::vector<std::string>& words, server_wish& wish) {
  const bool has_interpreter = !words.empty() && RE2::FullMatch(words.front(), "node|python3?");
  const auto word = words.begin() + (has_interpreter ? 1 : 0);
  std::error_code missing;
  if (word == words.end() || !fs::is_regular_file(fs::path{wish.source.name} / *word, missing))
    return;
  const auto path = os::normal_path(wish.source.name, *word);
  const bool can_run = has_interpreter || RE2::PartialMatch(path, R"(\.([mc]?js|py)$)") ||
                       ::access(path.c_str(), X_OK) == 0;
  if (!can_run || !os::is_within(path, wish.source.name)) return;
  wish.program = os::below(path, wish.source.name);
  words.erase(words.begin(), word + 1);
}

}  // namespace

std::string host_from(const std::string& written, std::string_view flag) try {
  return os::host_pattern{written}.text();
} catch (const std::invalid_argument& problem) {
  throw usage_error{fmt::format("{} {} {}", flag, in_quotes(written), problem.what())};
}

std::pair<std::string, secret_reference> secret_from(const std::string& written,
                                                     std::string_view flag) {
  const auto [name, reference] =
      split_assignment(written, flag, "NAME=file:PATH or NAME=env:VARIABLE");
  try {
    return {name, secret_reference::parse(reference, [](auto& path) {
              return fs::absolute(os::expand_home(path)).lexically_normal();
            })};
  } catch (const std::runtime_error& error) {
    throw usage_error{fmt::format("{} {}", flag, error.what())};
  }
}

void apply(const reach_flags& given, server_wish& wish) {
  auto& policy = wish.policy;
  const bool is_local =
      given.network ||
      given.read.size() + given.write.size() + given.hosts.size() + given.variables.size() > 0;
  if (is_local && wish.source.from == server_source::origin::url)
    throw usage_error{
        "a server at a URL does not run here, so it takes no --read, --write, --host, --network or "
        "--env"};
  for (const auto& each : given.without) take_away(each, wish);
  add_roots(given, policy);
  add_variables(given, wish);
  add_hosts(given, wish);
  for (const auto& each : given.blocked_tools) policy.permissions["tools"][each] = "blocked";
  if (!given.tenants.empty()) policy.tenants = given.tenants;
  if (given.timeout_s == 0) return;
  const milliseconds whole = std::chrono::seconds{given.timeout_s};
  if (whole > upstream_policy::job_ceiling)
    throw usage_error{"--timeout is at most 86400, which is a day"};
  policy.timeout = std::min(whole, shell_settings{}.default_timeout);
  policy.job_timeout =
      whole > policy.timeout ? std::optional{whole - policy.timeout} : std::nullopt;
}

void set_arguments(std::vector<std::string> words, const fs::path& cwd, server_wish& wish) {
  if (wish.source.from == server_source::origin::url && !words.empty())
    throw usage_error{"a server at a URL takes no arguments"};
  if (wish.source.from == server_source::origin::folder) take_program(words, wish);
  const auto is_root = [&](const std::string& path) {
    const fs::path real = os::real_path(path).value_or("");
    return std::ranges::count(wish.policy.read_roots, real) +
               std::ranges::count(wish.policy.write_roots, real) >
           0;
  };
  std::string flag;
  for (auto& word : words) {
    const bool follows_secret_flag =
        RE2::FullMatch(flag, R"((?i)--?([\w-]*[-_])?(api[-_]?key|token|secret|password|pat))") &&
        !word.starts_with('-') && !is_everyday_value(word);
    if (!is_utf8(word)) throw usage_error{"an argument is not UTF-8"};
    if (seems_secret({}, word) || follows_secret_flag)
      throw usage_error{
          "an argument seems to hold a secret, which would be stored, and shown to every process. "
          "Most servers also take it from a variable: use --secret"};
    flag = word;
    const auto path = os::normal_path(cwd.native(), os::expand_home(word));
    if (word.empty() || (!is_root(path) && !RE2::FullMatch(word, R"((\.\.?|~)(/.*)?)"))) continue;
    const bool is_in_package = wish.source.from == server_source::origin::folder &&
                               !is_root(path) &&
                               fs::is_regular_file(fs::path{wish.source.name} / word);
    if (!is_in_package) word = os::real_path(path).value_or(path);
  }
  wish.args = std::move(words);
}

}  // namespace bulkhead::cli
