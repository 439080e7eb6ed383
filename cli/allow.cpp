#include <fmt/format.h>
#include <unistd.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cstdlib>

#include "app/operator_context.hpp"
#include "app/startup.hpp"
#include "app/terminal.hpp"
#include "base/names.hpp"
#include "base/path.hpp"
#include "base/utf8.hpp"
#include "cli/commands.hpp"
#include "config/folders.hpp"
#include "governance/grants.hpp"

namespace bulkhead::cli {
namespace {

namespace fs = std::filesystem;

struct allow_options : options {
  std::vector<std::string> to_read;
  std::vector<std::string> to_write;
  std::optional<std::string> once;
  std::optional<std::string> to_revoke;
  bool lists = false;
  bool is_everywhere = false;
};

std::string real_form(const std::string& written) {
  if (written.empty()) throw usage_error{"a path is empty"};
  return os::normal_path("/",
                         fs::weakly_canonical(fs::absolute(os::expand_home(written))).native());
}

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

void require_grantable(const grant& wanted, const std::string& workspace, const settings& chosen) {
  const auto refuse = [&](std::string_view cause) {
    throw usage_error{fmt::format("{} {}", in_quotes(wanted.path), cause)};
  };
  const auto holds_it = [&](const fs::path& kept) {
    return os::is_within(wanted.path, kept.native());
  };
  if (wanted.path == "/")
    refuse("is the whole machine. For that, start the server with --no-sandbox");
  if (std::ranges::any_of(chosen.private_paths, holds_it)) refuse("belongs to Bulkhead itself");
  if (os::is_within(wanted.path, "/dev"))
    refuse("is among the devices. Add it to `devices` under [sandbox]");
  // Inside a root, a grant lifts the guard from a name that need not exist yet.
  if (!fs::exists(wanted.path) && !(wanted.writes && os::is_within(wanted.path, workspace)))
    refuse("does not exist");
}

std::string text_of(const grant& each) {
  return fmt::format("{} {}", each.writes ? "read and write" : "read", printable(each.path));
}

int allow_paths(const allow_options& given, const operator_context& context) {
  const auto workspace = workspace_of(given, context.chosen);
  std::vector<grant> wanted;
  for (const auto* paths : {&given.to_read, &given.to_write}) {
    for (const auto& path : *paths) {
      wanted.push_back(
          {given.is_everywhere ? "" : workspace, real_form(path), paths == &given.to_write});
      require_grantable(wanted.back(), workspace, context.chosen);
    }
  }
  auto fields = json::array();
  std::string text;
  for (const auto& each : wanted) {
    add_grant(context.store, each, context.who);
    fields.push_back(each.fields());
    text +=
        fmt::format("From its next call, an agent in {} may {}.\n",
                    given.is_everywhere ? "any workspace" : printable(workspace), text_of(each));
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

int list(const allow_options& given, const operator_context& context) {
  const auto workspace = workspace_of(given, context.chosen);
  json fields{
      {"root", os::shown_name(workspace)}, {"grants", json::array()}, {"requests", json::array()}};
  std::vector<table_row> rows{{"ACCESS", "PATH", "FOR"}};
  for (const auto& each : grants_for(context.store, workspace)) {
    fields["grants"].push_back(each.fields());
    rows.push_back({each.writes ? "write" : "read", printable(each.path),
                    each.root.empty() ? "everywhere" : printable(each.root)});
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

int revoke(const allow_options& given, const operator_context& context) {
  const auto& what = *given.to_revoke;
  if (what.starts_with("req_") && what.find('/') == std::string::npos) {
    answer_request(context.store, what, false, context.who);
  } else {
    revoke_grant(context.store,
                 {given.is_everywhere ? "" : workspace_of(given, context.chosen), real_form(what)},
                 context.who);
  }
  print_answer(
      given.json, {{"revoked", os::shown_name(what)}},
      printable(what) + " is revoked from the next call on. A job that runs keeps what it has.\n");
  return exit_done;
}

int allow(const allow_options& given) {
  const bool names_paths = !given.to_read.empty() || !given.to_write.empty();
  if (std::ranges::count(
          std::array{names_paths, given.once.has_value(), given.lists, given.to_revoke.has_value()},
          true) != 1)
    throw usage_error{"give --read or --write, or else one of --once, --list and --revoke"};
  // Only a courtesy: it would work on the private home's state, which no server reads.
  if (std::getenv(sandbox_variable) != nullptr)
    throw failure{
        error_class::denied,
        "Only the user can allow more, in a terminal of their own. This is inside the sandbox."};
  const operator_context context{given};
  if (names_paths) return allow_paths(given, context);
  if (given.once) return allow_once(given, context);
  return given.lists ? list(given, context) : revoke(given, context);
}

}  // namespace

void add_allow(const command& top) {
  auto& given = top.new_options<allow_options>();
  top.add("allow", "Let sandboxed commands reach more, or let one run outside", given, allow)
      .with_json()
      .option("--read", "PATH", &given.to_read, "A folder or file to read; repeatable")
      .option("--write", "PATH", &given.to_write, "A folder or file to read and write; repeatable")
      .option("--once", "ID", &given.once,
              "Show the command of that request_id, and let it run outside once")
      .flag("--list", &given.lists, "Show what is allowed, and the requests that wait")
      .option("--revoke", "WHAT", &given.to_revoke, "A path or a request_id")
      .option("--root", "DIR", &given.settings.roots,
              "The workspace. Default: that of the current folder")
      .flag("--everywhere", &given.is_everywhere, "For every workspace");
}

}  // namespace bulkhead::cli
