// fs_search, fs_tree and fs_related.
#include <fmt/core.h>

#include <fstream>

#include "support/catch.hpp"
#include "support/pages.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;
using namespace std::string_literals;
using paths = std::vector<std::string>;

namespace {

paths found(server& mcp, json arguments) {
  return column(mcp.call("fs_search", std::move(arguments))["matches"]);
}

bool has_running_thread(pid_t pid) {
  const fs::directory_iterator threads{fmt::format("/proc/{}/task", pid)};
  return std::any_of(begin(threads), end(threads), [](const fs::path& thread) {
    std::string status;
    std::getline(std::ifstream{thread / "stat"}, status);
    return status.find(") R ") != std::string::npos;
  });
}

paths related_to(server& mcp, const char* path) {
  const auto whole = mcp.call("fs_related", {{"path", path}});
  CHECK(joined(all_pages(mcp, "fs_related", {{"path", path}, {"max_scanned", 1}}), "items") ==
        whole["items"]);
  CHECK(joined(all_pages(mcp, "fs_related", {{"path", path}, {"max_results", 1}}), "items") ==
        whole["items"]);
  paths lines;
  for (const auto& item : whole["items"])
    lines.push_back(item["path"].get<std::string>() + ": " + item["reason"].get<std::string>());
  return lines;
}

}  // namespace

TEST_CASE("a search skips what is ignored, heavy or binary, says so, and goes there when asked") {
  const scratch place;
  for (const auto* path : {".env", "src/a.c", "src/a.log", "src/keep.log", "private",
                           "out/deep/b.log", "node_modules/x/index.js"}) {
    place.write(path, "needle\n");
  }
  place.write("image", "needle\0"s);
  place.write(".gitignore", "\xEF\xBB\xBF*.log\r\n\r\nout/\r\n");
  place.write("src/.gitignore", "!keep.log");
  place.write(".git/info/exclude", "private\n");
  server mcp{place};

  const auto usual = mcp.call("fs_search", {{"pattern", "needle"}});

  CHECK(column(usual["matches"]) == paths{".env", "src/a.c", "src/keep.log"});
  CHECK(usual["skipped"] == json{{"ignored", 3},
                                 {"heavy", 2},
                                 {"binary", 1},
                                 {"folders", {".git", "node_modules", "out"}}});
  CHECK_THAT(usual.text, has("src/a.c:1:needle") && has("node_modules/"));
  CHECK(found(mcp, {{"pattern", "needle"}, {"path", "node_modules"}}) ==
        paths{"node_modules/x/index.js"});
  CHECK(found(mcp, {{"pattern", "needle"}, {"path", "out"}}) == paths{"out/deep/b.log"});
  CHECK(found(mcp, {{"pattern", "needle"}, {"path", "src"}}) == paths{"src/a.c", "src/keep.log"});
  CHECK(found(mcp, {{"pattern", "needle"}, {"include_ignored", true}}).size() == 7);
}

TEST_CASE("the heavy folders are a setting") {
  const scratch place{"files.heavy_folders = ['vendor']"};
  place.touch("vendor/a");
  place.touch("target/b");
  server mcp{place};

  CHECK(found(mcp, json::object()) == paths{"target/b"});
}

TEST_CASE("a search takes globs, literals, either case, context and names alone") {
  const scratch place;
  place.write("src/a.c", "one\nf(x)\nthree\nF(X)\n");
  place.write("src/deep/b.h", "f(x)\r\n");
  place.write("c.md", "fx\n");
  server mcp{place};

  CHECK(found(mcp, {{"glob", "*.{c,h}"}}) == paths{"src/a.c", "src/deep/b.h"});
  CHECK(found(mcp, {{"glob", "src/*.*"}}) == paths{"src/a.c"});
  CHECK(found(mcp, {{"glob", "!src/**"}}) == paths{"c.md"});
  CHECK(found(mcp, {{"pattern", "f(x)"}}) == paths{"c.md"});
  CHECK(found(mcp, {{"pattern", R"(\)$)"}, {"files_only", true}}) ==
        paths{"src/a.c", "src/deep/b.h"});
  const auto around = mcp.call("fs_search", {{"pattern", "f(x)"},
                                             {"literal", true},
                                             {"ignore_case", true},
                                             {"context", 1},
                                             {"path", "src/a.c"}});
  CHECK(around.text == "src/a.c-1-one\nsrc/a.c:2:f(x)\nsrc/a.c-3-three\nsrc/a.c:4:F(X)\n");
  CHECK_THAT(mcp.call("fs_search", {{"pattern", "f("}}).text,
             has("invalid_argument") && has("RE2") && has("`literal`"));
  CHECK_THAT(mcp.call("fs_search", {{"pattern", "*.py"}}).text,
             has("invalid_argument") && has("`glob`"));
}

TEST_CASE("a search parts its groups of lines, and does not remark on .git alone") {
  const scratch place;
  place.write("a", "x\n2\n3\n4\nx\n");
  place.write("b", "x\n");
  place.write(".git/HEAD", "x\n");
  server mcp{place};

  const auto groups = mcp.call("fs_search", {{"pattern", "x"}, {"context", 1}});

  CHECK(groups.text == "a:1:x\na-2-2\n--\na-4-4\na:5:x\n--\nb:1:x\n");
  CHECK(groups["skipped"] == nullptr);
  CHECK_THAT(mcp.call("fs_search", {{"pattern", "x"}, {"max_results", 1}}).text,
             has("files_only, path or glob"));
  CHECK_THAT(mcp.call("fs_search", {{"pattern", "x"}, {"max_scanned", 1}}).text,
             has("max_scanned. path or glob"));
}

TEST_CASE("a long line is cut around its match") {
  const auto padding = GENERATE(as<std::size_t>{}, 5000, 1'048'570, 5'000'000);
  const scratch place;
  place.write("long",
              std::string(padding, 'a') + "<needle>" + std::string(padding, 'b') + "\nneedle\n");
  server mcp{place};

  const auto matches = mcp.call("fs_search", {{"pattern", "needle"}})["matches"];

  REQUIRE(matches.size() == 2);
  CHECK_THAT(matches[0]["text"].get<std::string>(), has("a<needle>b"));
  CHECK(matches[0]["text"].get<std::string>().size() < 400);
  CHECK(matches[1]["line"] == 2);
}

TEST_CASE("each budget of a walk is named when it is met") {
  const auto [argument, name] = GENERATE(table<std::string, std::string>(
      {{"max_results", "results"}, {"max_scanned", "scan"}, {"max_bytes", "bytes"}}));
  const scratch place;
  for (const auto* path : {"a", "b/c", "d"}) place.write(path, "x\nx\n");
  server mcp{place};

  for (const auto* tool : {"fs_search", "fs_tree"}) {
    const auto page = mcp.call(tool, {{argument, 1}});
    CHECK(page["budget_hit"] == name);
    CHECK_THAT(page.text, has("stopped at " + argument) && has(page["next_cursor"]));
    CHECK_THAT(page.text, has("path or glob") || has("`path` opens"));
  }
}

TEST_CASE("a search of a huge file stops for its time and for a cancellation") {
  const scratch place{"shell.max_timeout_ms = 600000"};
  const std::string pattern = GENERATE("needle", "[a1].{1000}.{1000}.{1000}.{1000}[cd]");
  auto text = numbered_lines(1, 1'000'000);
  std::erase(text, '\n');
  place.write("huge", text);
  fs::resize_file(place.root / "huge", 2'000'000'000'000);
  server mcp{place};

  CHECK(mcp.call("fs_search", {{"pattern", pattern}, {"timeout_ms", 1}})["budget_hit"] == "time");

  const int id = mcp.begin("fs_search", {{"pattern", pattern}, {"timeout_ms", 600'000}});
  REQUIRE(eventually([&] { return mcp.call("runtime_status")["calls"]["running"] == 1; }));
  mcp.cancel(id);
  REQUIRE(place.await_event({{"error_class", "client_cancelled"}}) != nullptr);
  CHECK(eventually([&] { return !has_running_thread(mcp.pid()); }));

  CHECK(mcp.finish().empty());
}

TEST_CASE("a tree gives shallow levels first, and names heavy folders without entering them") {
  const scratch place;
  for (const auto* path : {"a/b/c/d", "node_modules/x", "z/y"}) place.write(path, "12");
  fs::create_symlink("a", place.root / "link");
  server mcp{place};

  const auto tree = mcp.call("fs_tree", {{"depth", 3}});

  CHECK(tree.text ==
        "a/\nlink (symlink)\nnode_modules/ (heavy, not entered)\nz/\na/b/\nz/y 2\na/b/c/\n");
  CHECK(tree["entries"][5] == json{{"path", "z/y"}, {"type", "file"}, {"size", 2}});
  CHECK(mcp.call("fs_tree", {{"depth", 1}})["entries"].size() == 4);
  CHECK(column(mcp.call("fs_tree", {{"path", "node_modules"}})["entries"]) ==
        paths{"node_modules/x"});
}

TEST_CASE("a name cannot forge a line of a listing") {
  const scratch place;
  place.touch("a\nb\x1b[2J");
  server mcp{place};

  const auto tree = mcp.call("fs_tree");

  CHECK(std::count(tree.text.begin(), tree.text.end(), '\n') == 1);
  CHECK(column(tree["entries"]) == paths{"a\nb\x1b[2J"});
}

TEST_CASE("notes are related by links, wikilinks and tags") {
  const scratch place;
  place.write(
      "notes/Plan.md",
      "---\r\ntags: [Work]\r\n---\r\n[a](../a%20b.md#top) [[ideas|x]] `[[code]]` #later\r\n");
  for (const auto* path : {"a b.md", "deep/Ideas.md", "code.md"}) place.touch(path);
  place.write("back.md", "See [[plan#Goals]].");
  place.write("index.md", "[plan]: notes/Plan.md");
  place.write("aside.md", "# Title\n#work and #later");
  server mcp{place};

  CHECK(related_to(mcp, "notes/Plan.md") ==
        paths{"a b.md: linked from this file", "deep/Ideas.md: wikilinked from this file",
              "back.md: wikilinks to this file", "index.md: links to this file",
              "aside.md: shares tags #later #work"});
}

TEST_CASE("a stray percent sign in a link stands for itself") {
  const scratch place;
  place.write("plan.md", "[a](100%%20done.md) [b](a%2520b.md)");
  for (const auto* path : {"100% done.md", "a%20b.md", "a b.md"}) place.touch(path);
  server mcp{place};

  CHECK(related_to(mcp, "plan.md") ==
        paths{"100% done.md: linked from this file", "a%20b.md: linked from this file"});
}

TEST_CASE("front matter gives its tags however it was typed") {
  const std::string note = GENERATE("---\ntags: work\n---\n", "--- \ntags: [work] \n---\t\n",
                                    "\xEF\xBB\xBF---\nTags:\n \n  - Work\n---");
  const scratch place;
  place.write("plan.md", note);
  place.write("aside.md", "#work");
  server mcp{place};

  CHECK(related_to(mcp, "plan.md") == paths{"aside.md: shares tag #work"});
}

TEST_CASE("code is related by stems, includes and imports") {
  const scratch place;
  place.write("src/net.h", "#include \"util/log.h\"\n#include <time.h>\n");
  place.write("src/net.c", "#include \"net.h\"\n");
  place.write("app/main.c", " #  include <src/net.h>\n");
  place.write("pkg/core.py", "from . import (a,\n  b as c)\nimport pkg.sub\n");
  place.write("run.py", "from pkg.core import go\n");
  place.write("web/api.ts", "import x from './x.js'; const y = require('../lib');");
  place.write("web/page.tsx", "const api = await import(\"./api\");");
  for (const auto* path : {"tests/net_test.c", "src/util/log.h", "other/time.h", "pkg/a.py",
                           "pkg/b.py", "pkg/sub/__init__.py", "tests/test_core.py", "web/x.ts",
                           "lib/index.js", "web/api.spec.ts"}) {
    place.touch(path);
  }
  server mcp{place};

  CHECK(related_to(mcp, "src/net.h") ==
        paths{"src/net.c: source of the same stem; includes this file",
              "tests/net_test.c: test of the same stem", "src/util/log.h: included by this file",
              "app/main.c: includes this file"});
  CHECK(related_to(mcp, "pkg/core.py") ==
        paths{"tests/test_core.py: test of the same stem", "pkg/a.py: imported by this file",
              "pkg/b.py: imported by this file", "pkg/sub/__init__.py: imported by this file",
              "run.py: imports this file"});
  CHECK(related_to(mcp, "web/api.ts") ==
        paths{"web/api.spec.ts: test of the same stem", "lib/index.js: imported by this file",
              "web/x.ts: imported by this file", "web/page.tsx: imports this file"});
}

TEST_CASE("finding nothing related in an unknown language names that as the cause") {
  const scratch place;
  place.write("main.rs", "mod other;\n");
  place.touch("other.rs");
  server mcp{place};

  CHECK_THAT(mcp.call("fs_related", {{"path", "main.rs"}})["notes"].dump(), has("kind of file"));
}

TEST_CASE("a search goes on in a file that grew and past one that went, but not in a changed one") {
  const scratch place;
  place.write("a", "hit 1\nhit 2\n");
  place.write("b", "hit 3\n");
  server mcp{place};
  const auto first = mcp.call("fs_search", {{"pattern", "hit"}, {"max_results", 1}});
  const json rest{{"pattern", "hit"}, {"cursor", first["next_cursor"]}};

  mcp.call("fs_write", {{"path", "a"}, {"text", "hit 4\n"}, {"mode", "append"}});
  CHECK(found(mcp, rest) == paths{"a", "a", "b"});
  place.write("a", "new\nhit 1\nhit 2\n");
  CHECK(mcp.call("fs_search", rest).error == "conflict");
  fs::remove(place.root / "a");
  CHECK(found(mcp, rest) == paths{"b"});
}

TEST_CASE("an import list that would expand to gigabytes is read only in part") {
  const scratch place;
  std::string text = "import early\nfrom " + std::string(100'000, 'p') + " import (";
  for (int count = 0; count < 100'000; ++count) text += "a, ";
  place.write("main.py", text + ")\nimport late\n");
  place.write("early.py", "");
  place.write("late.py", "");
  server mcp{place};

  CHECK(column(mcp.call("fs_related", {{"path", "main.py"}})["items"]) == paths{"early.py"});
}
