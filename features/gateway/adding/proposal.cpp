#include "features/gateway/adding/proposal.hpp"

#include <fmt/format.h>
#include <fnmatch.h>
#include <re2/re2.h>

#include <boost/algorithm/string/predicate.hpp>

#include "base/digest.hpp"
#include "base/draft.hpp"
#include "base/path.hpp"
#include "base/shell_word.hpp"
#include "base/utf8.hpp"
#include "features/gateway/adding/installer.hpp"
#include "features/gateway/catalog/catalog_view.hpp"
#include "features/gateway/catalog/differences.hpp"
#include "features/gateway/catalog/folders.hpp"
#include "features/gateway/catalog/listed_item.hpp"
#include "features/gateway/oauth/authorization.hpp"
#include "features/gateway/upstream/interview.hpp"
#include "sandbox/view.hpp"

namespace bulkhead::cli {
namespace {

namespace fs = std::filesystem;

class proposer {
 public:
  proposer(proposal& made, const catalog_context& context, std::stop_token stop)
      : made_(made), context_(context), stop_(std::move(stop)) {}

  void install_package() {
    if (wish_.installed) {
      definition_.package = wish_.installed->package;
      version_ = wish_.installed->version;
      return;
    }
    if (wish_.source.from == server_source::origin::folder) {
      if (!fs::is_directory(wish_.source.name))
        throw failure{error_class::not_found,
                      fmt::format("Its folder {} is gone. Name another with --source.",
                                  in_quotes(wish_.source.name))};
      upstream_policy reading{.read_roots = {wish_.source.name}};
      resolve_roots(reading, context_.chosen);  // Its copy must not hold what is ours.
    }
    auto installed = install(wish_, context_.chosen, staging_, stop_);
    definition_.package = std::move(installed.package);
    version_ = std::move(installed.version);
    wish_.runtime = std::move(installed.runtime);
    auto& roots = wish_.policy.read_roots;
    if (wish_.runtime.empty() || reaches(wish_.runtime)) return wish_.runtime.clear();
    roots.emplace_back(wish_.runtime);
    resolve_roots(wish_.policy, context_.chosen);
  }

  /// Until it is approved it gets no network and no real secret, and writes in none of the user's
  /// folders.
  void ask_local_server() {
    definition_.package->args = wish_.args;
    auto policy = policy_for_listing();
    if (wish_.is_tried_with_reach) return ask(policy, secret_values::real);
    for (auto& [name, each] : policy.network.credentials)
      policy.secrets.emplace(name, each.secret.reference);
    policy.network = {};
    const auto writable = std::exchange(policy.write_roots, {});
    try {
      auto reading = policy;
      reading.read_roots.insert(reading.read_roots.end(), writable.begin(), writable.end());
      ask(reading, secret_values::made_up);
    } catch (no_lists& silent) {
      if (!writable.empty() && !stop_.stop_requested() && answers_with_stand_ins(policy, writable))
        return;
      silent.message += advice_on_trial(silent.ending);
      throw;
    }
  }

  void ask_remote_server(bool can_log_in) {
    definition_.url = http::url::parse(wish_.source.name);
    const bool has_token = std::ranges::any_of(wish_.policy.secrets, [](const auto& each) {
      return boost::iequals(each.first, "Authorization");
    });
    try {
      ask(policy_for_listing(), secret_values::real);
    } catch (no_lists& silent) {
      if (!silent.ending.wants_login() || has_token) throw;
      silent.message += fmt::format(
          ". Run `bulkhead mcp login {} {}` first, or give it a token with --secret "
          "Authorization=file:PATH.",
          wish_.name, shell_word(wish_.source.name));
      if (!can_log_in) throw;
      made_.new_login_issuer =
          oauth::log_in(*definition_.url, login_ = staging_ / "login", {}, stop_);
      ask(policy_for_listing(), secret_values::real);
    }
    made_.uses_login = !has_token && oauth::login{login_, *definition_.url}.token();
  }

  void conclude() {
    definition_.name = wish_.name;
    if (!version_.empty()) definition_.version = version_;
    if (definition_.package && !wish_.installed)
      definition_.package->folder = own_.installed() / definition_.package->sha256;
    inline_refs_of_tools(definition_.lists);
    definition_ =
        decode_manifest(json::parse(to_line(encode(definition_))));  // As it will be read back.
    if (const auto found = findings_in_lists(definition_.lists); !found.empty())
      throw failure{error_class::denied,
                    fmt::format("It would be quarantined, so it was not added. {}: {}",
                                found[0].code, printable(found[0].detail))};
    made_.warnings = hidden_characters_in(definition_.lists);
    fit_permissions_to_lists();
    warn_of_items();
    warn_of_reach();
  }

 private:
  bool reaches(const std::string& path) const {
    const auto holds_it = [&](const fs::path& root) { return os::is_within(path, root.native()); };
    return std::ranges::any_of(wish_.policy.read_roots, holds_it) ||
           std::ranges::any_of(wish_.policy.write_roots, holds_it);
  }

  /// The secrets that are to be moved are not in their place yet.
  upstream_policy policy_for_listing() const {
    auto policy = wish_.policy;
    for (const auto& [name, value] : wish_.secrets_to_move) {
      auto& reference = policy.secrets.contains(name)
                            ? policy.secrets.at(name)
                            : policy.network.credentials.at(name).secret.reference;
      os::write_whole(reference.name = staging_ / "secrets" / name, value);
    }
    return policy;
  }

  void ask(const upstream_policy& policy, secret_values secrets,
           const std::vector<fs::path>& stood_in_for = {}) {
    const auto place = staging_ / "listing";
    auto outcome =
        set_up_upstream(definition_, policy, context_.chosen,
                        {place / "copies", place / "sandbox", place, login_}, stop_, secrets);
    auto* setup = std::get_if<upstream_setup>(&outcome);
    if (setup == nullptr)
      throw failure{error_class::conflict,
                    fmt::format("Its package has changed. `bulkhead mcp update {}`, with no flag, "
                                "installs it afresh.",
                                wish_.name)};
    for (const auto& each : stood_in_for)
      std::get<launch>(setup->way).sandbox->aliases.push_back({each, sandbox_home});
    interview(*setup, definition_, stop_);
  }

  /// For a server that writes as it starts.
  bool answers_with_stand_ins(const upstream_policy& policy,
                              const std::vector<fs::path>& roots) try {
    ask(policy, secret_values::made_up, roots);
    return true;
  } catch (const no_lists&) {
    return false;
  }

  std::string advice_on_trial(const link_ending& ending) const {
    std::string advice;
    for (const auto& [kind, target, remedy] : ending.refusals)
      advice += fmt::format("\nIts sandbox refused it the {} {}.", kind == "host" ? "host" : "path",
                            printable(target));
    for (const auto& each : paths_out_of_reach())
      advice += fmt::format("\nIt cannot reach {} without --read or --write.", printable(each));
    const auto& policy = wish_.policy;
    if (policy.network != network_settings{} || !policy.secrets.empty() ||
        !policy.write_roots.empty())
      advice +=
          "\nIt was tried offline, with made-up secrets, and unable to write. --try-with-reach "
          "gives it all that you have named, before the review.";
    return advice.empty() ? "\nIf it lacks a variable or an argument, give that with --env, with "
                            "--secret or after --."
                          : advice;
  }

  std::set<std::string> paths_out_of_reach() const {
    std::set<std::string> paths;
    const auto consider = [&](const std::string& word) {
      const auto path = word.substr(word.starts_with("--") ? word.find('=') + 1 : 0);
      if (!path.starts_with('/') || path.starts_with("//")) return;
      const auto real = os::real_path(path).value_or(
          os::real_path(std::string{os::folder_of(path)}).value_or("/"));
      if (real != "/" && real != "/tmp" && !os::is_system_folder(real) && !reaches(real))
        paths.insert(path);
    };
    std::ranges::for_each(wish_.args, consider);
    for (const auto& [name, value] : wish_.policy.variables) consider(value);
    return paths;
  }

  void fit_permissions_to_lists() {
    const auto items = items_of(definition_, {});
    for (const auto& pattern : wish_.tools_to_block) {
      for (const auto& each : items) {
        if (each.kind == &mcp::tool_kind &&
            ::fnmatch(pattern.c_str(), each.own_name.c_str(), 0) == 0)
          wish_.policy.permissions["tools"][each.own_name] = "blocked";
      }
    }
    for (auto& [table, values] : wish_.policy.permissions) {
      std::erase_if(values, [&, &table = table](const auto& each) {
        const auto is_it = [&](const listed_item& item) {
          return item.kind->capability == table && item.own_name == each.first;
        };
        if (each.first == "*" || std::ranges::any_of(items, is_it)) return false;
        made_.warnings.push_back(fmt::format("{} was to be {}, but is not among its {}",
                                             in_quotes(each.first), each.second, table));
        return true;
      });
    }
  }

  void warn_of_items() {
    const auto items = items_of(definition_, wish_.policy);
    for (const auto& each : items) {
      if (each.withheld)
        made_.warnings.push_back(fmt::format("the {} {} is withheld: {}", each.kind->noun,
                                             each.own_name, *each.withheld));
    }
    if (std::ranges::none_of(items, &listed_item::is_open))
      made_.warnings.emplace_back("it has nothing that a client could use");
  }

  void warn_of_reach() {
    for (const auto& each : paths_out_of_reach())
      made_.warnings.push_back(
          fmt::format("it is told of {}, and cannot reach that. `bulkhead mcp update {} --write "
                      "DIR`, or --read, would let it",
                      each, wish_.name));
    if (wish_.source.from == server_source::origin::folder && !wish_.installed &&
        fs::exists(fs::path{wish_.source.name} / ".env"))
      made_.warnings.emplace_back(
          "its copy of the folder has no .env. Give it what it needs from there with --env and "
          "--secret");
    if (definition_.url && RE2::PartialMatch(definition_.url->target, R"([\w=-]{32})"))
      made_.warnings.emplace_back(
          "if that long word in its URL is a secret, know that the URL is stored and shown as it "
          "is");
    const auto check = [&](const std::string& name, const secret_reference& reference) {
      try {
        if (!wish_.secrets_to_move.contains(name)) {
          const auto value = read_secret(reference, own_variables());
          if (wish_.policy.network.credentials.contains(name)) require_fit_credential(value);
        }
      } catch (const std::runtime_error& error) {
        made_.warnings.push_back(
            fmt::format("it cannot start while its secret {} {}", name, error.what()));
      }
    };
    for (const auto& [name, reference] : wish_.policy.secrets) check(name, reference);
    for (const auto& [name, each] : wish_.policy.network.credentials)
      check(name, each.secret.reference);
    if (!made_.replaces && wish_.policy.keeps_data && fs::exists(own_.data()))
      made_.warnings.push_back(
          fmt::format("it gets the data of an earlier server of this name, unless you first run "
                      "`bulkhead mcp remove {} --delete-data`",
                      wish_.name));
  }

  proposal& made_;
  const catalog_context& context_;
  const std::stop_token stop_;
  server_wish& wish_ = made_.wish;
  manifest& definition_ = made_.definition;
  const staging_folder& staging_ = *made_.staging;
  const server_folder own_{context_.state, wish_.name};
  fs::path login_ = own_.login();
  std::string version_;
};

}  // namespace

std::string proposal::hash() const {
  return hash_of({{"definition", hash_of(encode(definition))},
                  {"policy", hash_of(encode(wish.policy))},
                  {"replaces", replaces ? replaces->record.id : ""},
                  {"switches_execution_on", switches_execution_on},
                  {"also_switched_on", also_switched_on}});
}

bool proposal::changes_nothing() const {
  if (!replaces || switches_execution_on || ends_quarantine || new_login_issuer) return false;
  const auto& earlier = replaces->record;
  return earlier.state == catalog_state::enabled && earlier.policy_approval &&
         encode(*earlier.policy) == encode(wish.policy) &&
         earlier.definition_hash == hash_of(encode(definition)) &&
         (!definition.package || findings_in_package(*definition.package).empty());
}

proposal propose(server_wish wish, const catalog_context& context, bool can_log_in,
                 const std::stop_token& stop) try {
  proposal made{.wish = std::move(wish),
                .definition = {.may_ask_user = true},
                .switches_execution_on = !gateway_of(context.chosen).executes()};
  auto& wanted = made.wish;
  made.staging = std::make_unique<staging_folder>(context.state, wanted.name);
  if (const auto view = context.store.read();
      const auto earlier = revision_in_use(view, wanted.name))
    made.replaces = {*earlier, load_definition(view, *earlier)};
  const auto all = load_revisions(context.store.read());
  for (const auto& each : all) {
    made.ends_quarantine |= each.name == wanted.name && each.state == catalog_state::quarantined;
    if (made.switches_execution_on && each.name != wanted.name &&
        !obstacle_to(each, {.external_mcp_execution_enabled = true}))
      made.also_switched_on.insert(each.name);
  }
  if (!wanted.installed) std::erase(wanted.policy.read_roots, wanted.runtime);
  resolve_roots(wanted.policy, context.chosen);

  const bool is_remote = wanted.source.from == server_source::origin::url;
  audited(context.store,
          {context.who,
           "mcp_manifest",
           is_remote ? http::url::parse(wanted.source.name)->origin() : wanted.source.text(),
           "to ask it for its lists",
           {{"name", wanted.name}, {"with_reach", wanted.is_tried_with_reach}}},
          [&](auto&, auto&) { context.catalog.require_enabled(); });
  proposer steps{made, context, stop};
  if (is_remote) {
    steps.ask_remote_server(can_log_in);
  } else {
    steps.install_package();
    steps.ask_local_server();
  }
  steps.conclude();
  return made;
} catch (const std::runtime_error& error) {
  throw failure{error_class::invalid_argument,
                fmt::format("It cannot be set up: {}.", error.what())};
}

}  // namespace bulkhead::cli
