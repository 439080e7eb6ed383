// Finding a tool among many.
#include <fmt/format.h>

#include "features/gateway/tests/support/catalog_admin.hpp"
#include "support/catch.hpp"
#include "support/tenants.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

void add_many(const catalog_admin& admin) {
  auto more = json::array({{{"name", "forecast"},
                            {"description", "Tells tomorrow's weather"},
                            {"inputSchema", {{"type", "object"}}}}});
  for (int index = 0; index < 20; ++index)
    more.push_back(
        {{"name", fmt::format("extra_{}", index)}, {"inputSchema", {{"type", "object"}}}});
  admin.control({{"more", more}});
  admin.enable(admin.manifest(), "tools = {'*' = 'enabled', freeze = 'blocked'}\n");
}

}  // namespace

TEST_CASE("over forty outside tools are listed as two, under the same policy") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  add_many(admin);
  server mcp{place};

  CHECK_THAT(names_listed(mcp), has(" shell_run ") && has(" mcp_search mcp_call ") && !has("up__"));

  const auto found = mcp.call("mcp_search", {{"query", "Weather forecasts"}});
  CHECK(found["tools"][0]["name"] == "up__forecast");
  CHECK(found["tools"][0].contains("inputSchema"));
  CHECK_THAT(mcp.call("mcp_search").text, has("up__extra_19") && !has("up__freeze"));
  CHECK(mcp.call("mcp_search", {{"query", "freeze"}})["matches"] == 0);
  for (const auto& arguments : {json{{"say", "hi"}}, json(R"({"say": "hi"})")})
    CHECK(said_by(mcp, "mcp_call", {{"name", "up__echo"}, {"arguments", arguments}}) == "hi");
  CHECK(said_by(mcp, "up__echo", {{"say", "by name"}}) == "by name");
  CHECK_THAT(said_by(mcp, "mcp_call", {{"name", "up__freeze"}}), has("denied"));
  for (const char* other : {"shell_run", "prompts/get", "upstream/answer"})
    CHECK_THAT(said_by(mcp, "mcp_call", {{"name", other}}), has("not_found"));
}

TEST_CASE("a setting has them all listed") {
  const scratch place{execution_on + "gateway.tool_search_above = 0\n"};
  const catalog_admin admin{place};
  add_many(admin);
  server mcp{place};

  CHECK_THAT(names_listed(mcp), has(" up__extra_19 ") && !has("mcp_search"));
}

TEST_CASE("an unknown tool gets its near match") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  add_many(admin);
  server mcp{place};

  for (const char* slip :
       {"up__forcast", "up_forecast", "forecast", "Up.Forecast", "mcp__bulkhead__up__forecast"}) {
    CHECK_THAT(said_by(mcp, slip), has("Did you mean up__forecast?"));
    CHECK_THAT(said_by(mcp, "mcp_call", {{"name", slip}}), has("Did you mean up__forecast?"));
  }
  CHECK_THAT(said_by(mcp, "up__freez"), !has("up__freeze"));
  CHECK_THAT(said_by(mcp, "nothing_like_it"), !has("Did you mean"));
}
