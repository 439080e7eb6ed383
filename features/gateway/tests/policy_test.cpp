// What a policy lets through, and its withdrawal.
#include <set>

#include "features/gateway/catalog/revision.hpp"
#include "features/gateway/tests/support/catalog_admin.hpp"
#include "messages/http.hpp"
#include "support/catch.hpp"
#include "support/host.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("a withdrawal holds from the next call, stops the server, and clients hear of it") {
  const std::string how = GENERATE("disable", "block", "degrade", "revoke", "narrow");
  const scratch place{execution_on};
  const catalog_admin admin{place};
  server mcp{place};
  CHECK(mcp.ask("initialize")["result"]["capabilities"]["tools"]["listChanged"] == true);
  mcp.send(stateless(
      request("ear", "subscriptions/listen", {{"notifications", {{"promptsListChanged", true}}}})));
  CHECK(next_notice(mcp)["params"]["notifications"] == json{{"promptsListChanged", true}});
  const auto heard = [&] {
    std::multiset<std::string> notices;
    while (notices.size() < 4) {
      const auto notice = next_notice(mcp);
      notices.insert(
          notice.value("method", "").substr(14) +
          notice.value("/params/_meta/io.modelcontextprotocol~1subscriptionId"_json_pointer, ""));
    }
    return notices == std::multiset<std::string>{"prompts/list_changed", "prompts/list_changedear",
                                                 "resources/list_changed", "tools/list_changed"};
  };
  const auto id = admin.advance(admin.manifest());
  const auto approval = admin.set_policy(id, everything);
  CHECK(heard());
  CHECK_THAT(names_listed(mcp), has(" up__echo "));
  REQUIRE(eventually([&] { return admin.running().empty(); }));
  const int open = mcp.begin("up__wait");
  REQUIRE(said_by(mcp, "up__echo", {{"say", "hi"}}) == "hi");

  write_file(admin.policy_file, "");
  admin.must(how == "revoke"   ? std::vector<std::string>{"approval", "revoke", approval}
             : how == "narrow" ? std::vector<std::string>{"mcp", "policy", id, admin.policy_file}
                               : std::vector<std::string>{"mcp", "transition", id, "--state", how,
                                                          "--reason", "enough"});

  CHECK(mcp.call("up__echo").error == "denied");
  CHECK(mcp.await(open).error == "denied");
  CHECK(heard());
  CHECK_THAT(names_listed(mcp), !has("up__"));
  CHECK(eventually([&] { return admin.running().empty(); }));
}

TEST_CASE("one policy covers lists and calls, and names neither collide nor change") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.enable(admin.manifest("one"),
               "tools = {'*' = 'enabled', give = 'blocked', large = 'catalog_only'}\n"
               "resources = {'*' = 'enabled', 'fixture://notes/private' = 'blocked'}\n[prompts]");
  server mcp{place};
  const auto alone = names_listed(mcp);
  CHECK_THAT(alone, has(" shell_run ") && has(" one__echo ") && !has("give") && !has("large"));
  CHECK(mcp.call("one__give").error == "denied");
  CHECK(mcp.call("one__large").error == "denied");
  CHECK(relay(mcp, "one__absent")["code"] == -32602);
  CHECK(names_listed(mcp, "resources") == " fixture://notes/open ");
  CHECK_THAT(mcp.ask("resources/read", {{"uri", "fixture://notes/private"}}).dump(), has("denied"));
  CHECK(names_listed(mcp, "prompts") == " ");
  CHECK_THAT(mcp.ask("prompts/get", {{"name", "one__greet"}}).dump(), has("denied"));

  admin.enable(admin.manifest("two"), "tools.echo = 'enabled'");
  CHECK(names_listed(mcp) == alone + "two__echo ");
}

TEST_CASE(
    "a tool that clients would reject is mended or withheld, alone, and the operator is told") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.control(R"({"more": [{"name": "a.b", "inputSchema": {}}, {"name": "a/b", "inputSchema": {}},
      {"name": "either", "inputSchema": {"anyOf": [true]}}, {"name": "wrong", "inputSchema": {"type": 5}},
      {"name": "shell_run", "inputSchema": {}}]})"_json);
  const auto id = admin.enable(admin.manifest(), "prefix = ''\n" + every_tool);
  server mcp{place};
  auto tools = mcp.ask("tools/list")["result"]["tools"];
  CHECK(tools.back() == json{{"name", "a_b"}, {"inputSchema", {{"type", "object"}}}});
  CHECK_THAT(tools.dump(), !has("$schema") && !has("x-mcp-header"));
  CHECK(said_by(mcp, "a_b") == "a.b");
  CHECK(mcp.run("true")["exit_code"] == 0);
  CHECK_THAT(mcp.call("either").text, has("withheld"));
  CHECK(admin.show(id)["warnings"].size() == 4);
}

TEST_CASE("an upstream gets its policy's roots and secrets, and nothing of the tenant's") {
  const scratch place{execution_on +
                      "shell.secret_env.OURS = 'file:ours'\nshell.pass_env = ['EXTRA']"};
  const catalog_admin admin{place};
  write_private(place.base / "ours", "the-tenant's-secret");
  write_file(place.base / "reading/book", "words");
  place.write("mine", "the tenant's");
  admin.enable(admin.manifest(), every_tool + "read_roots = ['reading']\nsecrets.KEY = 'file:key'");
  server mcp{place, {.env = {"EXTRA=1"}}};
  CHECK_THAT(mcp.call("up__echo").text, has("upstream_failed") && has("secret KEY"));

  write_private(place.base / "key", "s3cr3t-\"value\"\r\n");
  REQUIRE(eventually([&] {
    return said_by(mcp, "up__variable", {{"name", "KEY"}}) == "[redacted]";
  }));
  for (const auto* name : {"OURS", "EXTRA"})
    CHECK(said_by(mcp, "up__variable", {{"name", name}}) == "undefined");
  CHECK(said_by(mcp, "up__read", {{"path", place.base / "reading/book"}}) == "words");
  CHECK(said_by(mcp, "up__write", {{"path", place.base / "reading/book"}}) == "EROFS");
  CHECK(said_by(mcp, "up__write", {{"path", admin.shared / "new"}}) == "done");
  for (const auto& path :
       {place.root / "mine", place.config, place.base / "key", place.state / "registry/data.mdb"})
    CHECK(said_by(mcp, "up__read", {{"path", path}}) == "ENOENT");
  const remote_fixture outside{admin, {}};
  CHECK(
      said_by(mcp, "up__dial", {{"port", http::url::parse(outside.url)->authority.port.value()}}) ==
      "ECONNREFUSED");
}

TEST_CASE("input and output are held to the policy, and secrets go before any cut") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  write_private(place.base / "key", std::string(400, 'Q'));
  admin.enable(
      admin.manifest(),
      every_tool +
          "secrets.KEY = 'file:key'\nlimits = {max_input_bytes = 3000, max_output_bytes = 1024}");
  server mcp{place};
  CHECK(mcp.call("up__echo", {{"say", std::string(3000, 'x')}}).error == "invalid_argument");
  const auto refused = relay(mcp, "up__typed", {{"say", std::string(3000, 'x')}});
  CHECK(refused.at("isError") == true);
  CHECK_FALSE(refused.contains("structuredContent"));

  for (const std::size_t before : {300U, 500U, 1100U})
    CHECK_THAT(
        relay(mcp, "up__large",
              {{"before", std::string(before, '.') + std::string(400, 'Q')}, {"bytes", 5000}})
            .dump(),
        !has("Q"));
  const auto cut = relay(mcp, "up__large", {{"bytes", 3'000'000}});
  CHECK(cut.dump().size() <= 1024);
  CHECK_THAT(cut.dump(), has("xxx") && has("max_output_bytes"));
  CHECK_THAT(said_by(mcp, "up__large", {{"bytes", 17'000'000}}), has("too large"));
  CHECK(said_by(mcp, "up__echo",
                {{"say", "ghp_" + std::string(36, 'a') + " at db://me:word@there, task-" +
                             std::string(30, 'b')}}) ==
        "[redacted] at db://me:[redacted]@there, task-" + std::string(30, 'b'));
}

TEST_CASE("no tool reaches the policy") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.enable(admin.manifest());
  server mcp{place};
  CHECK(mcp.call("fs_write", {{"path", place.state / "registry/data.mdb"}, {"text", ""}}).error ==
        "denied");
  CHECK(mcp.run("sh -c 'rm -r " + place.state.string() + "/registry'")["exit_code"] != 0);
  write_file(admin.policy_file, "tools.'*' = 'blocked'");
  CHECK(said_by(mcp, "up__echo", {{"say", "as approved"}}) == "as approved");
}

TEST_CASE("a newer revision replaces an older for good, and one that never ran changes nothing") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  auto manifest = admin.manifest();
  const auto older = admin.enable(manifest);
  const auto newer = admin.advance(manifest);
  server mcp{place};
  CHECK(said_by(mcp, "up__echo", {{"say", "older"}}) == "older");
  admin.set_policy(newer, "tools.seen = 'enabled'");
  CHECK(mcp.call("up__echo").error == "denied");
  CHECK_THAT(admin.show(older)["warnings"].dump(), has(newer));

  admin.must({"mcp", "transition", newer, "--state", "block", "--reason", "bad"});
  manifest["package"] = "absent";
  admin.discover(manifest);

  CHECK_THAT(mcp.call("up__echo").text, has("denied") && has("is blocked"));
  CHECK_THAT(names_listed(mcp), !has("up__"));
}

TEST_CASE("the operator is told when two servers offer one name") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  const std::string policy = "prefix = ''\ntools.echo = 'enabled'";
  const auto first = admin.enable(admin.manifest("one"), policy);
  CHECK_THAT(admin.show(admin.enable(admin.manifest("two"), policy))["warnings"].dump(),
             has(first) && has("echo"));
}

TEST_CASE("a secret that is one of MCP's words leaves the protocol whole") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.enable(admin.manifest(), every_tool + "secrets = {A = 'env:A', B = 'env:B'}");
  server mcp{place, {.env = {"A=code", "B=text"}}};
  CHECK(relay(mcp, "up__refuse", {{"code", 7}})["code"] == 7);
  CHECK(relay(mcp, "up__echo", {{"say", "a text"}})["content"][0] ==
        json{{"type", "text"}, {"text", "a [redacted]"}});
  CHECK(relay(mcp, "up__give",
              {{"result", {{"structuredContent", {{"code", 1}}}}}})["structuredContent"] ==
        json{{"[redacted]", 1}});
}

TEST_CASE("call converts an outside tool's arguments, and reports its errors as failures") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.control(
      R"({"echo": {"inputSchema": {"properties": {"say": {"type": "array", "items": {"type": "number"}}}}}})"_json);
  admin.enable(admin.manifest());
  CHECK(run_program(place, {"call", "up__echo", "say=1.50", "say=2"}).out == "1.5,2\n");
  auto refused = admin.ask({"call", "up__refuse"});
  CHECK(refused["exit"] == 1);
  CHECK(refused["error"]["data"]["why"] == "asked");
}

TEST_CASE(
    "prompts and resources are off until they are enabled, but 0.2.0's policies keep theirs") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  const auto id = admin.enable(admin.manifest(), every_tool);
  server mcp{place};
  CHECK(names_listed(mcp, "prompts") + names_listed(mcp, "resources") == "  ");
  CHECK_THAT(mcp.ask("prompts/get", {{"name", "up__greet"}}).dump(), has("catalog_only"));

  const registry store{state_folder{place.state}};
  auto change = store.write();
  auto record = change.get(revision_records, id).value();
  record["policy"]["permissions"] = {{"tools", {{"*", "enabled"}}}};  // As that release stored it.
  change.put(revision_records, id, record);
  change.announce();
  change.commit();

  CHECK(names_listed(mcp, "prompts") == " up__greet ");
  admin.approve({"mcp", "update", "up", "--host", "a.example"});
  CHECK_THAT(names_listed(mcp, "resources"), has("fixture://notes/open"));
}
