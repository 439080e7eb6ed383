// No call leaves the gateway before its audit event is on disk.
#include <csignal>

#include "features/gateway/tests/support/catalog_admin.hpp"
#include "storage/registry.hpp"
#include "support/catch.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("a gateway that is killed has audited every call that it sent") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.enable(admin.manifest());
  server mcp{place};
  for (int count = 0; count < 20; ++count) REQUIRE(said_by(mcp, "up__echo", {{"say", 1}}) == "1");

  mcp.stop(SIGKILL);

  const auto events = admin.must({"audit", "list", "--all"})["events"];
  CHECK(std::count_if(events.begin(), events.end(),
                      [](const json& each) { return each["outcome"] == "allowed"; }) == 20);
  CHECK(admin.ask({"audit", "verify"})["exit"] == 0);
}

TEST_CASE("while the audit cannot commit, its calls wait in order, and our own tools go on") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.enable(admin.manifest(), every_tool + "limits.timeout_ms = 30000");
  server mcp{place};
  const auto note = [&](const char* line) {
    return mcp.begin("up__note", {{"path", admin.shared / "ran"}, {"line", line}});
  };
  mcp.response_to(note("before"));
  const registry store{state_folder{place.state}};
  int last = 0;
  {
    const auto lock = store.write();
    note("first");
    mcp.cancel(note("cancelled"));
    last = note("last");

    CHECK(mcp.run("true")["exit_code"] == 0);
    CHECK(read_file(admin.shared / "ran") == "before\n");
  }
  mcp.response_to(last);
  CHECK(read_file(admin.shared / "ran") == "before\nfirst\nlast\n");
}
