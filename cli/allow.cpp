#include <fmt/format.h>
#include <unistd.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cstdlib>

#include "app/granting.hpp"
#include "app/operator_context.hpp"
#include "app/startup.hpp"
#include "app/terminal.hpp"
#include "base/names.hpp"
#include "base/path.hpp"
#include "base/utf8.hpp"
#include "cli/commands.hpp"
#include "config/folders.hpp"
#include "governance/grants.hpp"
#include "governance/host_grants.hpp"
#include "sandbox/network/host_pattern.hpp"

namespace bulkhead::cli {
namespace {

namespace fs = std::filesystem;

struct allow_options : options {
  std::vector<std::string> hosts;
  std::vector<std::string> to_read;
  std::vector<std::string> to_write;
  std::optional<std::string> once;
  std::optional<std::string> to_revoke;
  bool lists = false;
  bool is_everywhere = false;
};

/// The first root, as a server that was started here would have it. Below a folder that has been a
/// root, it is that one.
std::string workspace_of(const allow_options& given, const settings& chosen) {
  const auto named = read_without_secrets(given.settings).roots;
  auto here = real_form(named.empty() ? "." : named.front().native());
  if (!fs::is_directory(here)) throw usage_error{in_quotes(here) + " is not a folder"};
  const auto known = known_roots(chosen.state_dir);
  for (std::string_view folder = here; named.empty() && !folder.empty();
       folder = os::folder_of(folder)) {
    if (std::ranges::count(known, folder) > 0) return std::string{folder};
  }
  return here;
}

std::string text_of(const grant& each) {
  return fmt::format("{} {}", each.writes ? "read and write" : "read", printable(each.path));
}

std::string pattern_from(const std::string& written) try {
  return os::host_pattern{written}.text();
} catch (const std::invalid_argument& problem) {
  const bool is_path = written.starts_with('/') || written.starts_with('~') || fs::exists(written);
  throw usage_error{in_quotes(written) + ' ' +
                    (is_path ? "is a path, which takes --read or --write" : problem.what())};
}

json host_fields(const std::string& root, const std::string& pattern, const char* access) {
  json fields{{"host", pattern}, {"access", access}};
  if (!root.empty()) fields["root"] = os::shown_name(root);
  return fields;
}

int allow_more(const allow_options& given, const operator_context& context) {
  const auto workspace = workspace_of(given, context.chosen);
  const auto owner = given.is_everywhere ? "" : workspace;
  const auto where = given.is_everywhere ? "any workspace" : printable(workspace);
  std::vector<std::string> patterns;
  std::ranges::transform(given.hosts, std::back_inserter(patterns), pattern_from);
  std::vector<grant> wanted;
  for (const auto* paths : {&given.to_read, &given.to_write}) {
    for (const auto& path : *paths) {
      wanted.push_back({owner, real_form(path), paths == &given.to_write});
      require_grantable(wanted.back(), workspace, context.chosen);
    }
  }
  auto fields = json::array();
  std::string text;
  for (const auto& each : wanted) {
    add_grant(context.store, each, context.who);
    fields.push_back(each.fields());
    text += fmt::format("From its next call, an agent in {} may {}.\n", where, text_of(each));
  }
  for (const auto& pattern : patterns) {
    allow_host(context.state, context.store, {owner, pattern, context.who});
    fields.push_back(host_fields(owner, pattern, "connect"));
    text += fmt::format("Commands in {} may now {}.\n", where, deed_of_host(pattern));
  }
  print_answer(given.json, {{"grants", fields}}, text);
  return exit_done;
}

/// Without a terminal, giving the command is the yes.
bool user_agrees() {
  if (::isatty(STDIN_FILENO) == 0) return true;
  print_error("Allow it once? [y/N] ");
  std::array<char, 64> line{};
  const auto count = std::max<ssize_t>(::read(STDIN_FILENO, line.data(), line.size()), 0);
  const auto answer = boost::to_lower_copy(
      boost::trim_copy(std::string{line.data(), static_cast<std::size_t>(count)}));
  return answer == "y" || answer == "yes";
}

int allow_once(const allow_options& given, const operator_context& context) {
  const auto id = boost::to_lower_copy(boost::trim_copy(*given.once));
  auto request = open_request(context.store.read(), id);
  (given.json ? print_error : print)(request["text"].get<std::string>() + '\n');
  const bool is_allowed = user_agrees();
  answer_request(context.store, id, is_allowed, context.who);
  print_answer(given.json, {{"request_id", id}, {"allowed", is_allowed}, {"text", request["text"]}},
               is_allowed ? "Allowed. Have the agent repeat its call, which then runs once.\n"
                          : "Refused.\n");
  return is_allowed ? exit_done : exit_failed;
}

/// A line for each entry by which that host can be reached.
std::string still_allowing(const std::string& pattern, const std::string& workspace,
                           const operator_context& context) {
  std::string lines;
  for (const auto& each : host_entries(workspace, context.state, context.chosen)) {
    const auto other = os::patterns_in({each.pattern});
    const bool covers = other.empty()
                            ? !pattern.starts_with(os::localhost) && pattern != os::ssh_agent_host
                            : other.front().covers_part_of(os::host_pattern{pattern});
    if (!covers || each.access != std::string_view{"connect"}) continue;
    lines += fmt::format(
        "\nIt is still allowed by {}, for {}{}.", other.empty() ? "`network = true`" : each.pattern,
        each.scope(), each.root.empty() && !each.is_setting ? ", which --everywhere revokes" : "");
  }
  return lines;
}

int list(const allow_options& given, const operator_context& context) {
  const auto workspace = workspace_of(given, context.chosen);
  json fields{
      {"root", os::shown_name(workspace)}, {"grants", json::array()}, {"requests", json::array()}};
  std::vector<table_row> rows{{"ACCESS", "TO", "FOR"}};
  for (const auto& each : grants_for(context.store, workspace)) {
    fields["grants"].push_back(each.fields());
    rows.push_back({each.writes ? "write" : "read", printable(each.path),
                    each.root.empty() ? "everywhere" : printable(each.root)});
  }
  for (const auto& each : host_entries(workspace, context.state, context.chosen)) {
    fields["grants"].push_back(host_fields(each.root, each.pattern, each.access));
    if (each.is_setting) fields["grants"].back()["from"] = "settings";
    rows.push_back({each.access, printable(each.pattern), each.scope()});
  }
  auto text = table_or(
      rows, fmt::format("Nothing is allowed beyond the roots in {}.\n", printable(workspace)));
  for (const auto& each : open_requests(context.store.read())) {
    if (!given.is_everywhere && each["root"] != fields["root"]) continue;
    fields["requests"].push_back(
        {{"request_id", each["id"]}, {"allowed", each["allowed"]}, {"text", each["text"]}});
    text +=
        fmt::format("\n{} {}: {}", each["id"].get<std::string>(),
                    each["allowed"] == true ? "is allowed, and has yet to run" : "waits for --once",
                    each["text"].get<std::string>());
  }
  print_answer(given.json, fields, text);
  return exit_done;
}

/// A word such as `docs.rs` could be either, so the grants decide.
bool means_host(const std::string& what, const std::string& owner,
                const operator_context& context) {
  if (os::patterns_in({what}).empty()) return false;
  const auto grants = grants_for(context.store, owner);
  return std::ranges::count(grants, real_form(what), &grant::path) == 0;
}

/// Gives the words for its effect.
std::string revoke_host(const std::string& owner, const std::string& pattern,
                        const std::string& workspace, const operator_context& context) try {
  forget_host(context.state, context.store, {owner, pattern, context.who});
  return "now, also for jobs that run." + still_allowing(pattern, workspace, context);
} catch (failure& refused) {
  refused.message += still_allowing(pattern, workspace, context);
  throw;
}

int revoke(const allow_options& given, const operator_context& context) {
  const auto& what = *given.to_revoke;
  const auto workspace = workspace_of(given, context.chosen);
  const auto owner = given.is_everywhere ? "" : workspace;
  std::string effect = "from the next call on. A job that runs keeps what it has.";
  if (what.starts_with("req_") && what.find('/') == std::string::npos) {
    answer_request(context.store, what, false, context.who);
  } else if (means_host(what, owner, context)) {
    effect = revoke_host(owner, pattern_from(what), workspace, context);
  } else {
    revoke_grant(context.store, {owner, real_form(what)}, context.who);
  }
  print_answer(given.json, {{"revoked", os::shown_name(what)}},
               fmt::format("{} is revoked {}\n", printable(what), effect));
  return exit_done;
}

int allow(const allow_options& given) {
  const bool names_more = !given.hosts.empty() || !given.to_read.empty() || !given.to_write.empty();
  if (std::ranges::count(
          std::array{names_more, given.once.has_value(), given.lists, given.to_revoke.has_value()},
          true) != 1)
    throw usage_error{"give a host, --read or --write, or else one of --once, --list and --revoke"};
  // Only a courtesy: it would work on the private home's state, which no server reads.
  if (std::getenv(sandbox_variable) != nullptr)
    throw failure{
        error_class::denied,
        "Only the user can allow more, in a terminal of their own. This is inside the sandbox."};
  const operator_context context{given};
  if (names_more) return allow_more(given, context);
  if (given.once) return allow_once(given, context);
  return given.lists ? list(given, context) : revoke(given, context);
}

}  // namespace

void add_allow(const command& top) {
  auto& given = top.new_options<allow_options>();
  top.add("allow", "Let sandboxed commands reach more, or let one run outside", given, allow)
      .with_json()
      .argument("HOST", &given.hosts,
                "Where commands may connect: NAME, *.NAME or an address, each with or without "
                ":PORT, or ssh-agent")
      .option("--read", "PATH", &given.to_read, "A folder or file to read; repeatable")
      .option("--write", "PATH", &given.to_write, "A folder or file to read and write; repeatable")
      .option("--once", "ID", &given.once,
              "Show the command of that request_id, and let it run outside once")
      .flag("--list", &given.lists, "Show what is allowed, and the requests that wait")
      .option("--revoke", "WHAT", &given.to_revoke, "A host, a path or a request_id")
      .option("--root", "DIR", &given.settings.roots,
              "The workspace. Default: that of the current folder")
      .flag("--everywhere", &given.is_everywhere, "For every workspace");
}

}  // namespace bulkhead::cli
