// What a large request may cost other tenants.
#include <csignal>

#include "support/catch.hpp"
#include "support/tenants.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

json large_write(const std::string& path, std::size_t bytes) {
  return call_request(1, "fs_write", {{"path", path}, {"text", std::string(bytes, 'x')}});
}

std::string answer_to_large_head(hosted& host, const std::string& tenant) {
  auto head =
      host.request_for(tenant, {}, {{"Content-Length", "16000000"}, {"Expect", "100-continue"}});
  head.body.clear();
  raw_peer peer{host.url()};
  peer.send(head);
  peer.finish_sending();
  return peer.await_end();
}

}  // namespace

TEST_CASE("a tenant over its rate is refused a large body by its head, and can still cancel") {
  const two_tenants place{"", "limits.max_calls_per_second = 1"};
  hosted host{place};
  REQUIRE(host.post("ann", large_write("first", 100'000)).status == 200);
  CHECK(place.has_file("first"));  // It was not counted twice.
  json job;
  REQUIRE(eventually([&] {
    job = host.call("ann", "job_start", {{"command", "sleep 600"}})["job_id"];
    return !job.is_null();
  }));

  CHECK(eventually([&] {
    return answer_to_large_head(host, "ann").find("over its rate") != std::string::npos;
  }));

  CHECK_THAT(answer_to_large_head(host, "bob"), has("100 Continue"));
  CHECK(host.call("ann", "job_cancel", {{"job_id", job}})["state"] == "cancelled");
}

TEST_CASE("what a reply would repeat must be short") {
  const two_tenants place;
  hosted host{place};
  const std::string text(100'000, 'x');
  for (const auto& message : {request(text, "ping"), json::array({request(text, "ping")}),
                              request(1, "ping", {{"_meta", {{"progressToken", text}}}})}) {
    const auto refused = host.post("ann", message);
    CHECK(refused.status == 400);
    CHECK_THAT(refused.body, has("over the limit of 65536 bytes") && !has("xxx"));
  }
}

TEST_CASE("large bodies that come together are each served, whichever senders hang up") {
  const two_tenants place;
  hosted host{place};
  std::vector<raw_peer> peers;
  for (int index = 0; index < 8; ++index) {
    peers.emplace_back(host.url())
        .send(host.request_for("ann", large_write(std::to_string(index), 3'000'000)));
    if (index % 2 == 1) peers.back().close();
  }
  auto broken = host.request_for("ann", large_write("broken", 100'000));
  broken.body.pop_back();

  CHECK_THAT(host.send(broken).body, has("Invalid JSON"));
  for (std::size_t index = 0; index < peers.size(); index += 2) {
    CHECK_THAT(peers[index].await("isError\":false"), has("200 OK"));
    CHECK(fs::file_size(place.root / std::to_string(index)) == 3'000'000);
  }
  ::kill(host.pid(), SIGTERM);
  CHECK(host.await_exit() == 0);
}
