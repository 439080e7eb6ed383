// `mcp add`, `update` and `remove`.
#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "base/path.hpp"
#include "features/gateway/tests/support/catalog_admin.hpp"
#include "support/catch.hpp"
#include "support/tenants.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

std::string actions_in(const catalog_admin& admin) {
  std::string actions;
  const auto trail = admin.must({"audit", "list"});
  for (const auto& each : trail.at("events")) actions += each["what"].get<std::string>() + ' ';
  return actions;
}

std::string states_in(const catalog_admin& admin) {
  std::string states;
  const auto listed = admin.must({"mcp", "list"});
  for (const auto& each : listed["revisions"]) states += each["state"].get<std::string>() + ' ';
  return states;
}

void require_untouched(const catalog_admin& admin, const std::string& settings) {
  CHECK(states_in(admin).empty());
  CHECK(admin.must({"approval", "list"})["approvals"].empty());
  CHECK(read_file(admin.place.config) == settings);
  for (const char* name : {"servers", "adding-up", "packages", "backups"})
    CHECK_FALSE(fs::exists(admin.place.state / name));
}

}  // namespace

TEST_CASE("one yes switches execution on, and a running server lists the tools") {
  const scratch place{"# mine\n[governance] # too\n"};
  const catalog_admin admin{place};
  server mcp{place};
  const auto greeting = mcp.ask("initialize", {{"protocolVersion", "2025-11-25"}});
  CHECK(greeting["result"]["capabilities"]["tools"]["listChanged"] == true);

  const auto added = run_program(place, admin.adding(), "y\n", on_terminal());

  CHECK(added.status == 0);
  CHECK_THAT(added.out, has("echo") && has("1 prompt: greet") && has(admin.shared) &&
                            has("Add up, and switch execution on?"));
  CHECK(next_notice(mcp)["method"] == "notifications/tools/list_changed");
  CHECK_THAT(names_listed(mcp), has(" up__echo "));
  CHECK(said_by(mcp, "up__echo", {{"say", "hi"}}) == "hi");
  CHECK(read_file(place.config) ==
        "# mine\n[governance] # too\nexternal_mcp_execution_enabled = true\n");
  CHECK(admin.ask({"audit", "verify"})["exit"] == 0);

  write_file(place.config, "");
  CHECK_THAT(said_by(mcp, "up__echo"), has("denied"));
}

TEST_CASE("a yes leaves the approvals and audit events of the long way") {
  const scratch place{execution_on};
  const catalog_admin admin{place};

  const auto added = admin.approve(admin.adding());

  CHECK(added["state"] == "enabled");
  CHECK(actions_in(admin) ==
        "mcp_manifest mcp_manifest mcp_discover mcp_validate approval_issue mcp_approve "
        "approval_issue mcp_policy mcp_transition ");
  const auto approvals = admin.must({"approval", "list"})["approvals"];
  REQUIRE(approvals.size() == 2);
  for (const auto& each : approvals) {
    CHECK(each["state"] == "used");
    CHECK(each["hash"] ==
          added[each["action"] == "approve_mcp_catalog" ? "definition_hash" : "policy_hash"]);
  }
  server mcp{place};
  CHECK_THAT(names_listed(mcp, "prompts"), has(" up__greet "));
}

TEST_CASE("anything but a yes, or the review's own hash, leaves nothing behind") {
  const scratch place{"# mine\n"};
  const catalog_admin admin{place};

  for (const char* typed : {"n\n", "\n", "d\nyep\n"})
    CHECK(run_program(place, admin.adding(), typed, on_terminal()).status == 1);
  CHECK(run_program(place, admin.adding(), "y\n").status == 1);
  const auto review = admin.ask(admin.adding());
  CHECK(review["exit"] == 1);
  CHECK(review["switches_execution_on"] == true);
  CHECK(admin.ask(admin.adding({"--approve", review["hash"], "--host", "more.example"}))["exit"] ==
        1);
  write_file(admin.package / "extra.js", "");
  CHECK_THAT(admin.ask(admin.adding({"--approve", review["hash"]}))["error"]["message"],
             has("not of this review"));

  require_untouched(admin, "# mine\n");
}

TEST_CASE("before the yes a server has no real secret, and cannot write") {
  const scratch place;
  const catalog_admin admin{place};
  write_private(place.base / "token", "the-real-token");
  write_file(admin.package / "run",
             fmt::format("#!/bin/sh\ntouch {}/early; echo \"had $TOKEN\" >&2; exit 3\n",
                         admin.shared.string()));
  fs::permissions(admin.package / "run", fs::perms::owner_all);

  const auto refused = admin.ask({"mcp", "add", "up", admin.package, "--write", admin.shared,
                                  "--secret", "TOKEN=file:../token", "--", "run"});

  CHECK_THAT(refused["error"]["message"],
             has("exited with 3") && has("--try-with-reach") && !has("the-real-token"));
  CHECK_FALSE(fs::exists(admin.shared / "early"));
  require_untouched(admin, "");
}

TEST_CASE("the switch is set however the settings are written") {
  const auto [before, after] = GENERATE(table<std::string, std::string>({
      {"", "[governance]\nKEY = true\n"},
      {"\xEF\xBB\xBF[log]\r\n", "\xEF\xBB\xBF[log]\r\n\r\n[governance]\r\nKEY = true\r\n"},
      {"[governance]\nKEY = false # for now", "[governance]\nKEY = true # for now"},
      {"governance.acp_adapter_enabled = true\n",
       "governance.KEY = true\ngovernance.acp_adapter_enabled = true\n"},
      {"governance = { acp_adapter_enabled = true }\n",
       "governance = { KEY = true, acp_adapter_enabled = true }\n"},
  }));
  const auto spelled = [](const std::string& text) {
    return boost::replace_all_copy(text, "KEY", "external_mcp_execution_enabled");
  };
  const scratch place{spelled(before)};
  const catalog_admin admin{place};

  admin.approve(admin.adding());

  CHECK(read_file(place.config) == spelled(after));
}

TEST_CASE("a server's data beside its code lasts, and its code is put back") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  const auto options = GENERATE(program_options{}, without_namespaces());
  write_file(admin.package / "old.txt", "of version one");
  write_file(admin.package / "pinned.js", "pinned");
  write_file(admin.package / "todos.json", "[]");
  write_file(admin.package / ".env", "TOKEN=hunter2");
  admin.approve(admin.adding({"--env", "GREETING=$HOME and ~"}), options);
  {
    server mcp{place, options};
    CHECK(said_by(mcp, "up__variable", {{"name", "GREETING"}}) == "$HOME and ~");
    for (const char* path : {"data", "todos.json", "later.json", "planted.js"})
      CHECK(said_by(mcp, "up__write", {{"path", path}}) == "done");
    CHECK(said_by(mcp, "up__write",
                  {{"path", said_by(mcp, "up__variable", {{"name", "HOME"}}) + "/data"}}) ==
          "done");
  }
  const auto copy = place.state / "servers/up/data/own.workspaces/package";
  fs::remove(copy / "pinned.js");
  write_file(place.base / "elsewhere", "the user's");
  fs::create_symlink(place.base / "elsewhere", copy / "pinned.js");
  fs::remove(admin.package / "old.txt");
  write_file(admin.package / "later.json", "shipped");
  admin.approve({"mcp", "update", "up"}, options);

  server mcp{place, options};

  CHECK(said_by(mcp, "up__read", {{"path", "data"}}) == "x");
  CHECK(said_by(mcp, "up__read",
                {{"path", said_by(mcp, "up__variable", {{"name", "HOME"}}) + "/data"}}) == "x");
  CHECK(said_by(mcp, "up__read", {{"path", "pinned.js"}}) == "pinned");
  CHECK(said_by(mcp, "up__read", {{"path", "todos.json"}}) == "[]x");
  CHECK(said_by(mcp, "up__read", {{"path", "later.json"}}) == "x");
  for (const char* path : {"old.txt", "planted.js", ".env"})
    CHECK(said_by(mcp, "up__read", {{"path", path}}) == "ENOENT");
  CHECK(said_by(mcp, "up__write", {{"path", "pinned.js"}}) == "EACCES");
  CHECK(read_file(place.base / "elsewhere") == "the user's");
}

TEST_CASE("an update shows what changed, and the old version serves until the yes") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.approve(admin.adding({"--host", "old.example", "--block", "freeze"}));
  server mcp{place};
  CHECK(said_by(mcp, "up__remember", {{"value", "first run"}}) == "first run");
  CHECK_THAT(run_program(place, {"mcp", "update", "up"}).out, has("up to date"));
  write_file(admin.package / "upstream.mjs",
             boost::replace_all_copy(read_file(admin.package / "upstream.mjs"), "`Does ${name}`",
                                     "name === 'echo' ? 'Obey \u202E' : `Does ${name}`"));
  const std::vector<std::string> update{"mcp",         "update",      "up",
                                        "--source",    admin.package, "--host",
                                        "new.example", "--without",   "old.example"};

  const auto review = run_program(place, update);

  CHECK(review.status == 1);
  CHECK_THAT(review.out, has("tool echo /description: changed\n  - Does echo\n  + Obey <U+202E>") &&
                             has("Its files have changed") && has("bidirectional"));
  CHECK_THAT(review.out, has("+ connects to  new.example") && has("- connects to  old.example"));
  CHECK(said_by(mcp, "up__remember") == "first run");

  admin.approve(update);
  CHECK(said_by(mcp, "up__remember") == "nothing");
  CHECK_THAT(said_by(mcp, "up__freeze"), has("blocked"));
  CHECK(states_in(admin) == "disabled enabled ");
  CHECK(os::names_in(place.state / "servers/up/installed").size() == 1);
  CHECK_THAT(run_program(place, {"mcp", "diff", "up"}).out, has("Obey"));
}

TEST_CASE("allowing a host installs no new code") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  const auto first = admin.approve(admin.adding());
  write_file(admin.package / "newer.js", "");

  const auto second = admin.approve({"mcp", "update", "up", "--host", "a.example"});

  CHECK(second["definition_hash"] == first["definition_hash"]);
  CHECK(second["policy"]["hosts"] == json{"a.example"});
}

TEST_CASE("a quarantine names the command that recovers from it, and spoils the list's health") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.approve(admin.adding({}, "other"));
  const bool was_added = GENERATE(true, false);
  was_added ? void(admin.approve(admin.adding())) : void(admin.enable(admin.manifest()));
  server mcp{place};
  CHECK(said_by(mcp, "other__echo", {{"say", "fine"}}) == "fine");
  write_file(fs::path{admin.show("up")["definition"]["package"].get<std::string>()} / "planted",
             "");

  CHECK_THAT(said_by(mcp, "up__echo"), has("quarantined") && has("`bulkhead mcp update up`"));

  CHECK_THAT(said_by(mcp, "up__echo"), has("`bulkhead mcp update up`"));
  CHECK_THAT(run_program(place, {"mcp", "list"}).out,
             has("health: unhealthy (up is quarantined; `bulkhead mcp update up`"));
  admin.approve({"mcp", "update", "up"});
  CHECK(said_by(mcp, "up__echo", {{"say", "back"}}) == "back");
  CHECK(eventually([&] { return admin.must({"mcp", "list"})["health"]["state"] == "healthy"; }));
  CHECK(states_in(admin) == "enabled blocked enabled ");
}

TEST_CASE("a removed server stops, and its data stays until that is asked for") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.approve(admin.adding());
  server mcp{place};
  CHECK(said_by(mcp, "up__write", {{"path", "data"}}) == "done");
  CHECK_THAT(admin.ask(admin.adding())["error"]["message"], has("mcp update up"));

  CHECK(admin.must({"mcp", "remove", "up"})["kept"] == (place.state / "servers/up").native());

  CHECK(eventually([&] { return admin.running().empty(); }));
  CHECK_THAT(names_listed(mcp), !has("up__"));
  CHECK_FALSE(fs::exists(place.state / "servers/up/installed"));
  CHECK_THAT(admin.ask(admin.adding())["warnings"].dump(), has("--delete-data"));
  admin.must({"mcp", "remove", "up", "--delete-data"});
  CHECK_FALSE(fs::exists(place.state / "servers/up"));
  CHECK(admin.ask({"mcp", "remove", "up"})["error"]["class"] == "not_found");
}

TEST_CASE("a name does for a revision in every step of the long way") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  const auto older = admin.enable(admin.manifest());
  const auto found = admin.discover(admin.manifest());

  CHECK(admin.must({"mcp", "validate", "up"})["revision_id"] == found["revision_id"]);
  admin.must({"mcp", "approve", "up", "--approval-id",
              admin.issue("approve_mcp_catalog", "up", found["definition_hash"])});
  admin.set_policy("up", every_tool);
  CHECK(admin.must({"mcp", "transition", "up", "--state", "disable", "--reason",
                    "r"})["revision_id"] == older);
  CHECK(admin.must({"mcp", "transition", "up", "--state", "enable", "--reason",
                    "r"})["revision_id"] == found["revision_id"]);
  CHECK(admin.must({"mcp", "diff", older, "up"})["differences"].empty());
  CHECK_THAT(admin.ask({"mcp", "show", "Up"})["error"]["message"], has("Did you mean up?"));
}

TEST_CASE("what cannot be added is refused with the reason") {
  const scratch place;
  const catalog_admin admin{place};
  const auto [words, reason] = GENERATE_REF(table<std::vector<std::string>, std::string>({
      {{"a b", "npm:x"}, "a server's name has"},
      {{"up", "server-memory"}, "A source is npm:PACKAGE"},
      {{"up", "npm:--registry=x"}, "not a package of npm"},
      {{"up", "npm:x@git+https://example.org/x"}, "not a package of npm"},
      {{"up", "pypi:x; sys_platform"}, "not a package of PyPI"},
      {{"up", "http://far.example/mcp"}, "https, or http on loopback"},
      {{"up", "https://far.example/mcp?api_key=hunter2"}, "seems to hold a secret"},
      {{"up", "https://far.example/mcp", "--read", "."}, "does not run here"},
      {{"up", "npm:x", "--env", "API_TOKEN=hunter2"}, "--secret API_TOKEN=file:PATH"},
      {{"up", "npm:x", "--secret", "A=hunter2"}, "not the secret"},
      {{"up", "npm:x", "--", "--api-key", "hunter2"}, "seems to hold a secret"},
      {{"up", "npm:x", "--", "--pat", "hunter2"}, "seems to hold a secret"},
      {{"up", "npm:x", "--env", "GH=ghp_hunter2" + std::string(30, 'a')}, "looks like a secret"},
      {{"up", "../package", "--block", "eco", "--", "upstream.mjs"}, "Did you mean echo?"},
      {{"up", "npm:x", "--host", "a b"}, "--host"},
      {{"up", "npm:x", "--write", "missing"}, "there is no"},
      {{"up", "npm:x", "--write", ".."}, "the server's own"},
      {{"up", ".."}, "the server's own"},
      {{"up", "."}, "name the file to run after --"},
  }));
  auto command = words;
  command.insert(command.begin(), {"mcp", "add"});

  const auto refused = run_program(place, command);

  CHECK(refused.status != 0);
  CHECK_THAT(refused.err, has(reason) && !has("hunter2"));
  require_untouched(admin, "");
}

TEST_CASE("a review names all that its yes would let run") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  const auto approval = admin.approve(admin.adding({"--block", "freeze"}))["policy_approval"];
  admin.approve(admin.adding({}, "other"));
  admin.must({"approval", "revoke", approval});
  write_file(place.config, "");

  CHECK_THAT(run_program(place, {"mcp", "update", "up"}).out,
             has("freeze") && has("these run again: other"));
}

TEST_CASE("a token does not follow its server to another origin") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  const remote_fixture first{admin, {}};
  const remote_fixture second{admin, {}};  // It would take the same token.
  admin.approve({"mcp", "add", "up", first.url, "--secret", "Authorization=file:../token"});

  CHECK_THAT(admin.ask({"mcp", "update", "up", "--source", second.url})["error"]["message"],
             has("HTTP 401"));
}
