#include <fmt/core.h>

#include "support/catch.hpp"
#include "support/tenants.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

/// It answers with the head that it got, and tries to keep the connection. After an upgrade it
/// shouts back.
constexpr const char* mirror = R"(import socket
door = socket.create_server(("127.0.0.1", 8000)); print("ready")
while True:
    peer = door.accept()[0]; head = peer.recv(9999)
    if b"Upgrade: " in head:
        peer.sendall(b"HTTP/1.1 101 Switching\r\nUpgrade: shout\r\nConnection: Upgrade\r\n\r\nhello ")
        while data := peer.recv(99): peer.sendall(data.upper())
    else:
        peer.sendall(b"HTTP/1.1 200 OK\r\nConnection: keep-alive\r\nX-Accel-Redirect: /x\r\nContent-Length: %d\r\n\r\n" % len(head) + head)
)";

std::string start_mirror(const scratch& place, hosted& host) {
  place.write("mirror.py", mirror);
  const auto started =
      host.call("ann", "job_start", {{"command", "python3 mirror.py"}, {"until", "ready"}});
  return http::url::parse(started["ports"][0]["url"].get<std::string>()).value().authority.text();
}

}  // namespace

TEST_CASE("a job's port has a URL that only its tenant opens, and the job never sees how") {
  const two_tenants place;
  hosted host{place};
  const auto name = start_mirror(place, host);
  const auto visit = [&](const std::string& target, http::header_list headers) {
    headers.emplace_back("Host", name);
    return host.send({"GET", target, std::move(headers)});
  };
  const auto bearer = [&](const char* who) {
    return http::header_list{{"Authorization", "Bearer " + host.token_of(who)}};
  };

  const auto page = visit("/console?a=b", bearer("ann"));

  CHECK_THAT(page.body, has("GET /console?a=b HTTP/1.1") && !has("bh_"));
  CHECK(page.headers.get("Connection") == "close");
  CHECK_FALSE(page.headers.get("X-Accel-Redirect"));
  for (const auto& headers : {http::header_list{}, bearer("bob"), bearer("--admin")})
    CHECK(visit("/", headers).status == 401);

  const auto link_of = [&](const char* who, const char* port) {
    return http::url::parse(
               json::parse(host.ask_as(who, "POST", std::string{"previews/"} + port).body)["link"]
                   .get<std::string>())
        .value();
  };
  CHECK(link_of("bob", "8000").authority.text() != name);
  for (const auto& wrong : {link_of("bob", "8000"), link_of("ann", "8001")})
    CHECK(visit(wrong.target, {}).status == 401);
  const std::string set{visit(link_of("ann", "8000").target, {}).headers.get("Set-Cookie").value()};
  const auto cookie = "own=1; " + set.substr(0, set.find(';'));
  CHECK_THAT(visit("/", {{"Cookie", cookie}, {"Authorization", "Basic own"}}).body,
             has("Cookie: own=1\r\n") && has("Basic own") && !has("bulkhead_preview"));
  CHECK(visit("/", {{"Cookie", cookie}, {"Origin", link_of("bob", "8000").origin()}}).status ==
        403);
  CHECK(visit("/",
              {{"Cookie", cookie}, {"Sec-Fetch-Site", "same-site"}, {"Sec-Fetch-Mode", "no-cors"}})
            .status == 403);
  CHECK(host.send({"GET", "/console", {{"Origin", "http://" + name}}}).status == 403);
}

TEST_CASE("a preview carries an upgraded connection both ways, until its tenant goes") {
  const two_tenants place;
  hosted host{place};
  const auto name = start_mirror(place, host);
  raw_peer peer{host.url()};
  peer.send(
      fmt::format("GET / HTTP/1.1\r\nHost: {}\r\nAuthorization: Bearer {}\r\nConnection: "
                  "Upgrade\r\nUpgrade: shout\r\n\r\n",
                  name, host.token_of("ann")));
  CHECK_THAT(peer.await("hello "), has("HTTP/1.1 101 "));

  peer.send("there");
  CHECK_THAT(peer.await("THERE"), has("hello THERE"));

  const auto closed = host.send(
      {"GET",
       "/",
       {{"Host", "9" + name.substr(1)}, {"Authorization", "Bearer " + host.token_of("ann")}}});
  CHECK(closed.status == 502);
  write_file(place.config, "[host]");
  host.reload();
  CHECK(peer.await_end().ends_with("THERE"));
}
