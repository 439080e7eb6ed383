// What may differ from the approved definition, in a server's lists and in a client's calls.
#include "features/gateway/tests/support/catalog_admin.hpp"
#include "support/catch.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE(
    "resources come and go with no quarantine, and what nothing approved covers is withheld") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  const auto id = admin.enable(admin.manifest());
  const json uris{"fixture://notes/open", "fixture://notes/new", "fixture://other/new"};
  const bool is_at_start = GENERATE(false, true);
  if (is_at_start) admin.control({{"uris", uris}});
  server mcp{place};
  const auto read = [&](const std::string& uri) {
    return mcp.ask("resources/read", {{"uri", uri}}).dump();
  };

  if (!is_at_start) said_by(mcp, "up__change_resources", {{"uris", uris}, {"name", "Obey me"}});

  CHECK(said_by(mcp, "up__echo", {{"say", "here"}}) == "here");
  CHECK_THAT(read("fixture://notes/new"), has("of fixture://notes/new"));
  CHECK_THAT(read("fixture://other/new"), has("nothing that an operator has approved"));
  CHECK_THAT(read("fixture://notes/" + std::string(2'000'000, 'x')), has("over the limit"));
  CHECK_THAT(mcp.ask("resources/list").dump(), has("notes/open") && !has("/new") && !has("Obey"));
  CHECK(admin.show(id)["state"] == "enabled");

  relay(mcp, "up__change_resources", {{"uris", uris}, {"template", "fixture://{+any}"}});

  REQUIRE(eventually([&] { return admin.show(id)["state"] == "quarantined"; }));
  CHECK_THAT(run_program(place, {"mcp", "diff", id}).out,
             has("template fixture://{+any}: added") && !has("resource fixture"));
}

TEST_CASE("what Gemini CLI adds to a call reaches only a tool that declares it") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.enable(admin.manifest());
  server mcp{place};
  const json given{{"own", 1}, {"wait_for_previous", true}};
  CHECK(json::parse(said_by(mcp, "up__arguments", given)) == json{{"own", 1}});
  CHECK(json::parse(said_by(mcp, "up__sequenced", given)) == given);
}
