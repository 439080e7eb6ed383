#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("a bad [front] stops start-up and is named") {
  const auto [settings, message] = GENERATE(table<std::string, std::string>({
      {"front.hosts.a = 'h:1; return 200'", "front.hosts.a must be an address"},
      {"front = {hosts.a = 'h:1', tenants.'x/{' = 'a'}", "cannot be a tenant"},
      {"front = {hosts.a = 'h:1', tenants.ann = 'b'}", "which is not in [front.hosts]"},
      {"front = {hosts.a = 'h:1', certificate = 'c', certificate_key = 'k'}",
       "front.public_url must be"},
  }));
  const scratch place{settings};

  const auto refused = run_program(place, {"serve"});

  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, has(message));
}

TEST_CASE("install makes the folders that a host's user may be unable to") {
  const scratch place{"user = 'root'\n[host]\n"};
  const auto staged = place.base / "staged";

  const auto installed =
      run_program(place, {"install", "--prefix", staged}, {}, after_mounting("true"));

  CHECK(installed.status == 0);
  const auto folder = staged / (place.state.relative_path().native() + "-workspaces");
  CHECK(fs::status(folder).permissions() == fs::perms::owner_all);
}
