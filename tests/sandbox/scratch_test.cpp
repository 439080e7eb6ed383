// A workspace's /tmp and private home.
#include "support.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

std::string tmp_in(server& mcp) {
  return mcp.run("printf %s ${TMPDIR:-/tmp}").string("stdout");
}

}  // namespace

TEST_CASE("file tools and commands see the same /tmp, which lasts and is not the machine's") {
  const scratch place;
  const auto name = '/' + place.base.filename().string() + "-note";
  std::optional<server> mcp{place};
  const auto tmp = tmp_in(*mcp);
  CHECK((tmp == "/tmp") == has_namespaces());

  output_of(*mcp, fmt::format("echo 1 > {0}{1}; ln -s {0}{1} {0}/link; ln -s ~/config.toml {0}/out",
                              tmp, name));
  CHECK(mcp->call("fs_read", {{"path", tmp + "/link"}})["text"] == "1\n");
  CHECK(mcp->call("fs_read", {{"path", tmp + "/out"}}).error == "denied");
  const auto written =
      mcp->call("fs_write", {{"path", tmp + "/new/b"}, {"text", "2\n"}}).string("path");
  CHECK(mcp->call("fs_search", {{"path", tmp}, {"pattern", "2"}})["matches"][0]["path"] == written);
  mcp.emplace(place);
  CHECK(output_of(*mcp, fmt::format("cat {}{} {}", tmp, name, written)) == "1\n2\n");
  CHECK(mcp->run("cat b", {{"cwd", tmp + "/new"}})["stdout"] == "2\n");
  CHECK(mcp->call("fs_move", {{"path", written}, {"to", "b"}}).error.empty());
  CHECK_FALSE(fs::exists("/tmp" + name));
  if (!has_namespaces())
    CHECK_THAT(first_blocked(mcp->run("echo > /tmp" + name)), has("Use $TMPDIR"));
}

TEST_CASE("a cache lasts, and is not the user's own") {
  const scratch place;
  write_file(place.base / ".cache/tool/run", "the user's");
  const std::string file = "${XDG_CACHE_HOME:-~/.cache}/tool/run";
  REQUIRE(server{place}.run(
              fmt::format("mkdir -p $(dirname {0}); echo planted > {0}", file))["exit_code"] == 0);
  CHECK(server{place}.run("cat " + file)["stdout"] == "planted\n");
  CHECK(read_file(place.base / ".cache/tool/run") == "the user's");
}

TEST_CASE("a command cannot spoil the sandbox's own folders for the next") {
  const scratch place;
  server mcp{place};
  mcp.run("chmod 0 ${TMPDIR:-/tmp}/ ~");
  output_of(mcp, "mktemp; mkdir -p ${XDG_CACHE_HOME:-~/.cache}");
}

TEST_CASE("past their bound, a writer is stopped and nothing more is taken until room is made") {
  const scratch place{"sandbox.max_scratch_bytes = 2_000_000"};
  server mcp{place};
  const auto tmp = tmp_in(mcp);
  const auto bystander = mcp.start("rm $(mktemp); echo begun; sleep 600");
  mcp.await_output(bystander, "begun");

  const auto writer = mcp.await_end(
      mcp.start(fmt::format("exec > {}/big; head -c 3000000 /dev/zero; sleep 600", tmp)));

  CHECK(writer["limit"] == "scratch_space");
  CHECK_THAT(first_blocked(mcp.run("echo > " + tmp + "/more")), has("max_scratch_bytes"));
  CHECK_THAT(mcp.call("fs_write", {{"path", tmp + "/more"}, {"text", "x"}}).text,
             has("max_scratch_bytes"));
  CHECK(mcp.run("touch here; rm " + tmp + "/big")["exit_code"] == 0);
  CHECK(mcp.run("echo > " + tmp + "/more")["exit_code"] == 0);
  CHECK(mcp.status(bystander)["state"] == "running");
}

TEST_CASE("they are cleaned after the retention time, and no link in them is followed") {
  const scratch place{"jobs.retention_days = 0.00001"};
  write_file(place.base / "other/kept", "");
  REQUIRE(server{place}.run(
              "c=${XDG_CACHE_HOME:-~/.cache}; mkdir -p $c/d; touch $c/d/old ${TMPDIR:-/tmp}/old; "
              "ln -s ~/other $c/link; chmod 500 $c/d")["exit_code"] == 0);
  const auto old_files = [&] {
    return shell(place, "find ../state -name old 2>/dev/null | wc -l || true");
  };
  REQUIRE(old_files() == "2");

  CHECK(eventually([&] {
    server{place, rooted_at(place.base / "other")}.run("true");
    return old_files() == "0";
  }));
  CHECK(fs::exists(place.base / "other/kept"));
}
