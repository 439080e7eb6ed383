/// `mcp add`, `mcp update` and `mcp remove`.

#include <fmt/core.h>
#include <unistd.h>

#include "app/terminal.hpp"
#include "base/suggestion.hpp"
#include "base/untrusted_tree.hpp"
#include "base/utf8.hpp"
#include "features/gateway/adding/flags.hpp"
#include "features/gateway/adding/review.hpp"
#include "features/gateway/catalog/folders.hpp"
#include "features/gateway/commands/revision_text.hpp"

namespace bulkhead::cli {
namespace {

struct adding_options : options {
  std::string name;
  std::vector<std::string> words;  // Its arguments.
  std::optional<std::string> source;
  std::optional<std::string> program;
  reach_flags reach;
  std::vector<std::string> install_hosts;
  bool skips_scripts = false;
  bool tries_with_reach = false;
  bool shows_details = false;
  std::optional<std::string> approved_hash;
  bool deletes_data = false;
};

void take_flags(const adding_options& given, server_wish& wish) {
  apply(given.reach, wish);
  if (!given.words.empty()) set_arguments(given.words, std::filesystem::current_path(), wish);
  if (given.program) wish.program = *given.program;
  for (const auto& each : given.install_hosts)
    wish.install_hosts.push_back(host_from(each, "--install-host"));
  wish.skips_scripts |= given.skips_scripts;
  wish.is_tried_with_reach = given.tries_with_reach;
}

int print_review(const proposal& made, const adding_options& given, const settings& chosen) {
  auto fields = fields_of_review(made);
  const auto next =
      fmt::format("{}Nothing was changed. To go on, repeat the command with --approve {}",
                  given.approved_hash ? "That hash is not of this review. " : "", made.hash());
  fields["error"] = {{"class", name_of(error_class::denied)}, {"message", next}};
  print_answer(given.json, fields,
               text_of_review(made, chosen, given.shows_details) + '\n' + next + '\n');
  return exit_failed;
}

void require_known_tools(const std::vector<std::string>& blocked, const manifest& described) {
  std::vector<std::string> names;
  for (const auto& each : described.lists["tools"]) names.push_back(each["name"]);
  for (const auto& each : blocked) {
    if (std::ranges::count(names, each) == 0)
      throw failure{error_class::not_found,
                    fmt::format("--block: {} has no tool {}.{}", described.name, in_quotes(each),
                                suggestion_for(each, names))};
  }
}

int review_and_enact(server_wish wish, const adding_options& given,
                     const catalog_context& context) {
  const interruption user;
  const auto approved = given.approved_hash ? hash_from(*given.approved_hash, "--approve") : "";
  const bool can_ask = ::isatty(STDIN_FILENO) != 0 && !given.json && approved.empty();
  if (can_ask && !wish.installed && wish.source.from != server_source::origin::url)
    print_error(fmt::format("Installing {} in a sandbox...\n", shown(wish.source.text())));
  const auto made = propose(std::move(wish), context, can_ask, user.token());
  require_known_tools(given.reach.blocked_tools, made.definition);
  if (made.changes_nothing()) {
    print_answer(given.json, encode(made.replaces->record),
                 fmt::format("{} is up to date, at version {}.\n", given.name,
                             shown(made.definition.version)));
    return exit_done;
  }
  if (!can_ask && approved != made.hash()) return print_review(made, given, context.chosen);
  if (can_ask && !is_accepted(made, context.chosen, given.shows_details, user)) {
    print("Nothing was changed.\n");
    return exit_failed;
  }
  auto fields = encode(
      enact(made, context,
            given.reason.empty() ? "reviewed as " + made.hash().substr(0, 16) : given.reason));
  fields["tools"] = fields_of_review(made)["tools"];
  print_answer(given.json, fields,
               fmt::format("{} is enabled, with {}{}.\n", given.name,
                           counted(fields["tools"].size(), "tool"),
                           fields["tools"].empty() ? "" : " such as " + shown(fields["tools"][0])));
  return exit_done;
}

failure unknown_server(const catalog_context& context, const std::string& name) {
  std::set<std::string> names;
  for (const auto& each : load_revisions(context.store.read())) {
    if (each.name != name) names.insert(each.name);
  }
  return {error_class::not_found,
          fmt::format("No server {} is in use.{} `bulkhead mcp list` has them all, and `bulkhead "
                      "mcp add` adds one.",
                      in_quotes(name), suggestion_for(name, {names.begin(), names.end()}))};
}

/// A revision's id will do for its server.
std::string name_meant(const catalog_context& context, const std::string& written) {
  const auto record = context.store.read().get(revision_records, written);
  return record ? record->at("name").get<std::string>() : written;
}

int mcp_add(const adding_options& given) {
  auto wish = new_wish(given.name, server_source::parse(given.source.value()));
  take_flags(given, wish);
  const catalog_context context{given};
  if (revision_in_use(context.store.read(), given.name))
    throw failure{
        error_class::conflict,
        fmt::format("There is a server {0} already. `bulkhead mcp update {0}` changes it.",
                    given.name)};
  return review_and_enact(std::move(wish), given, context);
}

server_wish wish_for_update(const adding_options& given, const catalog_context& context) {
  const auto name = name_meant(context, given.name);
  const auto earlier = revision_in_use(context.store.read(), name);
  if (!earlier) throw unknown_server(context, name);
  auto wish = wish_behind(context.store.read(), *earlier);
  if (given.source) {
    const auto source = server_source::parse(*given.source);
    if ((source.from == server_source::origin::url) !=
        (wish.source.from == server_source::origin::url))
      throw usage_error{
          "a server cannot change between a URL and a package. Remove it, and add the other"};
    if (source.text() != wish.source.text()) wish.program.clear();
    // They would be sent there before the review.
    if (const auto url = http::url::parse(source.name);
        url && url->origin() != http::url::parse(wish.source.name)->origin())
      wish.policy.secrets.clear();
    wish.source = source;
  }
  const auto program = wish.program;
  take_flags(given, wish);
  // Whoever allows a host has not asked for new code.
  if (!given.source && wish.program == program && earlier->is_live() &&
      (given.reach != reach_flags{} || !given.words.empty()))
    wish.installed = load_definition(context.store.read(), *earlier);
  return wish;
}

int mcp_update(const adding_options& given) {
  const catalog_context context{given};
  return review_and_enact(wish_for_update(given, context), given, context);
}

int mcp_remove(const adding_options& given) {
  const catalog_context context{given};
  const auto name = name_meant(context, given.name);
  if (!is_server_name(name)) throw unknown_server(context, name);
  const server_folder own{context.state, name};
  const bool had_files = exists(own.top);
  const auto ids = withdraw(name, context, given.reason.empty() ? "removed" : given.reason);
  if (ids.empty() && !had_files) throw unknown_server(context, name);
  if (given.deletes_data) os::remove_tree(own.top);
  json fields{{"name", name}, {"withdrawn", ids}};
  auto text = name + " is removed.\n";
  if (exists(own.top)) {
    fields["kept"] = own.top;
    text += fmt::format(
        "Its data and secrets are still in {}. `bulkhead mcp remove {} --delete-data` deletes "
        "them.\n",
        own.top.string(), name);
  }
  print_answer(given.json, fields, text);
  return exit_done;
}

command with_server_flags(const command& added, adding_options& given) {
  auto& reach = given.reach;
  return added.argument("args", &given.words, "After --: the server's own arguments")
      .then_expects("The server's own arguments go after --.")
      .with_json()
      .option("--read", "DIR", &reach.read, "Let it read this; repeatable, as are the next seven")
      .option("--write", "DIR", &reach.write, "Let it write there")
      .option("--host", "HOST", &reach.hosts, "Let it connect there")
      .option("--env", "NAME=VALUE", &reach.variables, "A variable that is no secret")
      .option("--secret", "NAME=REF", &reach.secrets,
              "file:PATH or env:VARIABLE; with --host it is never held")
      .option("--secret-env", "NAME=REF", &reach.held_secrets, "A secret that it must hold itself")
      .option("--block", "TOOL", &reach.blocked_tools, "Keep this tool from clients")
      .option("--tenant", "PATTERN", &reach.tenants,
              "Give it to these tenants, and not to your workspaces")
      .flag("--network", &reach.network, "Let it connect to every public address")
      .option("--timeout", "SECONDS", &reach.timeout_s,
              "How long a call may take; after 20 s it is a job")
      .option("--bin", "NAME", &given.program, "Which of the package's programs to run")
      .option("--install-host", "HOST", &given.install_hosts,
              "Let its installation connect there too")
      .flag("--no-scripts", &given.skips_scripts, "Run no npm package's install scripts")
      .flag("--try-with-reach", &given.tries_with_reach,
            "Give it all this even for its first run, before the review")
      .flag("--details", &given.shows_details, "Show all that a model will read")
      .option("--approve", "HASH", &given.approved_hash, "Say yes to the review that had this hash")
      .with_reason();
}

}  // namespace

void add_server_commands(const command& mcp) {
  auto& given = mcp.new_options<adding_options>();
  const auto named = [&](const char* name, const char* description, auto run) {
    return mcp.add(name, description, given, run)
        .argument("name", &given.name, "Its tools are NAME__TOOL")
        .required();
  };
  with_server_flags(named("add", "Install a server, review it and enable it", mcp_add)
                        .argument("source", &given.source,
                                  "npm:PACKAGE[@VERSION], pypi:PACKAGE, a folder or a URL")
                        .required(),
                    given);
  with_server_flags(
      named("update", "Review a server's newest version, or a change of its reach", mcp_update)
          .option("--source", "SOURCE", &given.source, "Another version, or another source"),
      given)
      .option("--without", "WHAT", &given.reach.without,
              "Take away a root, host, variable, secret, block or `network`");
  named("remove", "Stop a server, and delete its package", mcp_remove)
      .with_json()
      .flag("--delete-data", &given.deletes_data, "Also delete its data and its imported secrets")
      .with_reason();
}

}  // namespace bulkhead::cli
