// What tells a model much in one call: a tree's shape, counts, and chosen lines.
#include <fmt/format.h>

#include "support/catch.hpp"
#include "support/pages.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("a default tree is small, and accounts for every file") {
  const scratch place;
  place.touch("README.md");
  place.touch("src/deep/er/still/main.c");
  for (int number = 0; number < 900; ++number) {
    place.touch(fmt::format("data/sample-{}.csv", number));
    place.touch(fmt::format("packages/p{}/f{}.js", number % 90, number));
  }
  server mcp{place};

  const auto tree = mcp.call("fs_tree");

  CHECK(tree.text.size() <= 2500);
  CHECK_THAT(tree.text, has("README.md 0\n") && has("src/deep/er/still/main.c") &&
                            has("data/ (+900 files)") && has("packages/ (+900 files)"));
  int files = 0;
  for (const auto& each : tree["entries"])
    files += each["type"] == "file" ? 1 : each.value("more_files", 0);
  CHECK(files == 1802);
  CHECK(joined(all_pages(mcp, "fs_tree", {{"path", "data"}, {"depth", 1}}), "entries").size() ==
        900);
}

TEST_CASE("a search counts, and gives the total when it stops early") {
  const scratch place;
  place.write("a.txt", numbered_lines(1, 100));
  place.write("b.txt", "7\n");
  server mcp{place};

  const auto counted = mcp.call("fs_search", {{"pattern", "7"}, {"count", true}});
  CHECK(counted["matches"] ==
        json::array({{{"path", "a.txt"}, {"count", 19}}, {{"path", "b.txt"}, {"count", 1}}}));
  CHECK(counted["total"] == 20);

  const auto cut = mcp.call("fs_search", {{"pattern", "7"}, {"max_results", 2}});
  CHECK(cut["matches"].size() == 2);
  CHECK(cut["total"] == 20);
  CHECK_THAT(cut.text, has("20 matches in 2 files"));
}

TEST_CASE("a search takes several paths and globs, in any size of page") {
  const scratch place;
  for (const auto* name : {"a/1.c", "a/2.h", "a/x_test.c", "a/in/3.c", "b/4.c", "b/5.md", "c/6.c",
                           "b/node_modules/7.c"})
    place.write(name, "word\n");
  server mcp{place};

  for (const int size : {1, 2, 100}) {
    const auto pages = all_pages(mcp, "fs_search",
                                 {{"pattern", "word"},
                                  {"paths", {"a", "b", "a/in", "b/node_modules"}},
                                  {"globs", {"*.c", "*.h", "!*_test.c"}},
                                  {"max_results", size}});
    auto found = column(joined(pages, "matches"));
    std::ranges::sort(found);
    CHECK(found ==
          std::vector<std::string>{"a/1.c", "a/2.h", "a/in/3.c", "b/4.c", "b/node_modules/7.c"});
  }
}

TEST_CASE("a match may span lines, whatever they end in") {
  const scratch place;
  place.write("unix.c", "int x;\nf(a,\n  b);\nf(c);\nf(d,\n  e);\n");
  place.write("windows.c", "\xEF\xBB\xBFint x;\r\nf(a,\r\n  b);\r\nf(c);\r\nf(d,\r\n  e);\r\n");
  server mcp{place};

  for (const auto* name : {"unix.c", "windows.c"}) {
    const auto pages = all_pages(
        mcp, "fs_search",
        {{"pattern", R"(^f\(\w,\n.*;$)"}, {"multiline", true}, {"path", name}, {"max_results", 1}});
    CHECK(joined(pages, "matches") ==
          json::array({{{"path", name}, {"line", 2}, {"text", "f(a,\n  b);"}},
                       {{"path", name}, {"line", 5}, {"text", "f(d,\n  e);"}}}));
  }
}

TEST_CASE("classes know all of Unicode in a match that spans lines too") {
  const scratch place;
  place.write("a", "é\xFF\nnaïve\n\u00A0 ٣\n–\ncafé\n\n4\nun\nrécit\n");
  server mcp{place};
  const auto found = [&](const char* pattern) {
    return column(mcp.call("fs_search", {{"pattern", pattern}, {"multiline", true}})["matches"],
                  "text");
  };

  CHECK(found(R"(^\w+\s+\d$)") == std::vector<std::string>{"naïve\n\u00A0 ٣", "café\n\n4"});
  CHECK(found("\\bun\n[^\\d]\\w") == std::vector<std::string>{"un\nrécit"});
  CHECK(found(R"(caf\b|\bcit)").empty());
  CHECK(mcp.call("fs_search", {{"pattern", R"(x\ny)"}, {"multiline", true}})["notes"].is_null());

  shell(place, "{ seq -f 'строка %.0f' 200000; echo иголка; } > a");
  CHECK(found(R"(\w+\nигол\w)") == std::vector<std::string>{"строка 200000\nиголка"});
}

TEST_CASE("lines are read with their numbers, and by range from many files") {
  const scratch place;
  place.write("a", "one\ntwo\nthree\nfour");
  place.write("odd:2", "whole\nfile\n");
  server mcp{place};

  CHECK(mcp.call("fs_read", {{"path", "a"}, {"offset", 3}, {"line_numbers", true}})["text"] ==
        "3\tthree\n4\tfour");
  place.write("blank", std::string(5000, '\n'));
  const auto pages =
      all_pages(mcp, "fs_read", {{"path", "blank"}, {"line_numbers", true}, {"max_bytes", 2000}});
  for (const auto& each : pages) CHECK(each.string("text").size() <= 2000);
  CHECK(pages.back().string("text").ends_with("5000\t\n"));
  const auto many = mcp.call("fs_read_many", {{"paths", {"a:2-3", "a:3-", "a:1", "odd:2"}}});
  CHECK(column(many["files"], "text") ==
        std::vector<std::string>{"two\nthree\n", "three\nfour", "one\n", "whole\nfile\n"});
  CHECK_THAT(mcp.call("fs_read_many", {{"paths", {"a:3-2"}}}).text, has("ends before it starts"));
}
