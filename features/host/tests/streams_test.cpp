#include "support/catch.hpp"
#include "support/tenants.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("a silent stream gets comments, so that a proxy keeps it open") {
  const two_tenants place{
      "host.idle_timeout_ms = 250\ngovernance.external_mcp_execution_enabled = true"};
  hosted host{place};
  const auto listen = stateless(request(1, "subscriptions/listen"));
  auto opening = host.request_for("ann", listen, mirrored_headers(listen));
  opening.headers.emplace_back("Accept", "application/json, text/event-stream");
  if (GENERATE(false, true)) {
    opening = host.request_for("ann", {});
    opening.method = "GET";
    opening.body.clear();
  }
  std::string comments;
  for (int count = 0; count < 8; ++count) comments += "3\r\n:\n\n\r\n";

  raw_peer stream{host.url()};
  stream.send(opening);

  CHECK_THAT(stream.await(comments), has("text/event-stream") && has(comments));
}
