// Names as tools give them and take them back, and misses by what cannot be seen.
#include <set>

#include "support/catch.hpp"
#include "support/pages.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("every name that is listed can be passed back") {
  const std::vector<std::string> names{"caf\xE9",    "caf\xE8",    "caf\uFFFD",     "caf\\xE9",
                                       "caf\\x5C",   "a\\x2db",    "dir\xFF/\xC3x", "~/file",
                                       "two\nlines", "back\\slash"};
  const scratch place;
  for (std::size_t index = 0; index < names.size(); ++index)
    place.write(names[index], std::to_string(index));
  server mcp{place};

  const std::string tool = GENERATE("fs_search", "fs_tree");
  std::set<std::string> read;
  const auto listed = mcp.call(tool)[tool == "fs_tree" ? "entries" : "matches"];
  for (const auto& each : listed) {
    CHECK(mcp.call("fs_stat", {{"path", each["path"]}})["path"] == each["path"]);
    if (each.value("type", "file") != "file") continue;
    const auto reply = mcp.call("fs_read", {{"path", each["path"]}});
    CHECK(reply["path"] == each["path"]);
    read.insert(reply.string("text"));
  }
  CHECK(read.size() == names.size());
}

TEST_CASE("a name is taken as the text of a reply spells it, by every tool") {
  const scratch place;
  place.write("d\xE9/f\xE9", "old");
  place.write("two\nlines\t", "text");
  place.write("a\\x2db", "unit");
  server mcp{place};

  CHECK_THAT(mcp.call("fs_search").text, has(R"(d\xE9/f\xE9)") && has(R"(two\nlines\x09)"));
  CHECK(mcp.call("fs_read", {{"path", R"(two\nlines\x09)"}})["text"] == "text");
  CHECK(mcp.call("fs_read", {{"path", R"(a\x2db)"}})["text"] == "unit");
  mcp.call("fs_edit", {{"path", R"(d\xE9/f\xE9)"}, {"edits", {{{"old", "old"}, {"new", "new"}}}}});
  mcp.call("fs_move", {{"path", R"(d\xE9/f\xE9)"}, {"to", R"(d\xE9/plain)"}});
  CHECK(place.read("d\xE9/plain") == "new");
  CHECK(mcp.run("cat plain", {{"cwd", R"(d\xE9)"}})["stdout"] == "new");
  fs::create_symlink("d\xE9", place.root / "link");
  CHECK(mcp.call("fs_stat", {{"path", "link"}})["target"] == R"(d\xE9)");
}

TEST_CASE("a job's cwd is shown as it can be passed back") {
  const scratch place;
  place.write("caf\xE9/file", "");
  place.write(R"(caf\xE9/file)", "");
  server mcp{place};
  const std::string cwd = GENERATE(R"(caf\xE9)", R"(caf\x5CxE9)");
  const json arguments{{"cwd", cwd}, {"idempotency_key", "once"}};

  const auto job = mcp.start("true", arguments);

  CHECK(mcp.call("job_list")["jobs"][0]["cwd"] == cwd);
  CHECK(mcp.start("true", arguments) == job);
  for (const auto* tool : {"job_start", "shell_run"})
    CHECK_THAT(mcp.call(tool, {{"command", "true"}, {"cwd", cwd + "/no"}}).text, has(cwd + "/no"));
}

TEST_CASE("a ~ is the home folder in every path and cwd, and widens no root") {
  const scratch place;
  write_file(place.base / "outside", "secret");
  server mcp{place};

  CHECK(mcp.call("fs_write", {{"path", "~/root/a/file"}, {"text", "x"}})["path"] == "a/file");
  CHECK(mcp.call("fs_move", {{"path", "~/root/a"}, {"to", "~/root/b"}})["path"] == "b");
  CHECK(mcp.call("fs_read", {{"path", "~/root/b/file"}})["text"] == "x");
  CHECK(mcp.call("fs_read_many", {{"paths", {"~/root/b/file"}}})["files"][0]["text"] == "x");
  CHECK(column(mcp.call("fs_tree", {{"path", "~/root/b"}})["entries"]) ==
        std::vector<std::string>{"b/file"});
  CHECK(mcp.run("cat file", {{"cwd", "~/root/b"}})["stdout"] == "x");
  CHECK(mcp.run("test . -ef ~", {{"cwd", "~"}})["exit_code"] == 0);
  CHECK(mcp.await_end(mcp.start("cat file", {{"cwd", "~/root/b"}}))["state"] == "completed");
  CHECK(mcp.call("fs_read", {{"path", "~/outside"}}).error == "denied");
  CHECK_FALSE(place.has_file("~"));
}

TEST_CASE("an edit that misses by what cannot be seen is told the difference") {
  const auto [text, old_text, told] = GENERATE(table<std::string, std::string, std::string>({
      {"10\u00A0EUR", "10 EUR", "has U+0020 (space), the file has U+00A0 (no-break space)"},
      {"10 EUR", "10\u202FEUR", "has U+202F (narrow no-break space), the file has U+0020"},
      {"user\u200Bname", "username", "has nothing, the file has U+200B (zero-width space)"},
      {"cafe\u0301 noir", "caf\u00E9", "U+00E9 (é), the file has U+0065 (e), U+0301"},
      {"caf\u00E9 noir", "cafe\u0301 noir", "NFC and NFD"},
      {"one \r\ntwo\u00A0", "one\ntwo", "the file has U+0020 (space), U+000A (line break)"},
      {"one\r\nt\u00A0o", "one\nt o", "the file has U+00A0"},
      {"\tgo", "    go", "has 4 times U+0020 (space), the file has U+0009 (tab)"},
      {"end", "end ", "has U+0020 (space), the file has nothing"},
      {"it’s", "it's", "U+2019"},
      {"p\u0430ss", "pass", "U+0430"},
  }));
  const scratch place;
  place.write("file", "first\n" + text + "\nlast\n");
  server mcp{place};

  CHECK_THAT(
      mcp.call("fs_edit", {{"path", "file"}, {"edits", {{{"old", old_text}, {"new", "#"}}}}}).text,
      has("not_found") && has(told) && has("at line 2"));
}

TEST_CASE("a name that misses by what cannot be seen is told the difference") {
  const auto [name, written, told] = GENERATE(table<std::string, std::string, std::string>({
      {"cafe\u0301.txt", "caf\u00E9.txt", "NFC and NFD"},
      {"at 9.41\u202FAM.txt", "at 9.41 AM.txt", "U+202F (narrow no-break space)"},
      {"notes ", "notes", "has nothing, that one has U+0020 (space)"},
      {"notes", "notes ", "has U+0020 (space), that one has nothing"},
      {"a/my\u00A0dir/b/file", "a/my dir/b/file", "\"a/my\u00A0dir\""},
      {"caf\xE9", "café", R"("caf\xE9")"},
      {"README.md", "readme.md", "letter case"},
  }));
  const scratch place;
  place.write(name, "x");
  server mcp{place};

  for (const auto* tool : {"fs_read", "fs_stat", "fs_tree", "fs_search"})
    CHECK_THAT(mcp.call(tool, {{"path", written}}).text, has("not_found") && has(told));
  CHECK_THAT(mcp.call("fs_read_many", {{"paths", {written}}}).text, has(told));
  CHECK_THAT(mcp.call("fs_move", {{"path", written}, {"to", "other"}}).text, has(told));
  CHECK_THAT(
      mcp.call("fs_edit", {{"path", written}, {"edits", {{{"old", "x"}, {"new", ""}}}}}).text,
      has(told));
}

TEST_CASE("a miss does not name the server's own files") {
  const scratch place;
  server mcp{place, {.flags = {"--root", place.base}}};

  CHECK_THAT(mcp.call("fs_read", {{"path", "Config.toml"}}).text,
             has("not_found") && !has("config.toml"));
}
