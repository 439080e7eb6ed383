// Upstreams that crash, hang, flood or talk nonsense.
#include <csignal>

#include "features/gateway/catalog/revision.hpp"
#include "features/gateway/tests/support/catalog_admin.hpp"
#include "storage/registry.hpp"
#include "support/catch.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

bool answers(server& mcp, const std::string& name = "up") {
  return said_by(mcp, name + "__echo", {{"say", "here"}}) == "here";
}

bool health_becomes(const catalog_admin& admin, const std::string& state) {
  return eventually([&] { return admin.must({"mcp", "list"})["health"]["state"] == state; });
}

}  // namespace

TEST_CASE("a crash fails its calls, replays none, and is followed by a restart") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.enable(admin.manifest());
  server mcp{place};
  CHECK(health_becomes(admin, "unknown"));
  const int open = mcp.begin("up__wait");

  const auto fatal =
      mcp.call("up__note", {{"path", admin.shared / "ran"}, {"line", "once"}, {"exits", true}});

  CHECK_THAT(fatal.text,
             has("upstream_failed") && has("exited with 3") && has("may have taken effect"));
  CHECK(mcp.await(open).error == "upstream_failed");
  CHECK(answers(mcp));
  CHECK(read_file(admin.shared / "ran") == "once\n");
  CHECK(health_becomes(admin, "healthy"));
  mcp.stop(SIGKILL);
  CHECK(eventually([&] { return admin.running().empty(); }));
}

TEST_CASE(
    "past its restart limit it is unhealthy and calls fail fast, until it recovers by itself") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  const auto id = admin.enable(admin.manifest());
  admin.control({{"exits", true}});
  server mcp{place};
  CHECK_THAT(mcp.call("up__echo").text, has("told to exit") && has("Nothing was sent"));

  REQUIRE(health_becomes(admin, "unhealthy"));
  const auto refused = mcp.call("up__echo");
  CHECK_THAT(refused.text, has("is unhealthy"));
  CHECK(refused["error"]["retry_after_ms"] > 0);
  CHECK(place.await_event(
            {{"event", "upstream_fail"}, {"restart_in_ms", 1600}, {"unhealthy", true}}) != nullptr);
  CHECK(admin.show(id)["state"] == "enabled");

  admin.control(json::object());
  CHECK(health_becomes(admin, "healthy"));
  CHECK(answers(mcp));
  CHECK(shell(place, "grep -rl 'told to exit' ../state/logs ../state/registry || true").empty());
}

TEST_CASE("one that hangs at its start delays no list and no other tool") {
  const scratch place{
      execution_on +
      "gateway.tool_search_above = 0\nlimits = {max_concurrent = 1, max_waiters = 20}"};
  const catalog_admin admin{place};
  admin.enable(admin.manifest("well"));
  admin.enable(admin.manifest("stuck"), every_tool + "limits.timeout_ms = 30000");
  server mcp{place};
  REQUIRE(answers(mcp, "well"));
  admin.control({{"hangs", true}});
  for (int count = 0; count < 10; ++count) mcp.begin("stuck__echo");

  CHECK(mcp.call("stuck__echo").error == "overloaded");
  CHECK_THAT(names_listed(mcp), has("stuck__echo"));
  CHECK(answers(mcp, "well"));
  CHECK(mcp.run("true")["exit_code"] == 0);
}

TEST_CASE("a slow call times out alone, and a frozen server fails its probe and is replaced") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.enable(admin.manifest(), every_tool + "limits.timeout_ms = 1500");
  server mcp{place};
  REQUIRE(eventually([&] { return said_by(mcp, "up__remember", {{"value", "kept"}}) == "kept"; }));

  CHECK_THAT(mcp.call("up__wait").text, has("upstream_failed") && has("did not answer"));
  CHECK(said_by(mcp, "up__remember") == "kept");

  CHECK(mcp.call("up__freeze").error == "upstream_failed");
  CHECK(eventually([&] { return said_by(mcp, "up__remember") == "nothing"; }));
  CHECK(eventually([&] { return admin.running().size() == 1; }));
}

TEST_CASE("junk goes no further, and a flood harms no other tool") {
  const std::string line = GENERATE(
      "junk", R"({"jsonrpc":"2.0","method":"notifications/tools/list_changed"})",
      R"({"jsonrpc":"2.0","id":"own","method":"ping"})", R"({"jsonrpc":"2.0","id":0,"result":{}})");
  // The flooding call must outlast the rest of the test, however slow the machine is.
  const scratch place{execution_on + "shell.max_timeout_ms = 1200000"};
  const catalog_admin admin{place};
  admin.enable(admin.manifest("well"));
  admin.enable(admin.manifest("loud"), every_tool + "limits.timeout_ms = 1200000");
  server mcp{place};
  CHECK(said_by(mcp, "loud__junk") == "after junk");

  const int flood = mcp.begin("loud__flood", {{"line", line}});
  for (int count = 0; count < 50; ++count) REQUIRE(answers(mcp, "well"));
  CHECK(mcp.run("true")["exit_code"] == 0);

  mcp.cancel(flood);
  CHECK(mcp.finish().empty());
  CHECK(mcp.await_exit() == 0);
  CHECK(eventually([&] { return admin.running().empty(); }));
}

TEST_CASE("a list that repeats its cursor is a failure, and no list") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  const auto id = admin.enable(admin.manifest());
  admin.control({{"loops", true}});
  CHECK_THAT(server{place}.call("up__echo").text, has("repeats a cursor"));
  CHECK(admin.show(id)["state"] == "enabled");
  CHECK_THROWS_WITH(admin.manifest(), has("repeats a cursor"));
}

TEST_CASE("what cannot be checked or audited is refused, and our own tools go on") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.enable(admin.manifest());
  server mcp{place};
  REQUIRE(answers(mcp));

  fs::remove_all(place.state / "registry");

  CHECK_THAT(relay(mcp, "up__echo").dump(), has("registry was deleted"));
  CHECK_THAT(names_listed(mcp), has("shell_run") && !has("up__"));
  CHECK(mcp.run("true")["exit_code"] == 0);
}

TEST_CASE("a frozen server is replaced even if its clients give up before the time limit") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.enable(admin.manifest(), every_tool + "limits.timeout_ms = 3000");
  server mcp{place};
  REQUIRE(eventually([&] { return answers(mcp); }));
  const int frozen = mcp.begin("up__freeze", {{"path", admin.shared / "frozen"}});
  REQUIRE(eventually([&] { return fs::exists(admin.shared / "frozen"); }));
  mcp.cancel(frozen);
  CHECK_THAT(place.await_event({{"event", "upstream_fail"}}).dump(), has("probe"));
}

TEST_CASE("a package that has gone is quarantined, and a damaged definition stops only its own") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  const auto gone = admin.enable(admin.manifest());
  const auto damaged = admin.enable(admin.manifest("damaged"));
  {
    const registry store{state_folder{place.state}};
    auto change = store.write();
    change.put(definition_records, damaged, json::object());
    change.commit();
  }
  fs::remove_all(admin.package);
  server mcp{place};
  CHECK_THAT(names_listed(mcp), has("up__echo") && !has("damaged"));
  CHECK_THAT(mcp.call("up__echo").text, has("package_hash_mismatch"));
  CHECK(admin.show(gone)["state"] == "quarantined");
  CHECK(admin.ask({"mcp", "show", damaged})["error"]["class"] == "storage_failed");
}
