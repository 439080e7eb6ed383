// Moves between file systems.
#include "support/catch.hpp"
#include "support/pages.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

struct two_file_systems {
  tool_reply move(const std::string& from, const std::string& to) {
    return mcp.call("fs_move", {{"path", from}, {"to", to}});
  }
  std::string output_of(const std::string& command) {
    const auto reply = mcp.run("set -e; " + command);
    REQUIRE(reply["exit_code"] == 0);
    return reply.string("stdout");
  }

  const scratch place;
  server mcp{place,
             after_mounting("mkdir -p other busy/mount; mount -t tmpfs -o size=1m none other; "
                            "mount -t tmpfs none busy/mount")};
};

}  // namespace

TEST_CASE_METHOD(two_file_systems, "a file or a link moves to another file system") {
  output_of("echo text > file; chmod 751 file; touch -d @1000000000 file; ln -s nowhere link");

  CHECK(move("file", "other/new/file")["mode"] == "0751");
  CHECK(move("link", "other/link")["target"] == "nowhere");

  CHECK(output_of("ls -A . other; cat other/new/file; stat -c %Y other/new/file") ==
        ".:\nbusy\nother\n\nother:\nlink\nnew\ntext\n1000000000\n");
}

TEST_CASE_METHOD(two_file_systems, "a folder moves to another file system and back as it is") {
  output_of(
      "mkdir -p tree/{a/b,empty}; cd tree; seq 9999 > a/b/file; ln a/b/file twin; ln -s a/b link; "
      "mkfifo fifo; truncate -s 1G sparse; echo end >> sparse; echo x > $'caf\\xe9'; chmod 750 a");
  const auto description_of = [&](const std::string& folder) {
    return output_of(
        "cd " + folder +
        "; find . ! -type d -printf '%p %y %m %n %s %T@ %l\\n' -o -printf '%p %m %T@\\n' "
        "| sort; cksum twin; tail -c 4 sparse");
  };
  const auto before = description_of("tree");

  CHECK(move("tree", "other/tree")["type"] == "directory");
  CHECK(description_of("other/tree") == before);
  CHECK_FALSE(place.has_file("tree"));
  CHECK_THAT(move("other/tree", "back").text, has("Moved"));
  CHECK(description_of("back") == before);
  CHECK(output_of("ls -A other").empty());
}

TEST_CASE_METHOD(two_file_systems, "a move that is refused changes nothing, and leaves no folder") {
  output_of("mkdir tree; touch tree/small log; seq 999999 > tree/large");
  const auto log = os::open_file(place.root / "log", O_WRONLY);
  const auto before = output_of("find . | sort");

  CHECK_THAT(move("tree", "other/a/b/tree").text, has("No space left"));
  CHECK_THAT(move("tree/large", "other/a/b/large").text, has("No space left"));
  CHECK_THAT(move("busy", "other/a/busy").text, has("mounted at \"busy/mount\""));
  CHECK(move("log", "other/a/log").error == "conflict");
  CHECK(move("tree", "a/b/" + std::string(300, 'n')).error == "invalid_argument");

  CHECK(output_of("find . | sort") == before);
}

TEST_CASE("a folder that holds a mount is not deleted, even if that is of the same file system") {
  const scratch place;
  place.touch("kept/file");
  server mcp{place, after_mounting("mkdir -p tree/bound; mount --bind kept tree/bound")};

  CHECK(mcp.call("fs_delete", {{"path", "tree"}, {"recursive", true}}).error == "denied");
  CHECK(place.has_file("kept/file"));
}
