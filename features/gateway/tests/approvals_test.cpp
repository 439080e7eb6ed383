// Approvals, and the audit chain.
#include "governance/approvals.hpp"

#include <fmt/core.h>

#include "base/digest.hpp"
#include "features/gateway/tests/support/catalog_admin.hpp"
#include "storage/registry.hpp"
#include "support/catch.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

const json remote{{"name", "far"},
                  {"version", "1"},
                  {"url", "https://example.com/mcp"},
                  {"tools", {{{"name", "look"}, {"inputSchema", json::object()}}}}};

void tamper(const scratch& place, const std::function<void(registry::transaction&)>& change) {
  const registry store{state_folder{place.state}};
  auto open = store.write();
  change(open);
  open.commit();
}

std::string key_of(int sequence) {
  return fmt::format("{:020}", sequence);
}

}  // namespace

TEST_CASE("an approval counts only if all of it matches, and a refusal does not use it up") {
  const scratch place;
  const catalog_admin admin{place};
  const auto id = admin.advance(remote, "validated");
  const auto twin = admin.advance(remote, "validated");
  const std::string hash = admin.show(id)["definition_hash"];
  const auto fitting = [&] { return admin.issue("approve_mcp_catalog", id, hash); };
  const auto revoked = fitting();
  admin.must({"approval", "revoke", revoked});
  const auto other_scope = fitting();
  tamper(place, [&](registry::transaction& open) {
    auto record = open.get(approval_records, other_scope).value();
    record["scope"] = "mcp_execution";
    open.put(approval_records, other_scope, record);
  });
  const std::string expired =
      admin.must({"approval", "issue", "--action", "approve_mcp_catalog", "--target", id, "--hash",
                  hash, "--reason", "r", "--ttl", "0.001s"})["id"];
  REQUIRE(eventually([&] {
    return admin.must({"approval", "list"})["approvals"].back()["state"] == "expired";
  }));
  const auto for_twin = admin.issue("approve_mcp_catalog", twin, hash);

  for (const auto& [approval, cause] : std::vector<std::pair<std::string, std::string>>{
           {"apr_none", "no approval"},
           {revoked, "revoked"},
           {expired, "expired"},
           {other_scope, "another scope"},
           {for_twin, "another target"},
           {admin.issue("enable_mcp_execution", id, hash), "another action"},
           {admin.issue("approve_mcp_catalog", id, std::string(64, 'A')), "another hash"}}) {
    auto refusal = admin.ask({"mcp", "approve", id, "--approval-id", approval});
    CHECK(refusal["error"]["class"] == "denied");
    CHECK_THAT(refusal["error"].value("message", ""),
               has(cause) && has("approval issue") && has(hash));
    CHECK(admin.must({"audit", "list", "--limit", "1"})["events"][0]["outcome"] == "denied");
  }
  CHECK(admin.show(id)["state"] == "validated");
  CHECK(
      admin.must({"mcp", "approve", twin, "--approval-id", for_twin})["history"].back()["reason"] ==
      "read it");
}

TEST_CASE(
    "the command that a refusal prints gives an approval, which works once, for that policy") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  const auto id = admin.advance(remote);
  write_file(admin.policy_file, every_tool);
  const auto refusal = run_program(place, {"mcp", "policy", id, admin.policy_file}).err;
  const auto approval =
      shell(place, BULKHEAD_PROGRAM + refusal.substr(refusal.find(" approval issue")));
  const auto apply = [&] {
    return admin.ask({"mcp", "policy", id, admin.policy_file, "--approval-id", approval}).dump();
  };

  write_file(admin.policy_file, every_tool + "network = true");
  CHECK_THAT(apply(), has("another hash"));
  write_file(admin.policy_file, every_tool);
  CHECK_THAT(apply(), has(R"("exit":0)"));
  CHECK_THAT(apply(), has("is used"));
}

TEST_CASE("audit verify finds an edit, a gap and a replacement, and with a head a cut tail") {
  const std::string damage = GENERATE("edited", "missing", "replaced", "cut");
  const scratch place;
  const catalog_admin admin{place};
  admin.advance(remote, "validated");
  const std::string early_head = admin.must({"audit", "verify"})["head"];
  admin.advance(remote, "validated");
  const std::string head = admin.must({"audit", "verify", "--expect-head", early_head})["head"];

  tamper(place, [&](registry::transaction& open) {
    if (damage == "missing" || damage == "cut")
      return open.erase(audit_records, key_of(damage == "cut" ? 4 : 1));
    auto event = open.get(audit_records, key_of(2)).value();
    event["who"] = "somebody else";
    if (damage == "replaced") {
      event.erase("hash");
      event["hash"] = hash_of(event);
    }
    open.put(audit_records, key_of(2), event);
  });

  CHECK(admin.ask({"audit", "verify"})["exit"] == (damage == "cut" ? 0 : 1));
  CHECK_THAT(admin.ask({"audit", "verify", "--expect-head", head}).value("fault", ""), has(damage));
}

TEST_CASE("a trimmed chain still verifies, and a gap at its start is still found") {
  const scratch place;
  const catalog_admin admin{place};
  admin.advance(remote);
  CHECK(admin.must({"audit", "trim", "--keep", "2", "--reason", "old"})["deleted"] == 3);
  CHECK(admin.must({"audit", "trim", "--keep", "9", "--reason", "old"})["deleted"] == 0);
  CHECK(admin.must({"audit", "verify"})["events"] == 4);
  tamper(place, [](auto& open) { open.erase(audit_records, key_of(4)); });
  CHECK(admin.ask({"audit", "verify"})["exit"] == 1);
  CHECK(admin.ask({"audit", "trim", "--keep", "1", "--reason", "to hide it"})["exit"] == 1);
}

TEST_CASE("calls and denials are audited with hashes, and no content is stored or logged") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.enable(admin.manifest(), "tools = {echo = 'enabled', give = 'blocked'}");
  server mcp{place};
  CHECK(said_by(mcp, "up__echo", {{"say", "confidential"}}) == "confidential");
  CHECK(mcp.call("up__give", {{"result", "confidential"}}).error == "denied");
  mcp.finish();
  REQUIRE(mcp.await_exit() == 0);

  auto events = admin.must({"audit", "list", "--limit", "2"})["events"];
  CHECK(events[0]["details"]["input_hash"] ==
        hash_of({{"name", "echo"}, {"arguments", {{"say", "confidential"}}}}));
  CHECK(events[1]["outcome"] == "denied");
  CHECK(events[1]["details"]["name"] == "up__give");
  CHECK(admin.must({"audit", "verify"})["ok"] == true);
  CHECK(shell(place, "grep -rl confidential ../state || true").empty());
}

TEST_CASE("an approval of a download lasts 15 minutes at most") {
  const scratch place;
  const catalog_admin admin{place};
  for (const std::string ttl : {"15m", "16m", "never"}) {
    CHECK(admin.ask({"approval", "issue", "--action", "video_download", "--target", "t", "--hash",
                     std::string(64, '0'), "--reason", "r", "--ttl", ttl})["exit"] ==
          (ttl == "15m" ? 0 : 2));
  }
}
