#include "support/catch.hpp"
#include "support/tenants.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

http::response ask_with(hosted& host, const std::string& tenant, const std::string& authorization) {
  return host.post(tenant, request(1, "ping"), {{"Authorization", authorization}});
}

json create(const scratch& place, std::vector<std::string> words) {
  words.insert(words.begin(), {"token", "create", "--json"});
  return json::parse(run_program(place, words).out);
}

}  // namespace

TEST_CASE("every wrong token is refused alike, whether or not the tenant exists") {
  const two_tenants place;
  hosted host{place};
  const auto model = ask_with(host, "ann", "Bearer bh_wrong");
  REQUIRE(model.status == 401);
  for (const auto* tenant : {"ann", "nobody"}) {
    for (const auto& token : {std::string{"x"}, std::string(9000, 'x'), host.token_of("bob"),
                              host.token_of("--admin"), host.token_of("ann") + 'x'}) {
      const auto refused = ask_with(host, tenant, "Bearer " + token);
      CHECK(refused.status == 401);
      CHECK(refused.body == model.body);
      CHECK(refused.headers == model.headers);
    }
    for (const auto* header : {"", "Bearer", "Basic YTpi"})
      CHECK(ask_with(host, tenant, header).status == 401);
  }
  CHECK(ask_with(host, "nobody", "Bearer " + host.token_of("nobody")).status == 401);
  CHECK(host.send({"POST", "/t/ann/mcp?access_token=" + host.token_of("ann")}).status == 401);
  CHECK(ask_with(host, "ann", "bearer  " + host.token_of("ann")).status == 200);
}

TEST_CASE(
    "a revocation holds from the next request, in a session and on a connection that is open") {
  const two_tenants place;
  hosted host{place};
  const auto made = create(place, {"ann", "--name", "laptop"});
  const auto request =
      host.request_for("ann", testing::request(1, "ping"),
                       {{"Authorization", "Bearer " + made["token"].get<std::string>()},
                        {"Mcp-Session-Id", host.begin_session("ann")}});
  os::http_client connection{host.url()};
  REQUIRE(connection.send(request, {}).status == 200);

  CHECK(run_program(place, {"token", "revoke", made["id"]}).status == 0);

  CHECK(connection.send(request, {}).status == 401);
  CHECK(host.post("ann", testing::request(1, "ping")).status == 200);
  CHECK_THAT(run_program(place, {"token", "list"}).out, has("revoked") && has("laptop"));
  CHECK(run_program(place, {"token", "revoke", "tok_none"}).status == 1);
  CHECK(place.await_event({{"cause", "revoked_token"}}) != nullptr);

  CHECK(run_program(place, {"token", "revoke", host.token_of("ann")}).status == 0);
  CHECK(host.post("ann", testing::request(1, "ping")).status == 401);
}

TEST_CASE("a token expires, and is nowhere on disk") {
  const two_tenants place;
  hosted host{place};
  const std::string brief = create(place, {"ann", "--ttl", "0.2s"})["token"];
  CHECK(eventually([&] { return ask_with(host, "ann", "Bearer " + brief).status == 401; }));
  CHECK(create(place, {"ann"}).contains("expires_at"));
  CHECK_FALSE(create(place, {"ann", "--ttl", "Never"}).contains("expires_at"));
  CHECK(json::parse(run_program(place, {"token", "list", "--json"}).out)["tokens"][0]["state"] ==
        "expired");
  REQUIRE(place.await_event({{"event", "auth_refused"}}) != nullptr);
  CHECK(shell(place, "grep -rl " + brief + " ../state ../host.err || true").empty());
  for (const auto& words :
       std::vector<std::vector<std::string>>{{"token", "create"},
                                             {"token", "create", "ann", "--admin"},
                                             {"token", "create", "a/b"},
                                             {"token", "create", "ann", "--ttl", "90"}}) {
    CHECK(run_program(place, words).status == 2);
  }
}

TEST_CASE("an anonymous tenant needs no token, and opens no other") {
  const two_tenants place{"", "anonymous = true"};
  hosted host{place};
  CHECK(ask_with(host, "ann", "").status == 200);
  CHECK(ask_with(host, "bob", "").status == 401);
}

TEST_CASE("only an admin's token opens the metrics and the console") {
  const two_tenants place{"", "anonymous = true"};
  hosted host{place};
  for (const auto* path : {"/metrics", "/console", "/console/state"}) {
    CHECK(host.get_as_admin(path).status == 200);
    const auto refused =
        host.send({"GET", path, {{"Authorization", "Bearer " + host.token_of("ann")}}});
    CHECK(refused.status == 401);
    CHECK_THAT(refused.body, !has("bob"));
    CHECK(host.send({"GET", path}).status == 401);
  }
  CHECK(host.send({"POST", "/console/api/call"}).status == 401);
  const json command{
      {"workspace", "ann"}, {"tool", "shell_run"}, {"arguments", {{"command", "true"}}}};
  CHECK(host.send({"POST",
                   "/console/api/call",
                   {{"Authorization", "Bearer " + host.token_of("--admin")}},
                   command.dump()})
            .status == 400);
}

TEST_CASE("with the registry deleted under it, the host lets nobody in") {
  const two_tenants place;
  hosted host{place};
  REQUIRE(host.post("ann", request(1, "ping")).status == 200);
  fs::remove_all(place.state / "registry");
  CHECK(host.post("ann", request(1, "ping")).status == 503);
}
