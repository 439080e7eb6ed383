// The file tools against themselves unbounded, and against rg, git and patch, on generated input.
#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <sstream>

#include "support/pages.hpp"
#include "support/property.hpp"
#include "tools/files/search/search.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;
using strings = std::vector<std::string>;

namespace {

const strings text_pieces{"\n", "\n", "\r\n", "foo", "Foo", "bar", "BAZ",  "ba",
                          " ",  "é",  "É",    "😀",   "x1",  "ſ",   "desk", "."};
const strings patterns{"foo",          "fo+ ?bar", "^ba",    "bar$",    "foo|baz",
                       "[a-c]{2}r",    "é.",       "^$",     "o b",     "x\\d",
                       "(foo|bar)+ba", "desk",     "\\.foo", "a.*a",    "(?i)baz ",
                       "foo(bar)?",    "\\bba\\b", "^\\w+ ", "\\Bé\\W", "[^\\w ]\\w{2}"};

template <class Value>
Value pick(const std::vector<Value>& choices) {
  return *rc::gen::elementOf(choices);
}

int between(int low, int high) {
  return *rc::gen::resize(100, rc::gen::inRange(low, high + 1));
}

std::string path_made_of(const strings& names, int max_depth) {
  auto path = pick(names);
  for (int depth = between(1, max_depth); depth > 1; --depth) path += '/' + pick(names);
  return path;
}

/// Replaces the folder `tree` with new files. The names sort around the slash, which is where the
/// order of paths and the order of a walk differ.
strings grow_tree(const scratch& place) {
  fs::remove_all(place.root / "tree");
  strings files;
  for (int count = between(1, 12); count > 0; --count) {
    const auto folder = between(0, 2) == 0 ? "" : path_made_of({"a", "a-", "a0", "b"}, 3) + '/';
    files.push_back(folder + pick<std::string>({"a.c", "b.c", "c", "a.o", ".x", "é x"}));
    place.write("tree/" + files.back(), text_made_of(text_pieces));
  }
  return files;
}

strings sorted_lines(const std::string& text) {
  strings lines;
  std::istringstream stream{text};
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  std::sort(lines.begin(), lines.end());
  lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
  return lines;
}

json with_small_budgets(json arguments) {
  arguments[pick<std::string>({"max_results", "max_scanned"})] = between(1, 4);
  arguments["max_bytes"] = between(1, 200);
  return arguments;
}

}  // namespace

TEST_CASE("the pages of a read, joined, are the lines asked for") {
  const scratch place;
  server mcp{place};
  check_property([&] {
    const auto text = text_made_of(text_pieces);
    place.write("file", text);
    std::vector<std::size_t> starts{0};
    for (std::size_t at = 0; at + 1 < text.size(); ++at) {
      if (text[at] == '\n') starts.push_back(at + 1);
    }
    const int offset = between(-5, 5);
    const auto first = static_cast<std::size_t>(
        std::max<std::ptrdiff_t>(offset < 0 ? std::ssize(starts) + offset : offset - 1, 0));
    json arguments{{"path", "file"}, {"offset", offset}, {"max_bytes", between(1, 30)}};
    if (between(0, 1) == 1) arguments["limit"] = between(1, 3);

    RC_ASSERT(joined(all_pages(mcp, "fs_read", arguments), "text") ==
              (first < starts.size() ? text.substr(starts[first]) : ""));
  });
}

TEST_CASE("the pages of a search or a tree, joined, are the unbounded answer") {
  const scratch place;
  server mcp{place};
  check_property([&] {
    grow_tree(place);
    place.write("tree/.gitignore", pick<std::string>({"", "*.o", "a0/"}));
    const json search{{"pattern", between(0, 5) == 0 ? "" : pick(patterns)},
                      {"context", between(0, 2)},
                      {"files_only", between(0, 5) == 0},
                      {"max_bytes", 65'536}};
    const json tree{{"depth", between(1, 6)}};

    RC_ASSERT(joined(all_pages(mcp, "fs_search", with_small_budgets(search)), "matches") ==
              mcp.call("fs_search", search)["matches"]);
    RC_ASSERT(joined(all_pages(mcp, "fs_tree", with_small_budgets(tree)), "entries") ==
              mcp.call("fs_tree", tree)["entries"]);
  });
}

TEST_CASE("a search that runs out of time at every block and listing still finds all, once") {
  const scratch place;
  check_property([&] {
    grow_tree(place);
    const auto start = os::roots{{place.root}, {}, {}}.locate("tree");
    const files::line_pattern pattern{pick(patterns), {}, "pattern"};
    files::search_request asked{.pattern = &pattern};
    asked.lines.context = static_cast<std::size_t>(between(0, 2));
    asked.lines.block_bytes = 160;
    const auto search = [&](const files::budget& limits) {
      std::string text;
      for (std::optional<files::cursor> from;;) {
        files::allowance left{limits, {}};
        const auto page = files::search(start, asked, from, left);
        for (const auto& hit : page.hits) text += text_of(hit);
        if (!page.cut) return text;
        from = page.cut->next;
      }
    };

    const auto whole = search({9999, 9999, 9'999'999, milliseconds{600'000}});
    asked.walk.listed_at_once = 2;
    RC_ASSERT(search({9999, 9999, 9'999'999, milliseconds{0}}) == whole);
  });
}

TEST_CASE("a search finds the lines that rg finds") {
  const scratch place;
  server mcp{place};
  check_property(
      [&] {
        grow_tree(place);
        const auto pattern = pick(patterns);
        const bool ignore_case = between(0, 1) == 1;
        const bool literal = between(0, 4) == 0;
        // rg --crlf sees an empty line between CR and LF, so it is given the text without the CR.
        const auto theirs =
            mcp.run(fmt::format(R"(printf '#!/bin/sh\nexec tr -d "\\r"\n' > lf; chmod +x lf
                       rg --pre ./lf --hidden --no-ignore -n {} {} -e "$P" tree | cut -d: -f1,2)",
                                ignore_case ? "-i" : "", literal ? "-F" : ""),
                    {{"env", {"P=" + pattern}}});

        std::string ours;
        const json arguments{{"pattern", pattern},
                             {"path", "tree"},
                             {"ignore_case", ignore_case},
                             {"literal", literal}};
        for (const auto& match : joined(all_pages(mcp, "fs_search", arguments), "matches"))
          ours +=
              fmt::format("{}:{}\n", match["path"].get<std::string>(), match["line"].get<int>());
        RC_ASSERT(theirs.string("stderr").empty());
        RC_ASSERT(sorted_lines(ours) == sorted_lines(theirs.string("stdout")));
      },
      150);
}

TEST_CASE("a glob takes the files that it takes in rg") {
  const scratch place;
  server mcp{place};
  mcp.run("git init -q .");
  check_property([&] {
    grow_tree(place);
    place.write("tree/.gitignore", pick<std::string>({"", "*.o", "c\n.x"}));
    const bool excludes = between(0, 2) == 0;
    const auto glob = (excludes ? "!" : "") +
                      pick<std::string>({"", "", "**/", "tree/", "/tree/"}) +
                      path_made_of({"a", "b", "c", "*", "**", "*.c", "a*", "?.o", "[ab]*", "[^a.]",
                                    ".x", "{a,b}", "*.{c,o}", "{a/b,c}", "a[,0-]", "\\a.c", "?? x"},
                                   3) +
                      pick<std::string>({"", "", " ", excludes ? "/" : ""});

    const auto theirs =
        mcp.run(R"(rg --files --hidden -g "$G" -g '!/.git')", {{"env", {"G=" + glob}}});
    auto ours = column(joined(all_pages(mcp, "fs_search", {{"glob", glob}}), "matches"));
    std::sort(ours.begin(), ours.end());

    RC_LOG() << glob;
    RC_ASSERT(ours == sorted_lines(theirs.string("stdout")));
  });
}

TEST_CASE("a search ignores the files that git ignores") {
  const scratch place;
  server mcp{place};
  mcp.run("git init -q .");
  const auto rules = [] {
    std::string text;
    for (int count = between(0, 4); count > 0; --count) {
      text += pick<std::string>({"", "", "", "!", "/", "!/", "#"}) +
              path_made_of({"a", "b", "c", "*", "**", "*.c", "a*", "?.o", "[ab]*", "[!a]", ".x",
                            "é\\ x", "a.c"},
                           3) +
              pick<std::string>({"\n", "\n", "/\n", "  \n", "\r\n"});
    }
    return text;
  };
  check_property([&] {
    std::string all;
    for (const auto& file : grow_tree(place)) all += "tree/" + file + '\n';
    for (const auto* file : {".git/info/exclude", "tree/.gitignore", "tree/a/.gitignore"})
      place.write(file, rules());

    const auto ignored =
        mcp.run("git -c core.quotePath=false check-ignore --stdin", {{"stdin", all}});
    std::string kept;
    for (const auto& path : column(mcp.call("fs_search", {{"glob", "!.gitignore"}})["matches"])) {
      RC_ASSERT(ignored.string("stdout").find(path + '\n') == std::string::npos);
      kept += path + '\n';
    }
    RC_ASSERT(sorted_lines(kept + ignored.string("stdout")) == sorted_lines(all));
  });
}

TEST_CASE("an edit's diff, given to patch, makes the same change") {
  const scratch place;
  server mcp{place};
  check_property([&] {
    const strings pieces{"\n", "\n", "\n", "a\n", "b\n", "c", "d"};
    auto expected = text_made_of(pieces) + "c";
    place.write("file", expected);
    place.write("copy", expected);
    auto edits = json::array();
    for (int count = between(1, 3); count > 0 && !expected.empty(); --count) {
      const auto at = static_cast<std::size_t>(between(0, static_cast<int>(expected.size()) - 1));
      const auto old_text = expected.substr(at, static_cast<std::size_t>(between(1, 8)));
      const auto new_text = pick<std::string>({"", "x", "\n", "x\ny\n", "a\n" + old_text});
      edits.push_back({{"old", old_text}, {"new", new_text}, {"all", true}});
      boost::replace_all(expected, old_text, new_text);
    }

    const auto diff = mcp.call("fs_edit", {{"path", "file"}, {"edits", edits}}).string("diff");

    RC_ASSERT(place.read("file") == expected);
    RC_LOG() << diff;
    RC_ASSERT(mcp.run("patch --quiet --fuzz=0 copy 2>&1", {{"stdin", diff}}).string("stdout") ==
              "");
    RC_ASSERT(place.read("copy") == expected);
  });
}
