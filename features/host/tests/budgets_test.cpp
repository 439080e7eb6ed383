#include "support/catch.hpp"
#include "support/tenants.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

const json blocked{{"command", until_exists("go")}};

bool calls_become(hosted& host, const std::string& tenant, int running, int waiting) {
  return eventually([&] {
    const auto calls = host.call(tenant, "runtime_status")["calls"];
    return calls["running"] == running && calls["waiting"] == waiting;
  });
}

}  // namespace

TEST_CASE(
    "a tenant at its limit of calls is still limited in a new session, and the other is not") {
  const two_tenants place{"", "limits = {max_concurrent = 1, mailbox = 0}"};
  hosted host{place};
  http_session first{host, "ann"};
  const int held = first->begin("shell_run", blocked);
  REQUIRE(calls_become(host, "ann", 1, 0));

  const auto refused = (*http_session(host, "ann")).run("true");

  CHECK(refused.error == "overloaded");
  CHECK(refused["error"]["retry_after_ms"] > 0);
  CHECK(host.run("bob", "true")["exit_code"] == 0);
  place.touch("go");
  CHECK(first->await(held)["exit_code"] == 0);
}

TEST_CASE("a tenant over its rate is told when to come back, and can still cancel") {
  const two_tenants place{"", "limits.max_calls_per_second = 1"};
  hosted host{place};
  const auto job = host.call("ann", "job_start", {{"command", "sleep 600"}})["job_id"];
  std::optional<tool_reply> refused;
  REQUIRE(eventually(
      [&] { return refused.emplace(host.call("ann", "fs_tree")).error == "quota_exceeded"; }));

  CHECK((*refused)["error"]["retry_after_ms"] <= 1000);
  CHECK(host.call("ann", "job_cancel", {{"job_id", job}})["state"] == "cancelled");
  for (int calls = 0; calls < 50; ++calls) REQUIRE(host.call("bob", "fs_tree").error.empty());
  CHECK(eventually([&] { return host.call("ann", "fs_tree").error.empty(); }));
}

TEST_CASE("jobs, logs and each command's limits are the tenant's own") {
  const two_tenants place{
      "limits.max_processes = 50",
      "limits.max_processes = 2\njobs = {max_running = 1, max_queued = 0, max_log_bytes = 1024}"};
  hosted host{place};
  for (const std::string tenant : {"ann", "bob"}) {
    const bool is_tight = tenant == "ann";
    http_session client{host, tenant};
    CHECK((client->run("sleep 1 & sleep 1 & wait")["limit"] == "processes") == is_tight);
    const auto loud = client->start("seq 5000", {{"wait_ms", 30'000}});
    CHECK((client->call("job_output", {{"job_id", loud}})["dropped_bytes"] > 0) == is_tight);
    client->start("exec sleep 600");
    CHECK((client->call("job_start", {{"command", "true"}}).error == "quota_exceeded") == is_tight);
  }
  CHECK(host.call("bob", "runtime_status")["limits"]["max_processes"] == 50);
}

TEST_CASE("a tenant cannot take all of the host's slots") {
  const two_tenants place{
      "host.max_concurrent = 4\nlimits = {max_concurrent = 8, max_queue_ms = 60000}"};
  hosted host{place};
  http_session greedy{host, "ann"};
  std::vector<int> ids;
  while (ids.size() < 10) ids.push_back(greedy->begin("shell_run", blocked));
  REQUIRE(calls_become(host, "ann", 3, 7));

  CHECK(host.run("bob", "true")["exit_code"] == 0);

  for (int count = 0; count < 3; ++count, ids.pop_back()) greedy->cancel(ids.back());
  place.touch("go");
  for (const int id : ids) CHECK(greedy->await(id)["exit_code"] == 0);
  CHECK(calls_become(host, "ann", 0, 0));
  CHECK(json::parse(host.get_as_admin("/console/state").body)["calls"]["running"] == 0);
}

TEST_CASE("a tenant's rate also bounds what is not a call") {
  const two_tenants place{"", "limits.max_calls_per_second = 1"};
  hosted host{place};
  const auto begun =
      host.post("ann", request(0, "initialize", {{"protocolVersion", "2025-03-26"}}));
  const http::header_list session{
      {"Mcp-Session-Id", std::string{*begun.headers.get("Mcp-Session-Id")}}};
  const json pings(64, request(1, "ping"));

  CHECK(host.post("ann", pings, session).status == 200);
  CHECK(eventually([&] { return host.post("ann", pings, session).status == 429; }));
  CHECK(host.call("ann", "fs_tree").error.empty());
}

TEST_CASE("a batch counts as its messages against the open requests") {
  const two_tenants place{
      "", "limits = {max_concurrent = 1, mailbox = 40, max_waiters = 1, max_queue_ms = 60000}"};
  hosted host{place};
  const auto begun =
      host.post("ann", request(0, "initialize", {{"protocolVersion", "2025-03-26"}}));
  const http::header_list session{
      {"Mcp-Session-Id", std::string{*begun.headers.get("Mcp-Session-Id")}}};
  const json batch(64, call_request(1, "shell_run", blocked));
  raw_peer first{host.url()};
  first.send(host.request_for("ann", batch, session));
  REQUIRE(calls_become(host, "ann", 1, 40));

  CHECK(host.post("ann", batch, session).status == 429);
}
