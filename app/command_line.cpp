#include "app/command_line.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "app/local_client.hpp"
#include "app/terminal.hpp"
#include "base/utf8.hpp"
#include "messages/mcp.hpp"

namespace bulkhead::cli {

struct command_line {
  CLI::App app{"Commands, durable jobs and file tools for AI agents, over MCP.", "bulkhead"};
  options blank;
  std::vector<std::shared_ptr<options>> all_options;
  std::map<const CLI::Option*, const char*> hints;
  const options* given = nullptr;  // Of the subcommand that was named, as is the next.
  std::function<int()> run;

  const char* hint() const {
    for (const auto& [after, text] : hints) {
      if (after->count() > 0) return text;
    }
    return "Options go after the last subcommand; --help lists them.";
  }
};

void command::keep(const std::shared_ptr<options>& made) const {
  *made = line_->blank;
  line_->all_options.push_back(made);
}

command command::group(const char* name, const std::string& description) const {
  return {*line_, *app_->add_subcommand(name, description)->require_subcommand(1)};
}

command command::add_runnable(const char* name, const char* description, options& given,
                              std::function<int()> run) const {
  command added{*line_, *app_->add_subcommand(name, description)};
  added.given_ = &given;
  // The innermost wins.
  added.app_->preparse_callback([line = line_, &given, run = std::move(run)](std::size_t) {
    line->given = &given;
    line->run = run;
  });
  return added.option("--config", "FILE", &given.settings.config, "Settings file")
      .option("--state-dir", "DIR", &given.settings.state_dir, "Where jobs and logs are kept");
}

command command::with_last(CLI::Option* added) const {
  auto same = *this;
  same.last_ = added;
  return same;
}

command command::argument(const char* name, value target, const char* help) const {
  return with_last(std::visit([&](auto* to) { return app_->add_option(name, *to, help); }, target));
}

command command::option(const char* name, const char* value_name, value target,
                        const char* help) const {
  auto* added = argument(name, target, help).last_->type_name(value_name)->allow_extra_args(false);
  if (std::holds_alternative<std::size_t*>(target))
    added->check(CLI::Range{std::size_t{1}, std::size_t{1'000'000'000}, ""});
  return with_last(added);
}

command command::flag(const char* name, bool* target, const char* help) const {
  return with_last(app_->add_flag(name, *target, help));
}

command command::with_workspace(const char* sandbox_help) const {
  auto& flags = given_->settings;
  option("--root", "DIR", &flags.roots, "Default: the current folder; repeatable");
  option("--profile", "NAME", &flags.profile, "broad-agent (default) or knowledge");
  app_->add_flag_callback(
      "--sandbox", [&flags] { flags.sandbox = true; }, sandbox_help);
  return with_last(app_->add_flag_callback(
                       "--no-sandbox", [&flags] { flags.sandbox = false; },
                       "Let commands do whatever you can"))
      .excludes("--sandbox");
}

command command::with_json() const {
  return flag("--json", &given_->json, "Print JSON");
}

command command::with_reason(const char* help) const {
  return option("--reason", "TEXT", &given_->reason, help);
}

command command::required() const {
  return with_last(last_->required());
}

command command::needs(const char* other) const {
  return with_last(last_->needs(other));
}

command command::excludes(const char* other) const {
  return with_last(last_->excludes(other));
}

command command::with_commas() const {
  return with_last(last_->delimiter(','));
}

command command::then_expects(const char* hint) const {
  line_->hints.emplace(last_, hint);
  return *this;
}

int run_command_line(part_list parts, int argc, char** argv) {
  command_line line{.blank = {.parts = parts}};
  line.blank.settings.runner_kinds = runners_of(parts);
  for (const auto* each : parts) line.blank.settings.readers.push_back(&each->reads);
  auto& app = line.app;
  app.require_subcommand(1);
  app.set_version_flag("--version", fmt::format("bulkhead {}", mcp::server_version));

  // No further than the one that is wanted: all of them would be a tenth of a server's start.
  const auto is_wanted = [&](CLI::App* each) { return argc > 1 && each->get_name() == argv[1]; };
  for (const auto add_commands : hooks_of(parts, &part::add_commands)) {
    add_commands({line, app});
    if (!app.get_subcommands(is_wanted).empty()) break;
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::RequiredError& error) {
    const auto unknown = app.remaining(true);
    print_error(fmt::format(
        "{}\n\n{}",
        unknown.empty() ? error.what() : in_quotes(unknown.front()) + " is not understood",
        app.help()));
    return exit_bad_usage;
  } catch (const CLI::ExtrasError&) {
    throw usage_error{fmt::format("{} is not understood here. {}",
                                  in_quotes(app.remaining(true).at(0)), line.hint())};
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? exit_done : exit_bad_usage;
  }
  try {
    return line.run();
  } catch (const failure& failed) {
    return print_reply(reply_from(mcp::call_result({.error = failed})), line.given->json);
  }
}

}  // namespace bulkhead::cli
