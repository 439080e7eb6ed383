// What needs no cluster. The Node tests here have the rest.
#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

const std::string with_runner =
    "[runners.HPC]\r\nkind = 'Slurm'\r\nmax_cpus = 4\r\nmax_memory_mb = 1000\r\nbin_dir = "
    "'bin'\r\n";

json arguments_of_job_start(const scratch& place) {
  const auto tools = server{place}.ask("tools/list")["result"]["tools"];
  const auto tool = std::find_if(tools.begin(), tools.end(),
                                 [](const json& each) { return each["name"] == "job_start"; });
  return tool->at("inputSchema").at("properties");
}

void write_program(const fs::path& path, const std::string& script) {
  write_file(path, "#!/bin/sh\n" + script);
  fs::permissions(path, fs::perms::owner_all);
}

}  // namespace

TEST_CASE("settings that Slurm could not work with are refused") {
  const auto [written, message] = GENERATE(table<std::string, std::string>({
      {"kind = 'pbs'", R"(runners.a.kind must be "slurm")"},
      {"kind = 'slurm', sbatch_options = ['--arr=1-9']", "cannot have --arr"},
      {"kind = 'slurm', sbatch_options = ['--qos', 'high']", "each as one word"},
      {"kind = 'slurm', max_cpus = 2, default_cpus = 3", "from 1 to 2"},
  }));
  const auto refused = run_program(scratch{"runners.a = {" + written + "}"}, {"serve"});
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, has(message));
}

TEST_CASE("a runner's arguments are listed only if the settings have one") {
  const auto without = arguments_of_job_start(scratch{});
  const auto with = arguments_of_job_start(scratch{with_runner});
  for (const char* name : {"runner", "cpus", "memory_mb"}) {
    CHECK_FALSE(without.contains(name));
    CHECK(with.contains(name));
  }
  CHECK(with["runner"]["enum"] == json{"local", "hpc"});
}

TEST_CASE("what a runner cannot do is refused, and no job is made") {
  const auto [arguments, message] = GENERATE(table<json, std::string>({
      {{{"runner", "hpc"}, {"interactive", true}}, "cannot run an `interactive` job"},
      {{{"runner", "hpc"}, {"cpus", 5}}, "gives at most 4"},
      {{{"runner", "hpc"}, {"memory_mb", 1001}}, "gives at most 1000"},
      {{{"runner", "elsewhere"}}, "one of local, hpc"},
      {{{"cpus", 2}}, "Name a `runner`"},
  }));
  const scratch place{with_runner};
  server mcp{place};
  json asked = arguments;
  asked["command"] = "true";

  const auto refused = mcp.call("job_start", asked);

  CHECK(refused.error == "invalid_argument");
  CHECK_THAT(refused.text, has(message));
  CHECK(mcp.call("job_list")["jobs"].empty());
}

TEST_CASE("an idempotency key belongs to one runner") {
  const scratch place{with_runner};
  server mcp{place};
  mcp.start("true", {{"runner", "local"}, {"idempotency_key", "once"}});
  const auto again =
      mcp.call("job_start", {{"command", "true"}, {"runner", "hpc"}, {"idempotency_key", "once"}});
  CHECK(again.error == "conflict");
  CHECK_THAT(again.text, has("another runner"));
}

TEST_CASE("a sandboxed command cannot supply Slurm's programs") {
  const scratch place{"[runners.hpc]\nkind = 'slurm'"};
  write_program(place.root / "bin/sbatch", "echo sbatch of the root >&2; exit 1");
  const auto reason = [&](std::vector<std::string> flags) {
    server mcp{place,
               {.flags = std::move(flags), .env = {"PATH=" + (place.root / "bin").string()}}};
    return mcp.await_end(mcp.start("true", {{"runner", "hpc"}})).string("reason");
  };
  CHECK_THAT(reason({}), has("sbatch of the root"));
  CHECK_THAT(reason({"--sandbox"}), has("sbatch is not in the server's PATH"));
}

TEST_CASE("doctor passes on what a runner's controller says") {
  const scratch place{with_runner};
  write_program(place.base / "bin/squeue", "echo Unable to contact slurm controller >&2; exit 1");
  const auto report = run_program(place, {"doctor"});
  CHECK(report.status == 1);
  CHECK_THAT(report.out, has("runners.hpc: Unable to contact slurm controller"));
}
