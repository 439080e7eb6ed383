#include <csignal>

#include "support/catch.hpp"
#include "support/standbys.hpp"
#include "support/tenants.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("the queues of a host that has stopped go on, but not that of a tenant it removed") {
  const std::string top = "jobs.max_running = 1\n";
  const two_tenants place{top};
  hosted host{place};
  for (const char* tenant : {"ann", "bob"}) {
    host.call(tenant, "job_start", {{"command", until_exists("go")}});
    REQUIRE(host.call(tenant, "job_start", {{"command", "touch ran"}})["state"] == "queued");
  }
  write_file(place.config, top + "[tenants.ann]\nroots = ['root']");
  REQUIRE(host.reload()["event"] == "reload");

  ::kill(host.pid(), GENERATE(SIGTERM, SIGKILL));
  host.await_exit();
  const auto standby = await_standby(place);
  write_file(place.base / "bob/go", "");
  place.touch("go");

  CHECK(eventually([&] { return place.has_file("ran") && !is_alive(standby); }));
  CHECK_FALSE(fs::exists(place.base / "bob/ran"));
}
