// What happens to a tenant's folders stays that tenant's trouble.
#include "support/catch.hpp"
#include "support/checks.hpp"
#include "support/tenants.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

/// Ann has a second root inside her first, which her own commands can replace.
void configure(const scratch& place, const std::string& top = {}) {
  write_file(place.config,
             top + "\n[tenants.ann]\nroots = ['ann', 'ann/in/sub']\n" + tenant_table(place, "bob"));
}

bool is_shown_in_trouble(hosted& host) {
  return host.get_as_admin("/metrics").body.find(R"(bulkhead_tenant_trouble{tenant="ann"} 1)") !=
         std::string::npos;
}

}  // namespace

TEST_CASE("a tenant's broken root stops no start or reload, is shown, and heals when repaired") {
  const auto [damage, cause] = GENERATE(table<std::string, std::string>(
      {{"chmod 000 ann/in/sub", "cannot read"},
       {"chmod 000 ann", "Permission denied"},
       {"rm -r ann", "No such file"},
       {"rm -r ann; touch ann", "Not a folder"},
       {"rmdir ann/in/sub; ln -s ../../bob ann/in/sub", "leads through a link"},
       {"rmdir ann/in/sub; ln -s / ann/in/sub", "the server's own"},
       {"rm -r ann/in; ln -s in ann/in", "levels of symbolic links"}}));
  const bool is_at_start = GENERATE(false, true);
  CAPTURE(damage, is_at_start);
  const scratch place;
  const auto in_base = [&](const std::string& script) { shell(place, "cd ..; " + script); };
  in_base("mkdir -p ann/in/sub");
  configure(place);
  std::optional<hosted> host;
  if (!is_at_start) host.emplace(place);

  in_base(damage);
  configure(place, "limits.mailbox = 7");
  if (is_at_start) host.emplace(place);
  if (!is_at_start) CHECK(host->reload()["event"] == "reload");

  CHECK(host->call("bob", "runtime_status")["limits"]["mailbox"] == 7);
  CHECK(host->run("bob", "true")["exit_code"] == 0);
  CHECK(host->send({"GET", "/readyz"}).status == 200);
  CHECK(host->post("ann", request(1, "ping")).status == (cause == "cannot read" ? 200 : 503));
  CHECK(host->post("ann", request(1, "ping"), {{"Authorization", "Bearer wrong"}}).status == 401);
  CHECK_THAT(place.await_event({{"event", "tenant_trouble"}, {"tenant", "ann"}}).dump(),
             has(cause));
  CHECK_THAT(json::parse(host->get_as_admin("/console/state").body)["troubles"].value("ann", ""),
             has(cause));
  CHECK(is_shown_in_trouble(*host));
  CHECK_THAT(check_report(place, {"doctor"}).reason("tenants"), has("tenants.ann") && has(cause));

  configure(place, "limits.mailbox = 9");  // It is not in force until a reload.
  in_base("chmod -Rf u+rwx ann || true; rm -rf ann; mkdir -p new/in/sub; mv new ann");

  REQUIRE(place.await_event({{"event", "tenant_repaired"}, {"tenant", "ann"}}) != nullptr);
  CHECK(host->run("ann", "touch in/sub/made")["exit_code"] == 0);
  CHECK(host->call("ann", "runtime_status")["limits"]["mailbox"] == 7);
  CHECK_FALSE(is_shown_in_trouble(*host));
}

TEST_CASE("a tenant that closes its own root can still see and cancel its jobs after a reload") {
  const two_tenants place;
  hosted host{place};
  host.token_of("--admin");  // The command line runs in her root.
  http_session ann{host, "ann"};
  const auto job = ann->start("chmod 000 .; echo closed; exec sleep 600");
  ann->await_output(job, "closed");

  CHECK(host.reload()["event"] == "reload");

  CHECK(is_shown_in_trouble(host));
  CHECK(ann->call("job_cancel", {{"job_id", job}})["state"] == "cancelled");
  fs::permissions(place.root, fs::perms::owner_all);
  CHECK(ann->run("true")["exit_code"] == 0);
}

TEST_CASE("a repair that would let two tenants meet is not taken") {
  const scratch place;
  write_file(place.config, "[tenants.ann]\nroots = ['later']\n" + tenant_table(place, "bob"));
  hosted host{place};

  fs::create_directory_symlink("bob", place.base / "later");

  CHECK_THAT(place.await_event({{"event", "reload_failed"}}).dump(), has("overlaps"));
  CHECK(host.post("ann", request(1, "ping")).status == 503);
  CHECK(host.run("bob", "true")["exit_code"] == 0);
}
