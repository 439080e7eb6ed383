// HTTP itself, and its bounds.
#include <fmt/core.h>

#include <csignal>
#include <list>

#include "support/catch.hpp"
#include "support/tenants.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

const json ping = request(1, "ping");

}  // namespace

TEST_CASE("one connection carries many requests, pipelined, chunked or refused") {
  const two_tenants place;
  hosted host{place};
  raw_peer peer{host.url()};
  auto chunked = host.request_for("ann", {}, {{"transfer-encoding", "chunked"}});
  const auto third = request(3, "ping").dump();
  chunked.body = fmt::format("5\r\n{}\r\n{:x}\r\n{}\r\n0\r\n\r\n", third.substr(0, 5),
                             third.size() - 5, third.substr(5));

  peer.send(host.request_for("ann", ping));
  peer.send(host.request_for("ann", request(2, "ping"), {{"Authorization", "Bearer wrong"}}));
  peer.send("\r\n");
  peer.send(chunked);
  peer.send(http::request{"HEAD", "/healthz", {{"Connection", "close"}}});

  const auto& all = peer.await_end();
  CHECK(all.find(R"("id":1,)") < all.find("401 Unauthorized"));
  CHECK(all.find("401 Unauthorized") < all.find(R"("id":3,)"));
  CHECK_THAT(all, has(R"("id":3,)") && !has(R"("id":2,)"));
  CHECK(all.ends_with("Content-Length: 3\r\n\r\n"));
}

TEST_CASE("clients that close their sending side are answered, however many come at once") {
  const two_tenants place;
  hosted host{place};
  std::vector<raw_peer> peers;
  while (peers.size() < 300) peers.emplace_back(host.url());

  ::kill(host.pid(), SIGSTOP);
  for (const auto& peer : peers) {
    peer.send(http::request{"GET", "/healthz"});
    peer.finish_sending();
  }
  ::kill(host.pid(), SIGCONT);

  for (auto& peer : peers) REQUIRE_THAT(peer.await_end(), has("200 OK"));
}

TEST_CASE("a client that asks first is told to go on, or refused before it sends its body") {
  const two_tenants place;
  hosted host{place};
  const auto body = ping.dump();
  auto asking = host.request_for(
      "ann", {}, {{"Expect", "100-continue"}, {"Content-Length", std::to_string(body.size())}});
  asking.body.clear();
  raw_peer welcome{host.url()};
  welcome.send(asking);
  REQUIRE(welcome.await("\r\n\r\n") == "HTTP/1.1 100 Continue\r\n\r\n");
  welcome.send(body);
  CHECK_THAT(welcome.await("result"), has("200 OK"));

  asking.target = "/t/bob/mcp";
  raw_peer stranger{host.url()};
  stranger.send(asking);
  CHECK_THAT(stranger.await_end(), has("401") && !has("Continue"));
}

TEST_CASE("what is malformed or too large is refused at once, and the next client is served") {
  const two_tenants place{"limits.max_request_bytes = 2000"};
  hosted host{place};
  const auto head =
      "POST /t/ann/mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: "
      "application/json\r\nAuthorization: Bearer " +
      host.token_of("ann") + "\r\n";
  for (const auto& [bytes, status] : std::vector<std::pair<std::string, std::string>>{
           {"\x16\x03\x01 a TLS greeting\r\n\r\n", "400"},
           {"GET / HTTP/1.1\r\nConnection: close\r\n\r\n", "400"},
           {"GET /healthz HTTP/1.1\r\nX: " + std::string(20'000, 'x'), "431"},
           {head + "Content-Length: 999999999999\r\n\r\n", "413"},
           {head + "Transfer-Encoding: chunked\r\n\r\nffff\r\n" + std::string(2001, ' '), "413"},
           {head + "Transfer-Encoding: chunked\r\n\r\n1;" + std::string(20'000, 'x'), "431"},
           {head + "Transfer-Encoding: gzip\r\n\r\n", "400"},
           {head + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", "400"},
           {head + "Content-Length: 1\r\nContent-Length: 2\r\n\r\n", "400"}}) {
    CAPTURE(bytes.substr(0, 300));
    raw_peer peer{host.url()};
    peer.send(bytes);
    CHECK(peer.await_end().substr(9, 3) == status);
  }
  CHECK(host.post("ann", ping, {{"Content-Type", "text/plain"}}).status == 415);
  CHECK(host.post("ann", ping, {{"Content-Type", "Application/JSON; charset=utf-8"}}).status ==
        200);
  auto odd = host.request_for("ann", ping);
  odd.body = "\xEF\xBB\xBF" + ping.dump(2) + "\r\n";
  CHECK(host.send(odd).status == 200);
  for (const auto& body : {std::string{}, std::string{"{"}, std::string(500, '[')}) {
    odd.body = body;
    CHECK(host.send(odd).status == 400);
  }
}

TEST_CASE("slow and idle peers are let go, and a slow call is not") {
  const two_tenants place{"[host]\nread_timeout_ms = 1000\nidle_timeout_ms = 1200"};
  hosted host{place};
  auto unfinished = host.request_for("ann", ping, {{"Content-Length", "1000"}});
  raw_peer caller{host.url()};
  caller.send(
      host.request_for("ann", call_request(1, "shell_run", {{"command", until_exists("go")}})));
  raw_peer silent{host.url()};
  raw_peer slow_head{host.url()};
  raw_peer slow_body{host.url()};
  raw_peer idle{host.url()};
  slow_head.send("POST /t/ann");
  slow_body.send(unfinished);
  idle.send(host.request_for("ann", ping));

  CHECK(silent.await_end().empty());
  CHECK_THAT(slow_head.await_end(), has("408"));
  CHECK_THAT(slow_body.await_end(), has("408"));
  CHECK_THAT(idle.await_end(), has("200 OK") && !has("408"));
  place.touch("go");
  CHECK_THAT(caller.await("exit_code"), has(R"("exit_code":0)"));
}

TEST_CASE("a peer that reads no replies is let go") {
  const two_tenants place{"host.read_timeout_ms = 300"};
  hosted host{place};
  raw_peer deaf{host.url()};
  const auto list = host.request_for("ann", request(1, "tools/list"));
  CHECK_THROWS([&] {
    for (int sent = 0; sent < 1'000'000; ++sent) deaf.send(list);
  }());
  CHECK(host.post("ann", ping).status == 200);
}

TEST_CASE("idle connections make room for new ones, and no tenant gets them all") {
  const two_tenants place{"host.max_connections = 8"};
  hosted host{place};
  const auto job = host.call("ann", "job_start", {{"command", "sleep 600"}})["job_id"];
  const auto wait = call_request(1, "job_status", {{"job_id", job}, {"wait_ms", 30'000}});
  std::list<raw_peer> peers;
  for (int count = 0; count < 20; ++count) peers.emplace_back(host.url());
  CHECK(host.post("bob", ping).status == 200);
  CHECK(peers.front().await_end().empty());

  for (int count = 0; count < 4; ++count)
    peers.emplace_back(host.url()).send(host.request_for("ann", wait));
  CHECK(eventually([&] { return host.post("ann", ping).status == 429; }));
  CHECK(host.post("bob", ping).status == 200);
  CHECK(host.call("ann", "job_cancel", {{"job_id", job}})["state"] == "cancelled");
}

TEST_CASE("large bodies are bounded for each tenant") {
  const two_tenants place{"limits.max_request_bytes = 200000"};
  hosted host{place};
  const auto large = request(1, "ping", {{"padding", std::string(150'000, 'x')}});
  std::list<raw_peer> uploads;
  for (int count = 0; count < 2; ++count) {
    auto promise =
        host.request_for("ann", {}, {{"Content-Length", "200000"}, {"Expect", "100-continue"}});
    uploads.emplace_back(host.url()).send(promise);
    uploads.back().await("Continue");
  }
  CHECK(host.post("ann", large).status == 429);
  CHECK(host.post("ann", ping).status == 200);
  CHECK(host.post("bob", large).status == 200);
  uploads.clear();
  CHECK(eventually([&] { return host.post("ann", large).status == 200; }));
}

TEST_CASE("a foreign Host or Origin is refused, and one that is allowed gets CORS") {
  const two_tenants place{
      "[host]\nallowed_hosts = ['MCP.example']\nallowed_origins = ['https://App.example:443/']"};
  hosted host{place};
  const auto status = [&](const char* name, const std::string& value) {
    return host.post("ann", ping, {{name, value}}).status;
  };
  for (const auto* name : {"localhost:1", "[::1]:80", "mcp.EXAMPLE"})
    CHECK(status("Host", name) == 200);
  for (const auto* name : {"evil.example", "127.0.0.1.evil.example", "localhost.evil.example"})
    CHECK(status("Host", name) == 403);
  for (const auto* origin :
       {"null", "http://localhost:1", "http://app.example", "https://evil.example"})
    CHECK(status("Origin", origin) == 403);
  CHECK(status("Origin", host.url().origin()) == 200);

  const auto preflight = host.send({"OPTIONS", "/t/ann/mcp", {{"Origin", "https://app.example"}}});
  CHECK(preflight.status == 204);
  CHECK(preflight.headers.get("Access-Control-Allow-Origin") == "https://app.example");
  CHECK(host.send({"GET", "/readyz", {{"Host", "10.0.0.7"}}}).status == 200);
}

TEST_CASE("serve answers the health routes when asked to, and readiness follows the store") {
  const scratch place;
  server mcp{place, {.flags = {"--health-listen", "localhost:0"}}};
  const auto address = http::authority::parse(
      place.await_event({{"event", "server_start"}}).at("listen").get<std::string>());
  os::http_client probe{{.authority = address.value()}};
  CHECK(probe.send({"GET", "/readyz"}, {}).status == 200);
  CHECK(probe.send({"POST", "/t/ann/mcp"}, {}).status == 404);

  fs::remove_all(place.state / "store");

  CHECK(probe.send({"GET", "/readyz"}, {}).status == 503);
  CHECK(probe.send({"GET", "/healthz"}, {}).status == 200);
  mcp.finish();
  CHECK(mcp.await_exit() == 0);
  CHECK(run_program(place, {"serve", "--health-listen", "8080"}).status == 2);
}

TEST_CASE("strangers who leave their replies unread keep nobody out") {
  const two_tenants place{"[host]\nmax_connections = 4\nread_timeout_ms = 600000"};
  hosted host{place};
  std::string pages;
  for (int count = 0; count < 1000; ++count)
    pages += "GET /console HTTP/1.1\r\nHost: localhost\r\n\r\n";
  std::list<raw_peer> deaf;
  const auto refusals = [&] {
    const auto metrics = host.get_as_admin("/metrics");
    REQUIRE(metrics.status == 200);
    return metrics.body.substr(metrics.body.find(R"(code="401")"), 20);
  };
  for (int count = 0; count < 4; ++count) {
    deaf.emplace_back(host.url()).send(pages);
    deaf.back().await("401");
    std::string before;
    REQUIRE(eventually([&] { return std::exchange(before, refusals()) == before; }));
  }
  CHECK(host.post("ann", ping).status == 200);
}
