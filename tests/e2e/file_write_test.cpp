#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <set>
#include <thread>

#include "support/catch.hpp"
#include "support/pages.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

tool_reply edit(server& mcp, const std::string& old_text, const std::string& new_text,
                json more = json::object()) {
  more.update({{"path", "file"}, {"edits", {{{"old", old_text}, {"new", new_text}}}}});
  return mcp.call("fs_edit", std::move(more));
}

}  // namespace

TEST_CASE("an edit changes its own bytes and no others") {
  const auto [before, old_text, new_text, after] =
      GENERATE(table<std::string, std::string, std::string, std::string>({
          {"a b\n", "b", R"($$ $& \1)", "a $$ $& \\1\n"},
          {"a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\n"},
          {"a\r\nb\r\nc", "c", "c\nd", "a\r\nb\r\nc\r\nd"},
          {"a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"},
          {"a\nb\r\nc\n", "b", "b\nB", "a\nb\r\nB\r\nc\n"},
          {"a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"},
          {"\xEF\xBB\xBFone\ncaf\xE9", "one", "1",
           "\xEF\xBB\xBF"
           "1\ncaf\xE9"},
      }));
  const scratch place;
  place.write("file", before);
  server mcp{place};

  CHECK(edit(mcp, old_text, new_text).error.empty());
  CHECK(place.read("file") == after);
}

TEST_CASE("an edit that is missing, ambiguous or empty writes nothing and says why") {
  const scratch place;
  const std::string text = "int a;\nif (ready) {\n\tstart(now);\n}\nint a;\naaa\n";
  place.write("file", text);
  server mcp{place};

  CHECK_THAT(edit(mcp, "if (ready) {\n    start(now);", "x").text,
             has("not_found") && has("line 2") && has("white space") && has("\tstart(now);"));
  CHECK_THAT(edit(mcp, "int a;", "x").text, has("conflict") && has("2 times, at lines 1, 5"));
  CHECK(edit(mcp, "aa", "x").error == "conflict");
  CHECK(edit(mcp, "", "x").error == "invalid_argument");
  const json second_fails{{{"old", "ready"}, {"new", "set"}}, {{"old", "absent"}, {"new", "x"}}};
  CHECK_THAT(mcp.call("fs_edit", {{"path", "file"}, {"edits", second_fails}}).text, has("edit 2"));
  CHECK(place.read("file") == text);
}

TEST_CASE("an edit that differs in line breaks is shown all the lines that it means") {
  const scratch place;
  place.write("file", "top\nint one;\n\nint two = f(a,\n            b);\nend\n");
  server mcp{place};

  CHECK(
      edit(mcp, "int one;\nint two = f(a,", "x")
          .text.ends_with("line 2, and differs only in white space:\nint one;\n\nint two = f(a,"));
  CHECK(edit(mcp, "f(a, b);", "x")
            .text.ends_with("only in white space:\nint two = f(a,\n            b);"));
  CHECK_THAT(edit(mcp, "  ;  ", "").text, !has("`new`"));
  CHECK_THAT(edit(mcp, "\t", "x").text, has("Nothing in it is close"));
  CHECK_THAT(edit(mcp, "int uno;", "int one;").text, has("not_found") && has("`new` is at line 2"));
}

TEST_CASE("edits apply in order, and a dry run shows the same diff") {
  const scratch place;
  place.write("file", "a\nb\na\n");
  server mcp{place};
  json arguments{
      {"path", "file"},
      {"edits", {{{"old", "a"}, {"new", "c"}, {"all", true}}, {{"old", "c\nb"}, {"new", "d\nb"}}}},
      {"dry_run", true}};

  const auto dry = mcp.call("fs_edit", arguments);
  CHECK(place.read("file") == "a\nb\na\n");
  arguments.erase("dry_run");
  const auto real = mcp.call("fs_edit", arguments);

  CHECK(place.read("file") == "d\nb\nc\n");
  CHECK(real["diff"] == "@@ -1,3 +1,3 @@\n-a\n+d\n b\n-a\n+c\n");
  CHECK(real["diff"] == dry["diff"]);
  CHECK(real["version"] == mcp.call("fs_stat", {{"path", "file"}})["version"]);
}

TEST_CASE("the mode and a symlink are kept") {
  const auto mode = GENERATE(as<fs::perms>{}, fs::perms{0755}, fs::perms{0600});
  const scratch place;
  place.write("real/target", "old");
  fs::permissions(place.root / "real/target", mode);
  fs::create_symlink("real/target", place.root / "file");
  server mcp{place};

  edit(mcp, "old", "new");
  mcp.call("fs_write", {{"path", "file"}, {"text", place.read("real/target") + "er"}});

  CHECK(place.read("real/target") == "newer");
  CHECK(fs::is_symlink(place.root / "file"));
  CHECK(fs::status(place.root / "real/target").permissions() == mode);
}

TEST_CASE("a reader sees the old file or the new one, never a part") {
  const scratch place;
  const std::array versions{std::string(300'000, 'a'), std::string(200'000, 'b')};
  place.write("file", versions[0]);
  server mcp{place};
  std::set<std::string> seen;

  {
    const std::jthread reader{[&](const std::stop_token& stop) {
      do seen.insert(place.read("file"));
      while (!stop.stop_requested());
    }};
    for (std::size_t turn = 0; turn < 40; ++turn)
      mcp.call("fs_write", {{"path", "file"}, {"text", versions.at(turn % 2)}});
  }

  for (const auto& version : versions) seen.erase(version);
  CHECK(seen.size() == 0);
  CHECK(place.read("file") == versions[1]);
}

TEST_CASE("edits of one file at once, from two servers, all land") {
  const scratch place{"limits.max_queue_ms = 60000"};
  std::string before;
  std::string after;
  for (int line = 0; line < 60; ++line) {
    before += fmt::format("<{}>\n", line);
    after += fmt::format("[{}]\n", line);
  }
  place.write("file", before);
  std::array servers{server{place}, server{place}};

  std::vector<int> ids;
  for (std::size_t line = 0; line < 60; ++line) {
    const json change{{"old", fmt::format("<{}>", line)}, {"new", fmt::format("[{}]", line)}};
    ids.push_back(servers.at(line % 2).begin("fs_edit", {{"path", "file"}, {"edits", {change}}}));
  }
  for (std::size_t line = 0; line < 60; ++line)
    CHECK(servers.at(line % 2).await(ids[line]).error.empty());

  CHECK(place.read("file") == after);
}

TEST_CASE("a write creates its parents, and honours its mode and the version it expects") {
  const scratch place;
  server mcp{place};
  const auto write = [&](const char* text, json more) {
    more.update({{"path", "a/b/file"}, {"text", text}});
    return mcp.call("fs_write", std::move(more));
  };

  CHECK(write("x", {{"expect_version", "v1"}}).error == "conflict");
  CHECK_FALSE(place.has_file("a"));
  const auto first = write("1", {{"mode", "create"}});
  CHECK(write("x", {{"mode", "create"}}).error == "conflict");
  CHECK(write("2", {{"expect_version", first["version"]}}).error.empty());
  CHECK(write("x", {{"expect_version", first["version"]}}).error == "conflict");
  CHECK(write("\r\n", {{"mode", "append"}})["size"] == 3);
  CHECK(place.read("a/b/file") == "2\r\n");
  CHECK(mcp.call("fs_write", {{"path", "a"}, {"text", "x"}}).error == "invalid_argument");
}

TEST_CASE("an edit refuses a stale version, and a file or a result above the limit") {
  const scratch place{"files.max_edit_bytes = 1024"};
  place.write("file", "a");
  server mcp{place};
  const auto version = mcp.call("fs_read", {{"path", "file"}})["version"];

  CHECK_THAT(edit(mcp, "a", std::string(2000, 'x')).text, has("files.max_edit_bytes"));
  CHECK(edit(mcp, "a", "b", {{"expect_version", version}}).error.empty());
  CHECK(edit(mcp, "b", "c", {{"expect_version", version}}).error == "conflict");
  place.write("file", "a" + std::string(2000, 'x'));
  CHECK_THAT(edit(mcp, "a", "b").text, has("files.max_edit_bytes"));
}

TEST_CASE("a move never overwrites, and moves a link itself") {
  const scratch place;
  place.write("a", "a");
  place.write("b", "b");
  fs::create_symlink("b", place.root / "link");
  server mcp{place};
  const auto move = [&](const char* from, const char* to) {
    return mcp.call("fs_move", {{"path", from}, {"to", to}});
  };

  CHECK(move("a", "b").error == "conflict");
  CHECK(move("missing", "c").error == "not_found");
  CHECK(move("a", "new/folder/a")["path"] == "new/folder/a");
  CHECK(move("new", "new/folder/inside").error == "invalid_argument");
  CHECK(move("link", "moved")["type"] == "symlink");
  CHECK(move(".", "c").error == "denied");
  CHECK(place.read("new/folder/a") + place.read("b") == "ab");
}

TEST_CASE("making a folder makes its parents, and may be repeated") {
  const scratch place;
  place.touch("file");
  server mcp{place};

  for (int time = 0; time < 2; ++time)
    CHECK(mcp.call("fs_mkdir", {{"path", "a/b/"}})["type"] == "directory");
  CHECK(fs::is_directory(place.root / "a/b"));
  CHECK(mcp.call("fs_mkdir", {{"path", "file"}}).error == "conflict");
}

TEST_CASE("the diff of a very long line shows the change, and says that it is cut") {
  const scratch place;
  place.write("file", std::string(9000, 'a') + "old" + std::string(9000, 'z') + "\n");
  server mcp{place};

  const auto reply = edit(mcp, "old", "new");
  CHECK_THAT(reply["diff"].get<std::string>(), has("\n-...aaa") && has("aoldz") && has("anewz"));
  CHECK(reply["truncated"] == true);
}

TEST_CASE("a folder that another program has locked fails a change in time, and nothing changes") {
  const scratch place{"files.default_timeout_ms = 50"};
  place.write("file", "old");
  place.write("free/other", "");
  server mcp{place};
  const os::descriptor folder{::open(place.root.c_str(), O_RDONLY | O_CLOEXEC)};
  REQUIRE(::flock(folder.get(), LOCK_EX) == 0);

  CHECK_THAT(edit(mcp, "old", "new").text, has("conflict") && has("locked"));
  CHECK(mcp.call("fs_write", {{"path", "file"}, {"text", "new"}}).error == "conflict");
  CHECK(mcp.call("fs_move", {{"path", "file"}, {"to", "free/file"}}).error == "conflict");
  CHECK(mcp.call("fs_move", {{"path", "free/other"}, {"to", "other"}}).error == "conflict");
  CHECK(place.read("file") == "old");
  REQUIRE(::flock(folder.get(), LOCK_UN) == 0);
  CHECK(edit(mcp, "old", "new").error.empty());
}

TEST_CASE("a file is not moved to a path that ends in a slash") {
  const scratch place;
  place.write("file", "");
  server mcp{place};

  CHECK_THAT(mcp.call("fs_move", {{"path", "file"}, {"to", "new/"}}).text,
             has("invalid_argument") && has("slash"));
}
