// An undo or a file tool is killed at each of its steps in turn.
#include "sandbox/changes.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

const std::string files =
    "mkdir -p d/e; echo 1 > d/e/f; seq 9 > a; echo 3 > b; echo 4 > c; ln c twin; ln -s a link; "
    "truncate -s 2M log";

/// Makes the call in a server that is killed at that step. False if it has fewer steps.
bool is_killed_at(int step, const scratch& place, const std::vector<std::string>& words) {
  const auto note = place.base / "crashed";
  fs::remove(note);
  run_program(place, words, {},
              {.program = {CRASH_AT, "server", std::to_string(step), note, BULKHEAD_PROGRAM}});
  return fs::exists(note);
}

}  // namespace

TEST_CASE("an undo that is killed at any step is whole or rolled back at the next start") {
  const scratch place;
  shell(place, files);
  const auto before = tree_at(place.root);
  server mcp{place, {.flags = {"--sandbox"}}};
  const std::string id =
      changes_of(mcp,
                 "rm -r d; mv a t; mv b a; mv t b; echo x >> b; echo 5 > c; echo "
                 "6 >> log; ln -sfn b link; mkdir n; echo 7 > n/g; chmod 500 n")["change_id"];
  const auto after = tree_at(place.root);
  int step = 1;
  for (; is_killed_at(step, place, {"undo", id}); ++step) {
    CAPTURE(step);
    is_killed_at(step % 23 + 1, place, {"call", "fs_stat", "path=."});  // So is the rollback.
    REQUIRE(run_program(place, {"call", "fs_stat", "path=."}).status == 0);
    if (tree_at(place.root) == before) break;
    REQUIRE(tree_at(place.root) == after);
    REQUIRE(mcp.call("fs_changes")["changes"].size() == 1);
  }
  CHECK(step > 40);
  CHECK(tree_at(place.root) == before);
  undo(mcp, mcp.call("fs_changes")["changes"][0]);
  CHECK(tree_at(place.root) == after);
}

TEST_CASE("a file tool that was killed is not credited with what a later one wrote") {
  const scratch place;
  server mcp{place};
  mcp.call("fs_changes");
  for (int step = 1;; ++step) {
    CAPTURE(step);
    place.write("a", "first");
    if (!is_killed_at(step, place, {"call", "fs_write", "path=a", "text=killed"})) break;
    const auto left = place.read("a");
    const auto later = mcp.call("fs_write", {{"path", "a"}, {"text", "later"}})["changes"];
    mcp.call("fs_changes");
    undo(mcp, later);
    REQUIRE(place.read("a") == left);
    if (left == "first") continue;
    undo(mcp, mcp.call("fs_changes")["changes"][2]);
    REQUIRE(place.read("a") == "first");
  }
}

TEST_CASE("what a file tool changed before it was killed can be undone") {
  const scratch place;
  shell(place, files);
  const auto before = tree_at(place.root);
  const auto words = GENERATE(std::vector<std::string>{"call", "fs_write", "path=a", "text=new"},
                              std::vector<std::string>{"call", "fs_move", "path=d", "to=x/y"});
  server mcp{place};
  mcp.call("fs_changes");
  int undone = 0;
  for (int step = 1; is_killed_at(step, place, words); ++step) {
    CAPTURE(step);
    if (tree_at(place.root) == before) continue;
    undo(mcp, mcp.call("fs_changes")["changes"][0]);
    ++undone;
    REQUIRE(tree_at(place.root) == before);
  }
  CHECK(undone > 3);
}
