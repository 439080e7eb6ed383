#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/socket.h>

#include <future>

#include "base/descriptor.hpp"
#include "support/catch.hpp"
#include "transport/http/client.hpp"

using namespace bulkhead;

namespace {

constexpr milliseconds patience{30'000};
constexpr std::string_view fine = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";

/// A client, and a server on loopback whose part the test plays.
class exchange {
 public:
  void ask(const http::request& request, const os::http_client::bounds& limits = {patience}) {
    response_ = std::async([this, request, limits] { return client_.send(request, limits); });
  }

  /// Returns the request, which has come once it ends in `ending`.
  std::string answer(std::string_view bytes, std::string_view ending = "\r\n\r\n") {
    if (!peer_) {
      REQUIRE(os::is_readable(listener_.get(), patience));
      peer_ = os::descriptor{::accept(listener_.get(), nullptr, nullptr)};
    }
    std::string request;
    for (std::array<char, 4096> block{}; !request.ends_with(ending);) {
      const auto size = ::recv(peer_.get(), block.data(), block.size(), 0);
      REQUIRE(size > 0);
      request.append(block.data(), static_cast<std::size_t>(size));
    }
    ::send(peer_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    return request;
  }

  void hang_up() { peer_ = {}; }
  http::response response() { return response_.get(); }
  const http::url& url() const { return url_; }

 private:
  static http::url listen_on(const os::descriptor& socket) {
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    os::checked(::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), size), "bind");
    os::checked(::listen(socket.get(), 4), "listen");
    ::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size);
    return {.authority = {"127.0.0.1", ntohs(address.sin_port)}};
  }

  os::descriptor listener_{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  http::url url_ = listen_on(listener_);
  os::http_client client_{url_};
  std::future<http::response> response_;
  os::descriptor peer_;
};

}  // namespace

TEST_CASE("the HTTP client sends what it is given, to the server itself, and follows no redirect") {
  const exchange proxy;
  ::setenv("http_proxy", proxy.url().origin().c_str(), 1);
  exchange server;
  server.ask({"POST", "/a/../b?c[]", {{"Empty", ""}}, "body"});

  const auto request = server.answer(
      "HTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\n"
      "HTTP/1.1 307 Moved\r\nLocation:  /else \r\nContent-Length: 0\r\n\r\n",
      "body");
  const auto response = server.response();
  ::unsetenv("http_proxy");

  CHECK(request == fmt::format("POST /a/../b?c[] HTTP/1.1\r\nHost: {}\r\nEmpty:\r\n"
                               "Content-Length: 4\r\n\r\nbody",
                               server.url().authority.text()));
  CHECK(response.status == 307);
  CHECK(response.headers == http::header_list{{"Location", "/else"}, {"Content-Length", "0"}});
}

TEST_CASE("a request that a kept connection may have carried is not sent again") {
  exchange server;
  server.ask({"GET", "/"});
  server.answer(fine);
  CHECK(server.response().body == "ok");

  server.ask({"POST", "/", {}, "once"});
  server.answer("", "once");
  server.hang_up();

  CHECK_THROWS_WITH(server.response(), has("hung up without an answer"));
}

TEST_CASE("a connection that the server closed while it was idle is replaced") {
  exchange server;
  for (int round = 0; round < 2; ++round) {
    server.ask({"POST", "/", {}, "body"});
    server.answer(fine, "body");
    CHECK(server.response().body == "ok");
    server.hang_up();
  }
}

TEST_CASE("the HTTP client refuses an answer past its limits, without waiting for the rest") {
  std::string many_headers;
  while (many_headers.size() < 70'000) many_headers += "Name: a value of some length\r\n";
  const auto [rest, cause] = GENERATE_COPY(table<std::string, std::string>(
      {{"Content-Length: 11\r\n\r\n", "answer is over 10 bytes"},
       {"Transfer-Encoding: chunked\r\n\r\nb\r\n0123456789a\r\n", "answer is over 10 bytes"},
       {many_headers, "headers are over"}}));
  exchange server;
  server.ask({"GET", "/"}, {patience, 10});

  server.answer("HTTP/1.1 200 OK\r\n" + rest);

  CHECK_THROWS_WITH(server.response(), has(cause));
}

TEST_CASE("the HTTP client gives up on a silent server when it is stopped, or its time is over") {
  exchange server;
  std::stop_source stop;
  server.ask({"GET", "/"}, {.time = std::chrono::hours{1}, .stop = stop.get_token()});
  server.answer("");
  stop.request_stop();
  CHECK_THROWS_WITH(server.response(), server.url().origin() + ": stopped");

  server.ask({"GET", "/"}, {milliseconds{20}});
  CHECK_THROWS_WITH(server.response(), has("no answer within"));
}

TEST_CASE("a header cannot carry a second one") {
  exchange server;
  server.ask({"GET", "/", {{"Name", "a\r\nOther: b"}}});
  CHECK_THROWS_WITH(server.response(), has("the header Name has a line end"));
}
