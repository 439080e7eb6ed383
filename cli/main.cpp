#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "cli/commands.hpp"
#include "cli/local_client.hpp"
#include "cli/terminal.hpp"
#include "messages/mcp.hpp"
#include "messages/utf8.hpp"
#include "os/user.hpp"

namespace bulkhead::cli {
namespace {

using command = int (*)(const options&);

void prepare_process() {
  // A closed standard stream's number would go to the next file opened, and our output with it.
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
  os::hide_from_same_user();
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_IGN);  // Our only children are keepers, which report for themselves.
}

class command_line {
 public:
  command_line() {
    app_.require_subcommand(1);
    app_.set_version_flag("--version", fmt::format("bulkhead {}", mcp::server_version));

    auto* serve_app = with_workspace(add(app_, "serve", "Serve MCP on stdin and stdout", serve));
    serve_app->add_option("--health-listen", given_.listen, "Answer /healthz and /readyz there")
        ->type_name("ADDRESS");
    with_chaos(serve_app);
    add_hosting();

    auto* call_app = with_json(with_workspace(add(app_, "call", "Make one tool call", call)));
    call_app->add_option("tool", given_.tool, "Leave it out to list the tools");
    call_app->add_option("arguments", given_.assignments, "Each name=value; repeat one for a list");

    auto* jobs = app_.add_subcommand("jobs", "See and cancel the jobs of every workspace");
    jobs->require_subcommand(1);
    with_json(add(*jobs, "list", "List live and recent jobs", jobs_list))
        ->add_flag("--all", given_.all, "List every job that is kept");
    with_job(add(*jobs, "status", "Show a job", jobs_status));
    auto* output = with_job(add(*jobs, "output", "Print a job's output", jobs_output));
    output->add_flag("-f,--follow", given_.follow, "Go on until the job ends");
    output->add_flag("--raw", given_.raw, "Print the stored bytes exactly")->excludes("--json");
    with_job(add(*jobs, "cancel", "End a job and all its processes", jobs_cancel));

    add_operations();
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::RequiredError& error) {
      const auto unknown = app_.remaining(true);
      print_error(fmt::format(
          "{}\n\n{}",
          unknown.empty() ? error.what() : in_quotes(unknown.front()) + " is not understood",
          app_.help()));
      return exit_bad_usage;
    } catch (const CLI::ExtrasError&) {
      throw usage_error{
          in_quotes(app_.remaining(true).at(0)) +
          " is not understood here. Options go after the last subcommand; --help lists them."};
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? exit_done : exit_bad_usage;
    }
    try {
      return chosen_(given_);
    } catch (const failure& failed) {
      return print_reply(reply_from(mcp::call_result({.error = failed})), given_.json);
    }
  }

 private:
  void add_hosting() {
    auto* host_app = add(app_, "host", "Serve MCP to many tenants over HTTP", host);
    host_app->add_option("--listen", given_.listen, "Replaces host.listen")->type_name("ADDRESS");
    with_chaos(host_app);
    host_app->add_option("--chaos-tenant", given_.chaos.tenant, "Only this tenant's actors")
        ->type_name("NAME")
        ->needs("--chaos-rate");

    auto* token = app_.add_subcommand("token", "Make, list and revoke the host's tokens");
    token->require_subcommand(1);
    auto* create = with_json(add(*token, "create", "Print a new token, once", token_create));
    create->add_option("tenant", given_.token, "Whose it is");
    create->add_flag("--admin", given_.admin, "For /metrics and /console, in place of a tenant");
    create->add_option("--ttl", given_.ttl, "Such as 12h, 90d (default) or never")
        ->type_name("SPAN");
    create->add_option("--name", given_.name, "A label for the list")->type_name("TEXT");
    with_json(add(*token, "list", "List the tokens", token_list));
    with_json(add(*token, "revoke", "End a token from the next request on", token_revoke))
        ->add_option("id", given_.token, "Its id, from the list")
        ->required();
  }

  void add_operations() {
    const auto add_operation = [&](const char* name, const char* description, command action) {
      return with_json(with_workspace(add(app_, name, description, action)));
    };
    add_operation("smoke", "Start a server and check it from outside", smoke)
        ->add_option("--server", given_.server, "Start this in place of bulkhead: a wrapper, say")
        ->type_name("FILE");
    add_operation("doctor", "Check the set-up, and find the layer in which calls failed", doctor)
        ->add_option("--since", given_.since, "Such as 30m, 2h, 7d or 2026-01-31T09:15")
        ->type_name("WHEN");
    auto* install_app =
        add_operation("install", "Bring the service in line with the settings", install);
    install_app->add_flag("--check", given_.check, "Change nothing; exit 1 if anything differs");
    install_app->add_option("--prefix", given_.prefix, "Write under this folder, and start nothing")
        ->type_name("DIR");
    add_operation("client-config", "Print the entry for an MCP client's settings", client_config)
        ->add_option("name", given_.client,
                     "claude-code, claude-desktop, codex, cursor, vscode or gemini")
        ->required();
  }

  CLI::App* add(CLI::App& parent, const char* name, const char* description, command action) {
    auto* added = parent.add_subcommand(name, description);
    added->callback([this, action] { chosen_ = action; });
    added->add_option("--config", given_.settings.config, "Settings file")->type_name("FILE");
    added->add_option("--state-dir", given_.settings.state_dir, "Where jobs and logs are kept")
        ->type_name("DIR");
    return added;
  }

  CLI::App* with_workspace(CLI::App* subcommand) {
    subcommand
        ->add_option("--root", given_.settings.roots, "Default: the current folder; repeatable")
        ->type_name("DIR")
        ->allow_extra_args(false);
    subcommand
        ->add_option("--profile", given_.settings.profile, "broad-agent (default) or knowledge")
        ->type_name("NAME");
    subcommand->add_flag_callback(
        "--sandbox", [this] { given_.settings.sandbox = true; },
        "Confine every command to the roots, with bubblewrap");
    return subcommand;
  }

  void with_chaos(CLI::App* subcommand) {
    const auto add_flag = [&](const char* name, const char* value, auto& text, const char* help) {
      return subcommand->add_option(name, text, help)->type_name(value);
    };
    auto& chaos = given_.chaos;
    auto* rate = add_flag("--chaos-rate", "N", chaos.rate,
                          "Rehearse failure: kill a random actor N times a second");
    add_flag("--chaos-seed", "S", chaos.seed, "Seed for the choice of victims")->needs(rate);
    add_flag("--chaos-kills", "N", chaos.kills, "Stop after so many, and go on serving")
        ->needs(rate);
    add_flag("--chaos-actors", "KINDS", chaos.actors,
             "Only these, with commas: store, tenant, budget, session, call, job")
        ->needs(rate);
  }

  CLI::App* with_json(CLI::App* subcommand) {
    subcommand->add_flag("--json", given_.json, "Print JSON");
    return subcommand;
  }

  CLI::App* with_job(CLI::App* subcommand) {
    subcommand->add_option("id", given_.job_id, "The job's id")->required();
    return with_json(subcommand);
  }

  CLI::App app_{"Commands, durable jobs and file tools for AI agents, over MCP.", "bulkhead"};
  options given_;
  command chosen_ = nullptr;
};

int report(const std::exception& error, int status) {
  print_error(fmt::format("bulkhead: {}\n", error.what()));
  return status;
}

}  // namespace
}  // namespace bulkhead::cli

int main(int argc, char** argv) {
  using namespace bulkhead::cli;
  try {
    prepare_process();
    return command_line{}.run(argc, argv);
  } catch (const bulkhead::settings_error& error) {
    return report(error, exit_bad_usage);
  } catch (const usage_error& error) {
    return report(error, exit_bad_usage);
  } catch (const output_closed&) {
    return exit_failed;
  } catch (const std::exception& error) {
    return report(error, exit_failed);
  }
}
