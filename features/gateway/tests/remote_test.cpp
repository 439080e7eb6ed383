// Servers on Streamable HTTP, as they are found in the wild.
#include "features/gateway/tests/support/catalog_admin.hpp"
#include "support/catch.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

struct remote_gateway {
  explicit remote_gateway(const std::vector<std::string>& flags = {}) : remote(admin, flags) {}

  json seen(const char* field) { return json::parse(said_by(mcp, "up__seen"))[field]; }

  const scratch place{execution_on};
  const catalog_admin admin{place};
  const fs::path ran = admin.shared / "ran";
  const remote_fixture remote;
  const std::string id = remote.enable(every_tool + "limits.timeout_ms = 30000");
  server mcp{place};
};

}  // namespace

TEST_CASE("a call's stream is resumed as often as it ends or breaks, and the call runs once") {
  remote_gateway up;
  CHECK(said_by(up.mcp, "up__interrupt", {{"path", up.ran}, {"isAbrupt", GENERATE(false, true)}}) ==
        "resumed");
  CHECK(read_file(up.ran) == "ran\n");
}

TEST_CASE("a call whose session ends before it is resumed is not sent again") {
  remote_gateway up;
  CHECK_THAT(said_by(up.mcp, "up__interrupt", {{"path", up.ran}, {"forgets", true}}),
             has("could not be resumed") && has("404") && has("may have taken effect"));
  CHECK(said_by(up.mcp, "up__echo", {{"say", "here"}}) == "here");
  CHECK(read_file(up.ran) == "ran\n");
}

TEST_CASE("the stream of changes is resumed from its last event") {
  remote_gateway up;
  REQUIRE(eventually([&] { return up.seen("listeners") == 1; }));
  const auto last = "watch-" + std::to_string(up.seen("watchedFrom").size());

  said_by(up.mcp, "up__end_watches");

  CHECK(eventually([&] { return up.seen("watchedFrom").back() == last; }));
}

TEST_CASE("400 for an unknown session makes a new one, and 400 with a call's own error does not") {
  remote_gateway up{{"--gone-as-400"}};
  const int handshakes = up.seen("handshakes");
  CHECK(relay(up.mcp, "up__refuse", {{"code", -32602}, {"status", 400}})["message"] == "no");
  CHECK(up.seen("handshakes") == handshakes);

  said_by(up.mcp, "up__forget_sessions");

  CHECK(said_by(up.mcp, "up__note", {{"path", up.ran}, {"line", "once"}}) == "once");
  CHECK(read_file(up.ran) == "once\n");
  CHECK(up.seen("handshakes") == handshakes + 1);
}

TEST_CASE("interim responses are passed over") {
  remote_gateway up{{"--hints"}};
  for (const auto* word : {"one", "two"})
    CHECK(said_by(up.mcp, "up__echo", {{"say", word}}) == word);
}
