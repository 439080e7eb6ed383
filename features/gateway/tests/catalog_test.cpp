// States, findings and manifests. Nothing here is executed.
#include "features/gateway/catalog/manifest.hpp"
#include "features/gateway/tests/support/catalog_admin.hpp"
#include "support/catch.hpp"
#include "support/checks.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

json tool_with(const json& schema, const std::string& name = "look") {
  return {{"name", name}, {"inputSchema", schema}};
}

const json plain = json::array({tool_with({{"type", "object"}})});

json nested(int depth) {
  return depth == 1 ? json::object() : json{{"not", nested(depth - 1)}};
}

}  // namespace

TEST_CASE("each operation moves a revision forward, or is refused and changes nothing") {
  const scratch place;
  const catalog_admin admin{place};
  const std::map<std::string, std::map<std::string, std::string>> moves{
      {"discovered", {{"validate", "validated"}, {"policy", "discovered"}}},
      {"validated", {{"approve", "approved"}, {"policy", "validated"}}},
      {"approved", {{"enable", "enabled"}, {"policy", "approved"}}},
      {"enabled", {{"degrade", "degraded"}, {"disable", "disabled"}, {"policy", "enabled"}}},
      {"degraded", {{"disable", "disabled"}, {"policy", "degraded"}}},
      {"disabled", {}},
      {"quarantined", {}},
      {"blocked", {}}};
  write_file(admin.policy_file, "tools.look = 'blocked'");
  for (const auto& [from, allowed] : moves) {
    for (const std::string operation :
         {"validate", "approve", "enable", "degrade", "disable", "block", "policy"}) {
      INFO(operation << " of " << from);
      const auto id = from == "quarantined"
                          ? admin.advance(admin.manifest_with({plain[0], plain[0]}), "discovered")
                          : admin.advance(admin.manifest_with(plain), from);
      if (from == "degraded" || from == "disabled" || from == "blocked")
        admin.must({"mcp", "transition", id, "--state", from, "--reason", "to test"});
      auto before = admin.show(id);
      REQUIRE(before["state"] == from);

      std::vector<std::string> words{"mcp",     "transition", id,       "--state",
                                     operation, "--reason",   "because"};
      if (operation == "validate") words = {"mcp", "validate", id};
      if (operation == "policy") words = {"mcp", "policy", id, admin.policy_file};
      if (operation == "approve")
        words = {"mcp", "approve", id, "--approval-id",
                 admin.issue("approve_mcp_catalog", id, before["definition_hash"])};
      auto result = admin.ask(words);

      auto after = admin.show(id);
      if (operation == "block" || allowed.contains(operation)) {
        CHECK(result["exit"] == 0);
        CHECK(after["state"] == (operation == "block" ? "blocked" : allowed.at(operation)));
        CHECK(after["history"].back()["reason"] != "");
      } else {
        CHECK(result["error"]["class"] == "conflict");
        CHECK(after == before);
      }
    }
  }
}

TEST_CASE("each finding quarantines at discovery") {
  const scratch place;
  const catalog_admin admin{place};
  fs::create_symlink("../../../../../../bin/true", admin.package / "out");
  fs::create_symlink(admin.package / "upstream.mjs", admin.package / "absolute");
  write_file(admin.package / "a b", "");
  const auto in_input = [](const json& schema) {
    return json{{"tools", {tool_with({{"properties", {{"a", schema}}}})}}};
  };
  std::vector<std::pair<std::string, json>> cases{
      {"package_hash_mismatch", {{"package_sha256", std::string(64, '0')}}},
      {"package_hash_mismatch", {{"package", "absent"}}},
      {"manifest_mismatch", {{"tools", {plain[0], plain[0]}}}},
      {"manifest_mismatch", {{"prompts", {{{"name", "p"}}, {{"name", "p"}}}}}},
      {"malicious_schema", {{"tools", {tool_with(nested(25))}}}},
      {"malicious_schema", in_input({{"enum", std::vector<int>(2000)}})},
      {"malicious_schema",
       {{"tools", {{{"name", "t"}, {"outputSchema", {{"anyOf", {{{"$ref", "#"}}}}}}}}}}},
      {"unsafe_initial_policy", {{"resources", {{{"uri", "a:b"}, {"policy", "enabled"}}}}}}};
  for (const auto* path :
       {"/bin/true", "../package/upstream.mjs", "a b", "a;b", "out", "absolute", "absent", "."})
    cases.emplace_back("unsafe_executable", json{{"executable", path}});
  for (const auto* keyword : {"$ref", "$dynamicRef", "contentEncoding", "contentMediaType"})
    cases.emplace_back("malicious_schema", in_input({{keyword, "x"}}));
  for (const auto& [finding, change] : cases) {
    INFO(change.dump().substr(0, 200));
    auto manifest = admin.manifest_with(plain);
    manifest.update(change);
    auto found = admin.discover(manifest);
    CHECK(found["state"] == "quarantined");
    CHECK(found["findings"][0] == finding);
  }
}

TEST_CASE("what only looks like a finding passes") {
  const scratch place;
  const catalog_admin admin{place};
  auto tool = tool_with(json::parse(R"({"type": "object", "default": {"$ref": "x"}, "properties": {
      "$ref": {"type": "string", "format": "uri", "pattern": "^a"}, "contentEncoding": {"enum": [{"$ref": 1}]}}})"));
  tool["policy"] = "catalog_only";
  const auto id =
      admin.advance(admin.manifest_with({tool, tool_with(nested(24), "deep")}), "discovered");
  CHECK(admin.must({"mcp", "validate", id})["state"] == "validated");
}

TEST_CASE("the package hash covers each path, mode, byte and link, and validate takes it again") {
  const auto change = GENERATE("echo >> file", "mv file other", "chmod +x file",
                               "ln -sfn other link", "touch new", "mkfifo pipe");
  const scratch place;
  const catalog_admin admin{place};
  shell(place, "cd ../package; touch file; ln -s file link");
  const auto id = admin.advance(admin.manifest_with(plain), "discovered");
  shell(place, std::string{"cd ../package; "} + change);
  auto result = admin.ask({"mcp", "validate", id});
  CHECK(result["exit"] == 1);
  CHECK(result["findings"] == json{"package_hash_mismatch"});
}

TEST_CASE("validate holds each schema to its own dialect") {
  const scratch place;
  const catalog_admin admin{place};
  const std::string draft7 = R"("$schema": "http://json-schema.org/draft-07/schema#", )";
  for (const auto& [schema, fault] : std::vector<std::pair<std::string, std::string>>{
           {draft7 + R"("items": [true])", ""},
           {R"("items": [true])", "/items"},
           {R"("properties": {"a": {"type": "text"}})", "/properties/a/type"},
           {R"("required": "a")", "/required"},
           {R"("minLength": -1)", "/minLength"},
           {R"("$schema": "https://example.com/mine")", "$schema"}}) {
    INFO(schema);
    const auto id = admin.advance(
        admin.manifest_with(json::array({tool_with(json::parse('{' + schema + '}'))})),
        "discovered");
    const auto result = admin.ask({"mcp", "validate", id});
    CHECK(result["exit"] == (fault.empty() ? 0 : 1));
    CHECK_THAT(result.value("/error/message"_json_pointer, ""), has(fault));
  }
}

TEST_CASE("a manifest is the same however it was saved, and a revision never changes") {
  const scratch place;
  const catalog_admin admin{place};
  auto manifest = admin.manifest_with(json::array({tool_with({{"maximum", 10}})}));
  const auto first = admin.discover(manifest);
  manifest["package"] = "package/";
  manifest["tools"][0]["inputSchema"]["maximum"] = 10.0;
  write_file(place.base / "saved.json", "\xEF\xBB\xBF" + manifest.dump(2) + "\r\n\r\n");
  const auto second = admin.must({"mcp", "discover", "../saved.json"});
  CHECK(second["definition_hash"] == first["definition_hash"]);
  CHECK(second["revision_id"] != first["revision_id"]);

  manifest["tools"][0]["description"] = "Reads\xE2\x80\xAE and \x1b[2Jmore";
  const auto third = admin.discover(manifest);
  CHECK(third["definition_hash"] != first["definition_hash"]);
  CHECK(admin.show(first["revision_id"])["definition_hash"] == first["definition_hash"]);
  CHECK_THAT(run_program(place, {"mcp", "show", third["revision_id"]}).out,
             has("invisible or bidirectional characters: U+001B U+202E") && has("Reads<U+202E>") &&
                 !has("\x1b"));
  CHECK_THAT(run_program(place, {"mcp", "diff", first["revision_id"], third["revision_id"]}).out,
             has("tool look /description: added"));
  CHECK(admin.must({"mcp", "diff", first["revision_id"], second["revision_id"]})["differences"]
            .empty());
}

TEST_CASE("a bad manifest is refused with its cause, and records no revision") {
  const scratch place;
  const catalog_admin admin{place};
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "not JSON"},
           {std::string(200, '['), "nests"},
           {std::string(max_manifest_bytes + 1, ' '), "over the limit"},
           {R"({"Name": "a"})", "Name"},
           {R"({"name": "a__b", "version": "1"})", "\"name\""},
           {R"({"name": "a", "version": "1", "url": "http://example.com"})", "https"},
           {R"({"name": "a", "version": "1", "url": "https://example.com", "tools": [1]})",
            "\"tools\""}}) {
    place.write("bad.json", text);
    CHECK_THAT(admin.ask({"mcp", "discover", "bad.json"})["error"].value("message", ""),
               has(cause));
  }
  CHECK(admin.must({"mcp", "list"})["revisions"].empty());
}

TEST_CASE("local $refs are expanded, unless they recurse") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  auto schema = json::parse(R"({"type": "object", "$defs": {"name": {"type": "string"}},
                                "properties": {"a": {"$ref": "#/$defs/name", "description": "A"}}})");
  const auto asked = [&] {
    admin.control({{"echo", {{"inputSchema", schema}}}});
    return admin.must({"mcp", "manifest", admin.package, "--inline-refs", "--read-root",
                       admin.shared, "--run", "--", "upstream.mjs", "--control",
                       admin.shared / "control.json"});
  };
  const auto manifest = asked();
  CHECK(manifest["tools"][0]["inputSchema"]["properties"]["a"] ==
        json{{"type", "string"}, {"description", "A"}});
  admin.enable(manifest);
  CHECK(run_program(place, {"call", "fixture__echo", "say=hi"}).out == "hi\n");

  schema["$defs"]["name"] = {{"items", {{"$ref", "#/$defs/name"}}}};
  CHECK(admin.discover(asked())["findings"] == json{"malicious_schema"});
}

TEST_CASE("with execution off nothing starts, whatever was approved") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  const auto id = admin.enable(admin.manifest());
  write_file(place.config, "");
  server mcp{place};

  CHECK_THAT(names_listed(mcp), !has("up__"));
  CHECK_THAT(mcp.call("up__echo").text, has("denied") && has("external_mcp_execution_enabled"));
  CHECK(mcp.ask("prompts/list")["error"]["code"] == -32601);
  CHECK_FALSE(fs::exists(place.state / "packages"));
  auto listed = admin.must({"mcp", "list"});
  CHECK(listed["mode"] == "catalog_only");
  CHECK(listed["health"] ==
        json{{"state", "disabled"}, {"code", "external_mcp_execution_disabled"}});
  for (const auto* policy : {"tools.echo = 'enabled'", "network = true", "hosts = ['a.example']",
                             "read_roots = ['shared']", "secrets.A = 'env:B'"}) {
    write_file(admin.policy_file, policy);
    CHECK_THAT(admin.ask({"mcp", "policy", id, admin.policy_file}).dump(),
               has("external_mcp_execution_enabled"));
  }
}

TEST_CASE("a catalog that is off answers queries, and refuses the rest by name") {
  const scratch place;
  const catalog_admin admin{place};
  const auto id = admin.advance(admin.manifest_with(plain), "discovered");
  write_file(place.config, execution_on + "governance.mcp_governance_enabled = false");
  CHECK(admin.must({"mcp", "list"})["health"]["code"] == "mcp_governance_disabled");
  CHECK(admin.show(id)["state"] == "discovered");
  for (const auto& refusal :
       {admin.discover(admin.manifest_with(plain)), admin.ask({"mcp", "validate", id}),
        admin.ask({"mcp", "manifest", admin.package, "--run", "--", "upstream.mjs"})})
    CHECK_THAT(refusal.dump(), has("mcp_governance_enabled"));
}

TEST_CASE("a bad policy is refused with its cause") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  const auto id = admin.advance(admin.manifest_with(plain));
  for (const auto& [policy, cause] : std::vector<std::pair<std::string, std::string>>{
           {"netwrok = true", "netwrok"},
           {"tools.lok = 'enabled'", "lok"},
           {"tools.look = 'yes'", "catalog_only"},
           {"secrets.KEY = 'the secret itself'", "file:PATH"},
           {"limits.timeout_ms = 30001", "1 to 30000"},
           {"limits.max_output_bytes = 5_000_000", "4194304"},
           {"write_roots = ['.']", "server's own"},
           {"read_roots = ['shared']\nsecrets.KEY = 'file:shared/key'", "server's own"}}) {
    write_file(admin.policy_file, policy);
    CHECK_THAT(admin.ask({"mcp", "policy", id, admin.policy_file})["error"].value("message", ""),
               has(cause) && !has("secret itself"));
  }
  const auto hash_of_policy = [&](const std::string& text) {
    write_file(admin.policy_file, text);
    return admin.ask({"mcp", "policy", id, admin.policy_file}).at("policy_hash");
  };
  CHECK(hash_of_policy("\xEF\xBB\xBF\r\n[tools]\r\nlook = 'Enabled'\r\n") ==
        hash_of_policy("tools.look = 'enabled'"));
}

TEST_CASE("doctor warns that an unsandboxed agent can approve for itself") {
  const scratch place;
  catalog_admin{place}.discover(
      {{"name", "a"}, {"version", "1"}, {"url", "https://example.com/mcp"}});
  CHECK_THAT(check_report(place, {"doctor"}).with_status("pass"), has("catalog governance audit"));
  CHECK_THAT(shell(place, BULKHEAD_PROGRAM " doctor --no-sandbox --state-dir ../state"),
             has("approval issue"));
}
