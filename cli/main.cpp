#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>

#include "app/local_client.hpp"
#include "app/terminal.hpp"
#include "base/user.hpp"
#include "base/utf8.hpp"
#include "cli/commands.hpp"
#include "cli/standby.hpp"
#include "messages/mcp.hpp"
#include "storage/standby.hpp"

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
  explicit command_line(std::string_view first_word) {
    app_.require_subcommand(1);
    app_.set_version_flag("--version", fmt::format("bulkhead {}", mcp::server_version));

    auto* serve_app = with_workspace(add(app_, "serve", "Serve MCP on stdin and stdout", serve));
    serve_app->add_option("--health-listen", given_.listen, "Answer /healthz and /readyz there")
        ->type_name("ADDRESS");
    with_chaos(serve_app);
    if (first_word == "serve") return;  // The rest would be a tenth of a server's start.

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

    add_catalog();
    add_approvals_and_audit();
    add_acp();
    add_a2a();
    add_hub();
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
      throw usage_error{fmt::format(
          "{} is not understood here. {}", in_quotes(app_.remaining(true).at(0)),
          given_.tool.empty() ? "Options go after the last subcommand; --help lists them."
                              : "A tool's arguments are written name=value.")};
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

  void add_catalog() {
    auto& flags = given_.governed;
    auto* mcp = app_.add_subcommand("mcp", "Catalog, approve and enable outside MCP servers");
    mcp->require_subcommand(1);
    const auto on_revision = [&](const char* name, const char* description, command action) {
      auto* added = with_json(add(*mcp, name, description, action));
      added->add_option("revision", flags.id, "Its id, from the list")->required();
      return added;
    };
    const auto with_approval = [&](CLI::App* subcommand) {
      subcommand
          ->add_option("--approval-id", flags.approval_id, "Without it, prints how to get one")
          ->type_name("ID");
      return subcommand;
    };

    auto* manifest = with_json(
        add(*mcp, "manifest", "Ask a server for its lists, and print its manifest", mcp_manifest));
    manifest->add_option("dir", flags.file, "The package's folder");
    manifest->add_option("command", flags.command,
                         "After --: a file of the package, and its arguments");
    manifest->add_flag("--run", flags.run, "Run it, in the sandbox and offline");
    manifest->add_option("--url", flags.url, "Ask a server on Streamable HTTP instead")
        ->type_name("URL");
    manifest->add_option("--name", given_.name, "Its tools will be NAME__TOOL")->type_name("NAME");
    manifest->add_flag("--inline-refs", flags.inline_refs, "Expand the schemas' local $refs");
    manifest
        ->add_option("--secret", flags.secrets, "NAME=file:PATH or NAME=env:VARIABLE; repeatable")
        ->type_name("SECRET")
        ->allow_extra_args(false);
    manifest
        ->add_option("--read-root", flags.read_roots,
                     "Let it read this, a toolchain say; repeatable")
        ->type_name("DIR")
        ->allow_extra_args(false);

    auto* discover = with_json(
        add(*mcp, "discover", "Record a manifest as a new revision; runs nothing", mcp_discover));
    discover->add_option("manifest", flags.file, "The JSON file")->required();
    with_reason(discover);
    with_json(add(*mcp, "list", "List the revisions", mcp_list));
    on_revision("show", "Show all of a revision", mcp_show);
    on_revision("diff", "Compare a revision with another, or with what its server listed", mcp_diff)
        ->add_option("new", flags.other_id, "The other revision");
    auto* validate =
        on_revision("validate", "Hash the package again, and check the schemas", mcp_validate);
    validate->add_flag("--withhold-invalid", flags.withhold_invalid,
                       "Go on without the tools that are not valid");
    with_reason(validate);
    with_reason(
        with_approval(on_revision("approve", "Approve a revision's definition", mcp_approve)));
    auto* transition = on_revision("transition", "Move a revision forward", mcp_transition);
    transition->add_option("--state", flags.state, "enable, degrade, disable or block")
        ->type_name("STATE")
        ->required();
    with_reason(transition)->required();
    auto* policy = with_approval(
        on_revision("policy", "Say what a revision may do, and for whom", mcp_policy));
    policy->add_option("file", flags.file, "The TOML file")->required();
    with_reason(policy);
  }

  void add_approvals_and_audit() {
    auto& flags = given_.governed;
    auto* approval = app_.add_subcommand("approval", "Issue, list and revoke approvals");
    approval->require_subcommand(1);
    auto* issue =
        with_json(add(*approval, "issue", "Print the id of a new approval", approval_issue));
    issue->add_option("--action", flags.action, "As the refusal that asks for it says")
        ->type_name("ACTION")
        ->required();
    issue->add_option("--target", flags.id, "A revision, a workspace or an origin")
        ->type_name("ID")
        ->required();
    issue->add_option("--hash", flags.hash, "Of the definition, policy, payload or URL")
        ->type_name("HASH")
        ->required();
    issue->add_option("--ttl", given_.ttl, "How long it may wait to be used; 24h by default")
        ->type_name("SPAN");
    with_reason(issue)->required();
    with_json(add(*approval, "list", "List the approvals", approval_list));
    auto* revoke = with_json(
        add(*approval, "revoke", "End an approval, and a policy that it let in", approval_revoke));
    revoke->add_option("id", flags.id, "Its id, from the list")->required();
    with_reason(revoke);

    auto* audit = app_.add_subcommand("audit", "Read and check the audit chain");
    audit->require_subcommand(1);
    const CLI::Range some{std::size_t{1}, std::size_t{1'000'000'000}, ""};
    auto* list = with_json(add(*audit, "list", "List the newest events", audit_list));
    list->add_option("--limit", flags.count, "100 by default")->type_name("N")->check(some);
    list->add_flag("--all", given_.all, "List every event")->excludes("--limit");
    with_json(
        add(*audit, "verify", "Find an edit or a gap, and print the head's hash", audit_verify))
        ->add_option("--expect-head", flags.expect_head, "An earlier head, to find a cut tail too")
        ->type_name("HASH");
    auto* trim = with_json(add(*audit, "trim", "Delete the oldest events", audit_trim));
    trim->add_option("--keep", flags.count, "How many of the newest stay")
        ->type_name("N")
        ->check(some)
        ->required();
    with_reason(trim)->required();
  }

  void add_acp() {
    auto* acp =
        with_workspace(add(app_, "acp", "Stand between an editor and an ACP agent", acp_relay));
    acp->get_option("--sandbox")->description("Confine the agent and its commands to the roots");
    acp->add_option("agent", given_.governed.command, "After --: the agent and its arguments");
    auto& flags = given_.boundary;
    auto* policy = with_json(with_workspace(
        add(*acp, "policy", "Show or set what agents may do in a workspace", acp_set_policy)));
    auto* allow = policy
                      ->add_option("--allow", flags.allowed,
                                   "tool_call, file_change, permission_request; or all, or none")
                      ->type_name("KINDS")
                      ->delimiter(',')
                      ->allow_extra_args(false);
    policy
        ->add_option("--command", flags.commands,
                     "Only commands like this, as in 'git *'; repeatable")
        ->type_name("PATTERN")
        ->allow_extra_args(false)
        ->needs(allow);
    auto* approve = policy->add_flag("--approve", flags.approve,
                                     "Issue its approvals too, so that no event needs its own");
    policy->add_option("--ttl", given_.ttl, "How long they last; 30d by default")
        ->type_name("SPAN")
        ->needs(approve);
    with_reason(policy);
  }

  void add_a2a() {
    auto* a2a =
        app_.add_subcommand("a2a", "Take tasks from other agents into an inbox, and answer them");
    a2a->require_subcommand(1);
    add(*a2a, "serve", "Serve A2A on loopback", a2a_serve)
        ->add_option("--listen", given_.listen, "127.0.0.1:8767 by default")
        ->type_name("ADDRESS");
    with_json(add(*a2a, "inbox", "List the tasks", a2a_inbox));
    const auto on_task = [&](const char* name, const char* description, command action) {
      auto* added = with_json(add(*a2a, name, description, action));
      added->add_option("id", given_.governed.id, "The task's id, from the inbox")->required();
      return added;
    };
    on_task("show", "Show a task", a2a_show);
    with_reason(on_task("reject", "Reject a task", a2a_reject))
        ->description("Why, for the caller and the audit chain")
        ->required();
    auto* reply = on_task("reply", "Complete a task", a2a_reply);
    reply->add_option("--text", given_.boundary.text, "The answer")->type_name("TEXT");
    reply->add_option("--file", given_.boundary.files, "A file to send too; repeatable")
        ->type_name("FILE")
        ->allow_extra_args(false);

    auto* protocols = app_.add_subcommand("protocols", "See which of ACP and A2A are on");
    protocols->require_subcommand(1);
    with_json(add(*protocols, "status", "Print the state of each, and why", protocols_status));
  }

  void add_hub() {
    auto* tool = app_.add_subcommand("tool", "The Tool Hub: typed tools for video");
    tool->require_subcommand(1);
    add(*tool, "serve-mcp", "Serve its tools on stdin and stdout", tool_serve_mcp)
        ->add_option("--root", given_.settings.roots,
                     "Where the media is; default: the current folder")
        ->type_name("DIR")
        ->allow_extra_args(false);
    with_json(
        add(*tool, "pin", "Record the programs that it may run, as PATH finds them", tool_pin));
  }

  CLI::Option* with_reason(CLI::App* subcommand) {
    return subcommand->add_option("--reason", given_.governed.reason, "Why, for the audit chain")
        ->type_name("TEXT");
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
                     "claude-code, claude-desktop, codex, cursor, gemini, opencode or vscode")
        ->required();
  }

  CLI::App* add(CLI::App& parent, const char* name, const char* description, command action) {
    auto* added = parent.add_subcommand(name, description);
    added->preparse_callback(
        [this, action](std::size_t) { chosen_ = action; });  // The innermost wins.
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
             "Only these, with commas: store, tenant, budget, session, call, job, upstream")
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
    if (argc == 2 && argv[1] == bulkhead::standby_argument) return stand_by();
    std::string help_flag = "--help";
    if (argc > 1 && std::string_view{argv[1]} == "help")
      *std::rotate(argv + 1, argv + 2, argv + argc) = help_flag.data();
    return command_line{argc > 1 ? argv[1] : ""}.run(argc, argv);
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
