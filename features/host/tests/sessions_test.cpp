// Streamable HTTP: the two eras, sessions, progress and cancellation.
#include <fmt/core.h>

#include "base/base64.hpp"
#include "support/catch.hpp"
#include "support/tenants.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

const json ping = request(1, "ping");
const char* const session = "Mcp-Session-Id";

json until_go(const std::string& name) {
  return call_request(
      1, "shell_run",
      {{"command", fmt::format("echo $BULKHEAD_JOB_ID $$ > {0}; {1}; touch {0}-done", name,
                               until_exists("go"))}});
}

}  // namespace

TEST_CASE("a session begins, is ended, and is gone after a restart, which a job outlasts") {
  const two_tenants place;
  std::optional<hosted> host{place};
  const auto kept = host->begin_session("ann");
  const auto ended = host->begin_session("ann");
  const auto job =
      host->call("ann", "job_start", {{"command", until_exists("go") + "; exit 4"}})["job_id"];
  auto other = host->request_for("ann", {}, {{session, ended}});

  const auto noticed = host->post(
      "ann", {{"jsonrpc", "2.0"}, {"method", "notifications/initialized"}}, {{session, ended}});
  CHECK(noticed.status == 202);
  CHECK(noticed.body.empty());
  other.method = "DELETE";
  other.body.clear();
  CHECK(host->send(other).status == 204);
  CHECK(host->post("ann", ping, {{session, ended}}).status == 404);
  CHECK(host->post("ann", request(1, "nonsense"), {{session, kept}}).status == 200);
  CHECK(host->post("ann", ping, {{session, kept}, {"MCP-Protocol-Version", "1999-01-01"}}).status ==
        400);

  host.emplace(place);

  CHECK(host->post("ann", ping, {{session, kept}}).status == 404);
  CHECK(
      host->post("ann", request(1, "initialize"), {{session, kept}}).headers.get(session).value() !=
      kept);
  place.touch("go");
  CHECK(host->call("ann", "job_status", {{"job_id", job}, {"wait_ms", 30'000}})["exit_code"] == 4);
}

TEST_CASE("the longest unused session makes room: the tenant's own, or of the one with the most") {
  const two_tenants place{"host.max_sessions = 4\nlimits.max_sessions = 3"};
  hosted host{place};
  const auto lives = [&](const std::string& tenant, const std::string& id) {
    return host.post(tenant, ping, {{session, id}}).status == 200;
  };
  const auto quiet = host.begin_session("bob");
  std::vector ids{host.begin_session("ann"), host.begin_session("ann"), host.begin_session("ann")};
  REQUIRE(lives("ann", ids[0]));

  host.begin_session("ann");
  CHECK_FALSE(lives("ann", ids[1]));
  host.begin_session("bob");
  CHECK_FALSE(lives("ann", ids[2]));
  CHECK(lives("ann", ids[0]));
  CHECK(lives("bob", quiet));
}

TEST_CASE("a tenant can do without sessions") {
  const two_tenants place{"limits.max_sessions = 0"};
  hosted host{place};
  CHECK_FALSE(host.post("ann", request(1, "initialize")).headers.get(session).has_value());
  CHECK(host.run("ann", "echo hi")["stdout"] == "hi\n");
}

TEST_CASE("two sessions use one id, and a cancel reaches only its own") {
  const two_tenants place;
  hosted host{place};
  http_session first{host, "ann"};
  http_session second{host, "ann"};
  first->send(until_go("first"));
  const auto cancelled = place.await_pids("first").front();
  second->send(until_go("second"));
  place.await_pids("second");

  first->cancel(1);

  CHECK(first->finish().empty());
  CHECK(eventually([&] { return !is_alive(cancelled); }));
  place.touch("go");
  CHECK(second->await(1)["exit_code"] == 0);
}

TEST_CASE("a cancel with no session reaches no call, since it could be another client's") {
  const two_tenants place;
  hosted host{place};
  raw_peer caller{host.url()};
  caller.send(host.request_for("ann", until_go("pids")));
  place.await_pids("pids");

  CHECK(host.post("ann", {{"jsonrpc", "2.0"},
                          {"method", "notifications/cancelled"},
                          {"params", {{"requestId", 1}}}})
            .status == 202);

  place.touch("go");
  CHECK_THAT(caller.await("}"), has("200 OK"));
}

TEST_CASE("a hang-up cancels a stateless call, and not one of the handshake era") {
  const two_tenants place;
  hosted host{place};
  const auto modern = stateless(until_go("modern"));
  raw_peer older{host.url()};
  raw_peer newer{host.url()};
  older.send(host.request_for("ann", until_go("legacy")));
  newer.send(host.request_for("ann", modern, mirrored_headers(modern)));
  place.await_pids("legacy");
  const auto shell = place.await_pids("modern").front();
  REQUIRE(is_alive(shell));

  older.close();
  newer.close();

  CHECK(eventually([&] { return !is_alive(shell); }));
  CHECK(place.await_event({{"error_class", "client_disconnected"}, {"tenant", "ann"}}) != nullptr);
  place.touch("go");
  CHECK(eventually([&] { return place.has_file("legacy-done"); }));
}

TEST_CASE("progress comes as events, then the reply, and the connection goes on") {
  const two_tenants place;
  hosted host{place};
  auto slow = until_go("pids");
  slow["params"]["_meta"]["progressToken"] = "p";
  raw_peer peer{host.url()};
  peer.send(host.request_for("ann", slow, {{"Accept", "application/json, text/event-stream"}}));

  CHECK_THAT(peer.await("notifications/progress"),
             has("text/event-stream") && has("X-Accel-Buffering: no") && !has("result"));
  place.touch("go");
  CHECK_THAT(peer.await("\r\n0\r\n\r\n"), has(R"(data: {"jsonrpc":"2.0","id":1,"result")"));
  peer.send(host.request_for("ann", request(2, "ping")));
  CHECK_THAT(peer.await(R"("id":2)"), has("application/json"));
  CHECK(host.post("ann", ping, {{"Accept", "text/event-stream"}}).body.starts_with("data: {"));
}

TEST_CASE("a stateless request's headers must repeat its body") {
  const two_tenants place;
  hosted host{place};
  const auto call = stateless(call_request(1, "fs_tree"));
  const auto with = [&](std::size_t index, std::optional<std::string> value, const json& message) {
    auto headers = mirrored_headers(message);
    headers.at(index).second = value.value_or("");
    if (!value) headers.erase(headers.begin() + static_cast<std::ptrdiff_t>(index));
    const auto response = host.post("ann", message, headers);
    return std::pair{response.status,
                     json::parse(response.body).value("/error/code"_json_pointer, 0)};
  };
  for (std::size_t index = 0; index < 3; ++index) {
    CHECK(with(index, std::nullopt, call) == std::pair{400U, -32020});
    CHECK(with(index, "2025-11-25", call) == std::pair{400U, -32020});
  }
  CHECK(with(2, "=?base64?" + to_base64("fs_tree") + "?=", call) == std::pair{200U, 0});
  CHECK(with(1, "tools/call", call_request(1, "fs_tree")) == std::pair{400U, -32602});
  CHECK(with(1, "ping", stateless(ping)) == std::pair{404U, -32601});
  CHECK(with(2, "none", stateless(call_request(1, "none"))) == std::pair{200U, -32602});
  auto future = call;
  future["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2099-01-01";
  CHECK(with(0, "2099-01-01", future) == std::pair{400U, -32022});
}

TEST_CASE("a batch is taken in a session of the revision that has them") {
  const two_tenants place;
  hosted host{place};
  const json batch{ping, call_request(2, "fs_tree")};
  const auto begun =
      host.post("ann", request(0, "initialize", {{"protocolVersion", "2025-03-26"}}));
  CHECK(json::parse(
            host.post("ann", batch, {{session, std::string{*begun.headers.get(session)}}}).body)
            .size() == 2);
  CHECK(host.post("ann", batch, {{session, host.begin_session("ann")}}).status == 400);
}
