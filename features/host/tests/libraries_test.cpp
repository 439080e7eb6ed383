// The libraries that are loaded only at their first use.
#include "support/catch.hpp"
#include "support/tenants.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("serve loads none of the libraries that only a host or a gateway needs") {
  const scratch place;

  const auto served = run_program(place, {"serve"}, "", {.env = {"LD_DEBUG=files"}});

  CHECK(served.status == 0);
  // Each line starts with its process. A sanitizer starts one of its own, with other libraries.
  const auto server = served.err.substr(0, served.err.find(':')) + ":\tfile=";
  CHECK_THAT(served.err, has(server + "liblmdb"));
  for (const auto* name : {"libcurl", "libssl", "libcjose", "libprometheus", "libboost", "libicu"})
    CHECK_THAT(served.err, !has(server + name));
}

TEST_CASE("a host that lacks its metrics writer says so, and finds it once it is back") {
  const two_tenants place;
  const auto program = install_copy(place);
  const auto writer = place.base / "prefix/libexec/bulkhead/metrics-writer.so";
  fs::rename(writer, place.base / "aside");
  hosted host{place, {.program = {program}}};

  const auto refused = host.get_as_admin("/metrics");
  CHECK(refused.status == 500);
  CHECK_THAT(refused.body, has("metrics-writer.so") && has("install Bulkhead again"));

  // An upgrade replaces the running program too.
  fs::remove(program);
  fs::rename(place.base / "aside", writer);
  CHECK_THAT(host.get_as_admin("/metrics").body, has("bulkhead_store_up 1"));
}
