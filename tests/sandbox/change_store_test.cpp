// What is kept stays bounded, whole and out of reach.
#include <csignal>

#include "changes.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

constexpr std::uint64_t max_bytes = 8 << 20;
const std::string small_store = fmt::format("changes.max_bytes = {}", max_bytes);

std::string fill(const std::string& name, int kibibytes) {
  return fmt::format("head -c {}K /dev/urandom > {}; ", kibibytes, name);
}

bool is_undoable(server& mcp, const json& change) {
  return mcp.call("fs_changes", {{"change_id", change["change_id"]}})["undoable"] == true;
}

}  // namespace

TEST_CASE("equal content is kept once, and an append copies nothing") {
  const scratch place;
  const int size = GENERATE(900, 6000);
  shell(place, fill("a", size) + "cp a b; cp a c; cp a d; truncate -s 1G huge");
  server mcp{place};
  const auto first = changes_of(mcp, "rm a; echo > b; rm c; echo line >> huge");
  changes_of(mcp, "echo > d");
  CHECK(stored_bytes(place) < std::uint64_t{1024} * (size + 200));
  undo(mcp, first, {{"since", true}});
  CHECK(shell(place, "cmp a b; cmp a c; cmp a d; stat -c %s a huge") ==
        fmt::format("{}\n{}", size * 1024, 1 << 30));
  CHECK(stored_bytes(place) < std::uint64_t{1024} * (size + 300));
}

TEST_CASE("large files that differ only between the samples are kept apart") {
  const scratch place;
  shell(place,
        fill("a", 6000) + "cp -p a b; printf other | dd of=b bs=1 seek=100000 conv=notrunc 2>&1");
  server mcp{place};
  const auto before = tree_at(place.root);
  undo(mcp, changes_of(mcp, "rm a b"));
  CHECK(tree_at(place.root) == before);
}

TEST_CASE("sparse files are compared by their data, wherever that lies") {
  const scratch place{"changes.max_bytes = 1_000_000_000_000\njobs.min_free_bytes = 0"};
  shell(place,
        "truncate -s 3G a b c d; at() { echo x | dd of=$1 bs=1 seek=$2 conv=notrunc 2>&1; }; "
        "at a 100000; at b 100000; at c 2000100000");
  server mcp{place};
  undo(mcp, changes_of(mcp, "rm a b c d"));
  CHECK(shell(place,
              "for f in a b c d; do for at in 100000 2000100000; do "
              "od -An -tx1 -j $at -N 1 $f; done; done | xargs") == "78 00 78 00 00 78 00 00");
}

TEST_CASE("builds do not push out a person's files, and the oldest of those go first") {
  const scratch place{small_store};
  shell(place, "echo gen/ > .gitignore; mkdir gen; " + fill("thesis", 2000));
  server mcp{place};
  const auto morning = changes_of(mcp, "rm thesis");
  json build;
  for (int round = 0; round < 5; ++round) {
    build = changes_of(mcp, "for n in $(seq 30); do " + fill("gen/$n", 300) + "done");
    CHECK(stored_bytes(place) <= max_bytes);
  }
  CHECK(build["undoable"] == false);
  CHECK(build["not_kept"] == json{"gen/"});
  CHECK(is_undoable(mcp, morning));

  std::vector<json> later;
  for (int round = 0; round < 4; ++round) {
    shell(place, fill("data", 2000));
    later.push_back(changes_of(mcp, "rm data"));
    CHECK(later.back()["undoable"] == true);
    CHECK(stored_bytes(place) <= max_bytes);
  }
  CHECK(try_undo(mcp, morning).error == "not_found");
  CHECK(is_undoable(mcp, later[2]));
}

TEST_CASE("a build pushes out other builds, and not data that git ignores") {
  const scratch place{small_store};
  const std::string data = GENERATE("data/survey", "photo.raw");
  shell(place,
        "printf 'data/\\n*.raw\\n' > .gitignore; mkdir build data; for n in {a..z}; do printf "
        "'\\0' > $n.o; done; " +
            fill(data, 3000));
  server mcp{place};
  const auto morning = changes_of(mcp, "rm *.o " + data);
  for (int round = 0; round < 6; ++round) changes_of(mcp, fill("build/x", 3000));
  CHECK(is_undoable(mcp, changes_of(mcp, "rm build/x")));
  CHECK(is_undoable(mcp, morning));
  CHECK(stored_bytes(place) <= max_bytes);
}

TEST_CASE("within one command, a person's files take the place of build output") {
  const scratch place{small_store};
  shell(place, "mkdir target; for n in $(seq 30); do " + fill("target/$n", 300) + "done; " +
                   fill("thesis", 3000) + fill("video", 9000));
  server mcp{place};
  const auto thesis = place.read("thesis");
  const auto reply = mcp.run("rm -r target video thesis");
  CHECK(reply["changes"]["undoable"] == false);
  CHECK(reply["changes"]["not_kept"] == json::array({"video", "target/"}));
  CHECK_THAT(reply.text, has("cannot be undone whole"));
  CHECK(try_undo(mcp, reply["changes"]).error == "conflict");
  CHECK(fs::is_empty(place.root));
  undo(mcp, reply["changes"], {{"partial", true}});
  CHECK((place.read("thesis") == thesis));
}

TEST_CASE("neither opening a large file nor a refused undo pushes anything out") {
  const scratch place{small_store};
  shell(place, "git init -q; ln -s ../../x .git/hooks/pre-commit; " + fill("thesis", 3000) +
                   fill("db", 6000));
  server mcp{place};
  const auto morning = changes_of(mcp, "rm thesis .git/hooks/pre-commit; " + fill("new", 6000));
  CHECK(mcp.run("exec 3<>db")["changes"].is_null());
  changes_of(mcp, "touch later");
  CHECK(try_undo(mcp, morning).error == "denied");
  CHECK(fs::file_size(place.root / "new") == 6000 << 10);
  undo(mcp, morning, {{"paths", {"thesis"}}});
  CHECK(stored_bytes(place) <= max_bytes);
}

TEST_CASE("an undo that could not be undone goes ahead only when it is told to") {
  const scratch place{small_store};
  server mcp{place};
  const auto change = changes_of(mcp, fill("made", 9000));
  CHECK(try_undo(mcp, change)["not_kept"] == json{"made"});
  CHECK(undo(mcp, change, {{"partial", true}, {"dry_run", true}})["undoable"] == false);
  CHECK(undo(mcp, change, {{"partial", true}})["undoable"] == false);
  CHECK(fs::is_empty(place.root));
  CHECK(stored_bytes(place) <= max_bytes);
}

TEST_CASE("a journal that outgrows the store says that it has gaps") {
  const scratch place{"changes.max_bytes = 1048576"};
  server mcp{place};
  const auto reply = mcp.run("seq 4000 | xargs touch", {{"timeout_ms", 30'000}});
  CHECK(reply["changes"]["undoable"] == false);
  CHECK_THAT(reply.text, has("at least"));
  CHECK(stored_bytes(place) <= 1 << 20);
}

TEST_CASE("a loop that appends line by line leaves a short journal") {
  const scratch place;
  server mcp{place};
  const auto change = changes_of(mcp, "for n in $(seq 3000); do echo $n >> log; done");
  CHECK(std::stoi(shell(place, "cat ../state/changes/*/chg_*/journal | grep -c ^step")) < 300);
  undo(mcp, change);
  CHECK(fs::is_empty(place.root));
}

TEST_CASE("changes go when they are past their time") {
  const scratch place{"changes.retention_days = 0.00001"};
  server mcp{place};
  changes_of(mcp, "echo 1 > a");
  CHECK(eventually([&] { return mcp.call("fs_changes")["changes"].empty(); }));
  CHECK(shell(place, "find ../state/changes -name 'chg_*' -o -path '*/pool/*'").empty());
}

TEST_CASE("on another file system copies are kept, and give way when it runs low", "[namespaces]") {
  const scratch place;
  shell(place, fill("a", 3000) + fill("b", 3000) + "echo 1 > c");
  server mcp{place, after_mounting("mkdir ../state; mount -t tmpfs -o size=32m none ../state")};
  const auto before = tree_at(place.root);
  undo(mcp, changes_of(mcp, "rm a b"));
  CHECK(tree_at(place.root) == before);
  const auto removal = changes_of(mcp, "rm a b");

  mcp.run("head -c 30M /dev/zero > /tmp/filler");
  CHECK(mcp.await_end(mcp.start("true"))["state"] == "completed");
  CHECK(mcp.call("fs_changes", {{"change_id", removal["change_id"]}})["not_kept"] ==
        json::array({"a", "b"}));

  mcp.run("cat /dev/zero > /tmp/more");
  const auto unkept = mcp.run("rm c");
  CHECK(unkept["exit_code"] == 0);
  CHECK(unkept["changes"]["undoable"] == false);
  CHECK(unkept["changes"]["not_kept"] == json{"c"});
}

TEST_CASE("no command reaches what is kept") {
  const scratch place;
  shell(place, "echo precious | tee a b > c; echo other > d; echo third > e");
  server mcp{place};
  const auto before = tree_at(place.root);
  const auto reply = mcp.run(
      "exec 3<a 4>>d; rm a d; echo x > /proc/self/fd/3; chmod 0 /proc/self/fd/3; "
      "ln -L /proc/self/fd/3 again && echo x > again; truncate -s0 /proc/self/fd/3; echo x >&4; "
      "ln e f; rm e; echo x > f; rm b c; cat /proc/$PPID/fd/*/pool/*; grep -rs precious " +
      (place.state / "changes").string());
  CHECK(reply["stdout"] == "");
  undo(mcp, reply["changes"]);
  CHECK(tree_at(place.root) == before);
}

TEST_CASE("what was kept survives the death of the server, the keeper and the warden") {
  const scratch place;
  shell(place, "mkdir d; echo 1 > d/a; echo 2 > b");
  const auto before = tree_at(place.root);
  server first{place};
  const auto job = first.start("rm -r d; exec 3>b; echo half >&3; echo ready; sleep 600");
  first.await_output(job, "ready");
  first.stop(SIGKILL);
  const auto pid_in = [&](const char* file) {
    return std::stoi(
        shell(place, fmt::format("grep ^pid ../state/jobs/{}/{} | cut -d' ' -f3", job, file)));
  };
  const std::array victims{pid_in("started"), pid_in("shell")};
  const auto [keeper_dies, warden_dies] =
      GENERATE(table<bool, bool>({{true, false}, {false, true}, {true, true}}));
  if (keeper_dies) ::kill(victims[0], SIGSTOP);
  if (warden_dies) ::kill(victims[1], SIGKILL);
  if (keeper_dies) ::kill(victims[0], SIGKILL);
  REQUIRE(eventually([&] { return !is_alive(victims[0]) && !is_alive(victims[1]); }));

  server mcp{place};
  const auto change = mcp.await_end(job)["changes"];
  CHECK(paths_of(change) == "~b -d/a");
  REQUIRE(eventually([&] { return try_undo(mcp, change).error.empty(); }));
  CHECK(tree_at(place.root) == before);
}
