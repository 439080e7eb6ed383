// File tools that change much in one call, and what they may reach.
#include "changes.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

json edit(const char* path, const char* from, const char* to) {
  return {{"path", path}, {"old", from}, {"new", to}};
}

}  // namespace

TEST_CASE("one call edits many files, as one change") {
  const scratch place;
  shell(place, "echo one > a; echo two > b; ln a twin");
  const auto before = tree_at(place.root);
  server mcp{place};

  const auto done = mcp.call(
      "fs_edit",
      {{"edits", {edit("a", "one", "1"), edit("b", "two", "2"), edit("./twin", "1", "11")}}});

  CHECK(place.read("a") + place.read("b") == "11\n2\n");
  CHECK(done["replacements"] == 3);
  CHECK(paths_of(done["changes"]) == "~a ~b");
  undo(mcp, done["changes"]);
  CHECK(tree_at(place.root) == before);
}

TEST_CASE("every edit that misses is named, and no file is changed") {
  const scratch place;
  shell(place, "echo one > a; echo two two > b; echo three > c");
  const auto before = tree_at(place.root);
  server mcp{place};

  const auto refused =
      mcp.call("fs_edit", {{"edits",
                            {edit("a", "one", "1"), edit("b", "two", "2"), edit("b", "five", "5"),
                             edit("c", "six", "6"), edit("gone", "x", "y")}}});

  CHECK_THAT(refused.text, !has("edit 1") && has("edit 2 occurs 2 times") && has("edit 3 is not") &&
                               has("edit 4 is not") && has("gone"));
  CHECK(tree_at(place.root) == before);
}

TEST_CASE("files that were edited are put back when a later one cannot be written") {
  const scratch place;
  shell(place, "echo one > a; mkdir closed; echo two > closed/b; chmod -R a-w closed");
  const auto before = tree_at(place.root);
  server mcp{place};

  CHECK(mcp.call("fs_edit", {{"edits", {edit("a", "one", "1"), edit("closed/b", "two", "2")}}})
            .error == "denied");
  CHECK(tree_at(place.root) == before);
  shell(place, "chmod -R u+w closed");
}

TEST_CASE("a write makes a script that runs, and says what it replaced") {
  const scratch place;
  server mcp{place};

  const auto made = mcp.call(
      "fs_write", {{"path", "run"}, {"text", "#!/bin/sh\necho hi\n"}, {"executable", true}});
  CHECK(made["replaced"].is_null());
  CHECK(mcp.run("./run")["stdout"] == "hi\n");

  const auto again =
      mcp.call("fs_write", {{"path", "run"}, {"text", "x"}, {"expect_version", made["version"]}});
  CHECK(again["replaced_size"] == 18);
  CHECK_THAT(again.text, has("replaced 18 bytes"));
}

TEST_CASE("a file, a link or a folder is deleted, and comes back") {
  const scratch place;
  give_git_name(place);
  shell(
      place,
      "mkdir -p tree/in/empty kept; seq 9 > tree/in/file; ln -s ../kept tree/out; ln -s kept link; "
      "touch file kept/file; git init -q tree/repo");
  const auto before = tree_at(place.root);
  server mcp{place};

  CHECK_THAT(mcp.call("fs_delete", {{"path", "tree"}}).text, has("Set `recursive`"));
  CHECK(mcp.call("fs_delete", {{"path", "missing"}}).error == "not_found");
  for (const auto* path : {"file", "link", "tree"}) {
    const auto done = mcp.call("fs_delete", {{"path", path}, {"recursive", true}});
    INFO(done.text);
    CHECK_FALSE(fs::exists(fs::symlink_status(place.root / path)));
    CHECK(place.has_file("kept/file"));
    undo(mcp, done["changes"]);
    CHECK(tree_at(place.root) == before);
  }
}

TEST_CASE("a root, and what lies outside, is not deleted") {
  const scratch place;
  shell(place, "touch file ../outside; ln -s .. up");
  const auto before = tree_at(place.root);
  server mcp{place};

  for (const auto* path : {".", "..", "../outside", "up/outside", "../state"})
    CHECK(mcp.call("fs_delete", {{"path", path}, {"recursive", true}}).error == "denied");
  CHECK(tree_at(place.root) == before);
  CHECK(fs::exists(place.base / "outside"));
}

TEST_CASE("file tools read what a command reads, and no more") {
  const scratch place;
  shell(place, "mkdir ../.ssh; echo key > ../.ssh/id_rsa; echo diary > ../diary");
  server mcp{place};

  CHECK_THAT(mcp.call("fs_read", {{"path", "/usr/include/stdio.h"}}).text, has("printf"));
  CHECK(mcp.call("fs_search", {{"path", "/usr/include"}, {"glob", "errno.h"}})["matches"].size() >
        1);
  for (const auto& path : {place.base / ".ssh/id_rsa", place.base / "diary", place.config,
                           fs::path{"/proc/self/environ"}})
    CHECK(mcp.call("fs_read", {{"path", path}}).error == "denied");
  CHECK(mcp.call("fs_write", {{"path", "/usr/include/new.h"}, {"text", ""}}).error == "denied");

  place.touch("lib/ours.h");
  CHECK(mcp.call("fs_search", {{"glob", "/lib/**"}})["matches"] ==
        json::array({{{"path", "lib/ours.h"}}}));

  server reader{place, {.flags = {"--profile", "knowledge"}}};
  CHECK(reader.call("fs_read", {{"path", "/usr/include/stdio.h"}}).error == "denied");
}

TEST_CASE("a home folder inside a system folder stays closed to the file tools", "[namespaces]") {
  const scratch place;
  server mcp{place, after_mounting("mount -t tmpfs none /opt; mkdir /opt/home; echo word | tee "
                                   "/opt/tool > /opt/home/diary; export HOME=/opt/home")};

  CHECK(mcp.run("grep -rl word /opt")["stdout"] == "/opt/tool\n");
  CHECK(mcp.call("fs_search",
                 {{"path", "/opt"}, {"pattern", "word"}, {"files_only", true}})["matches"] ==
        json::array({{{"path", "/opt/tool"}}}));
  CHECK(mcp.call("fs_read", {{"path", "/opt/home/diary"}}).error == "denied");
}
