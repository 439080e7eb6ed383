// fs_search: patterns and globs as people type them, encodings, and what it says of an empty
// answer.
#include <fmt/core.h>

#include <random>

#include "support/catch.hpp"
#include "support/pages.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;
using paths = std::vector<std::string>;

namespace {

paths found(server& mcp, json arguments) {
  return column(joined(all_pages(mcp, "fs_search", std::move(arguments)), "matches"));
}

/// Each must be in both forms of the reply.
std::string notes_of(const tool_reply& reply) {
  std::string all;
  for (const std::string note : reply["notes"]) {
    CHECK_THAT(reply.text, has(note));
    all += note;
  }
  return all;
}

/// Each `a` starts a path through `costly_pattern`. With few, a part takes well over 1 ms, and yet
/// is far from the call's own time limit on a busy machine.
std::string random_line(std::size_t size) {
  std::minstd_rand random;
  std::string line(size, 'a');
  for (char& letter : line) letter = random() % 32 == 0 ? 'a' : 'b';
  return line;
}

constexpr auto costly_pattern = "a.{1000}.{1000}.{1000}.{1000}[cd]";

}  // namespace

TEST_CASE("words are words in any script, in files and in a job's output") {
  const scratch place;
  place.write("fr", "un café noir\n");
  place.write("ru", "имя = 1\n");
  server mcp{place};
  const auto job = mcp.start("cat fr ru");
  mcp.await_end(job);
  const auto lines = [&](const char* pattern) {
    return mcp
        .call("job_output", {{"job_id", job}, {"offset", 0}, {"grep", pattern}})["line_offsets"]
        .size();
  };

  CHECK(found(mcp, {{"pattern", R"(\bcafé\b)"}}) == paths{"fr"});
  CHECK(found(mcp, {{"pattern", R"(^\w+ = 1)"}}) == paths{"ru"});
  CHECK(found(mcp, {{"pattern", R"(\bcaf\b)"}}).empty());
  CHECK(lines(R"(\bcafé\b|^\w+ = 1)") == 2);
  CHECK(lines(R"(\bcaf\b)") == 0);
}

TEST_CASE("UTF-16 or UTF-32 with a BOM gives the matches that UTF-8 does, page by page") {
  const std::string form = GENERATE("16LE", "16BE", "32LE", "32BE");
  const scratch place;
  place.write("plain/f", "\xEF\xBB\xBFhit 😀\r\nimя\r\n\r\nétat hit\r\n" +
                             numbered_lines(1, 100'000) + std::string(700'000, 'x') +
                             "é hit é\nhit");
  shell(place, "mkdir wide; iconv -f UTF-8 -t UTF-" + form + " plain/f > wide/f");
  server mcp{place};
  const auto matches = [&](const char* folder) {
    const json search{{"pattern", R"(\bhit\b)"}, {"path", folder}, {"max_results", 1}};
    auto all = joined(all_pages(mcp, "fs_search", search), "matches");
    for (auto& match : all) match.erase("path");
    return all;
  };

  CHECK(matches("plain").size() == 4);
  CHECK(matches("wide") == matches("plain"));
  CHECK(mcp.call("fs_search", {{"pattern", "^im"}, {"path", "wide"}, {"context", 1}}).text ==
        "wide/f-1-hit 😀\nwide/f:2:imя\nwide/f-3-\n");
}

TEST_CASE("a glob finds the file that its writer meant") {
  const scratch place;
  for (const auto* path : {"app/[id]/page.tsx", "app/[...all]/[a].ts", "café.txt", "{{name}}/x",
                           "src/a.c", "src/src/a.c", "node_modules/jest/package.json",
                           "node_modules/other/package.json", "out/gen/a.h", "b\xE9.bin"}) {
    place.touch(path);
  }
  place.write(".gitignore", "out/\n");
  fs::create_directory_symlink(place.root, place.base / "link");
  server mcp{place};
  const auto fitting = [&](const std::string& glob) { return found(mcp, {{"glob", glob}}); };

  CHECK(fitting("app/[id]/*.tsx") == paths{"app/[id]/page.tsx"});
  CHECK(fitting("**/[...all]/*.[jt]s") == paths{"app/[...all]/[a].ts"});
  CHECK(fitting("caf?.txt") == paths{"café.txt"});
  CHECK(fitting("caf[éè].*") == paths{"café.txt"});
  CHECK(fitting("{{name}}/*") == paths{"{{name}}/x"});
  CHECK(fitting("node_modules/jest/package.json") == paths{"node_modules/jest/package.json"});
  CHECK(fitting("out/**/*.h") == paths{"out/gen/a.h"});
  CHECK(fitting(R"(b\xE9.*)") == paths{R"(b\xE9.bin)"});
  for (const auto& root : {place.root, place.base / "link", fs::path{"~/root"}}) {
    CHECK(fitting(root / "src/*.c") == paths{"src/a.c"});
    CHECK(found(mcp, {{"glob", root / "src/*.c"}, {"path", "src"}}) == paths{"src/a.c"});
  }
}

TEST_CASE("an absolute glob chooses its root") {
  const scratch place;
  write_file(place.base / "second/a.c", "");
  place.touch("a.c");
  server mcp{place, {.flags = {"--root", place.root, "--root", place.base / "second"}}};

  CHECK(found(mcp, {{"glob", place.base / "second/*.c"}}) == paths{place.base / "second/a.c"});
}

TEST_CASE("a search that finds nothing names what may be the cause") {
  const auto [arguments, cause] = GENERATE(table<json, std::string>({
      {{{"pattern", R"(one\|two)"}}, "a|b"},
      {{{"pattern", R"(\<one\>)"}}, R"(\b)"},
      {{{"pattern", R"(tw\+o)"}}, "leave the backslash out"},
      {{{"pattern", R"(o\{1,2\})"}}, "leave the backslash out"},
      {{{"pattern", R"(\(one\))"}}, "leave the backslash out"},
      {{{"pattern", "10 EUR"}}, R"("unseen:2" has U+00A0 (no-break space))"},
      {{{"pattern", "10 eur"}, {"literal", true}, {"ignore_case", true}}, "no-break space"},
      {{{"pattern", R"(\d+ EUR$)"}}, "no-break space"},
      {{{"pattern", "thés"}}, "NFC and NFD"},
      {{{"pattern", "it's"}}, "U+2019"},
      {{{"pattern", "don’t"}}, "`pattern` has U+2019"},
      {{{"pattern", "username"}}, "zero-width space"},
      {{{"pattern", "key value"}}, "(tab)"},
      {{{"pattern", "^second"}}, R"(A CR alone, as in "mac")"},
      {{{"pattern", "first$"}}, R"(A CR alone, as in "mac")"},
      {{{"pattern", R"(\r$)"}}, "CRLF"},
      {{{"pattern", R"(one\ntwo)"}}, "one by one"},
      {{{"pattern", "f(x)"}}, R"(\()"},
      {{{"pattern", "$HOME"}}, R"(\$)"},
      {{{"pattern", "one|two"}, {"literal", true}}, "`literal`"},
      {{{"pattern", "café"}}, "\"latin1\""},
      {{{"pattern", "jest"}}, "include_ignored"},
      {{{"glob", "package.json"}}, "node_modules/"},
      {{{"glob", "*.{c"}}, "No file fits `glob`"},
      {{{"glob", "[a"}}, "No file fits `glob`"},
      {{{"glob", "*.c,*.h"}}, "No file fits `glob`"},
      {{{"glob", "/home/me/*.c"}}, "No file fits `glob`"},
  }));
  const scratch place;
  place.write("a.c", "one\r\ntwo\r\nf(x) $HOME\r\n");
  place.write("unseen", "the\u0301s\n10\u00A0EUR\nit’s\ndon't\nuser\u200Bname\nkey\tvalue\n");
  place.write("mac", "first\rsecond\r");
  place.write("latin1", "caf\xE9\n");
  place.write("node_modules/jest/package.json", "jest\n");
  server mcp{place};

  const auto reply = mcp.call("fs_search", arguments);

  CAPTURE(arguments);
  CHECK(reply["matches"].empty());
  CHECK_THAT(notes_of(reply), has(cause));
}

TEST_CASE("a search that finds nothing for no such cause says no more") {
  const scratch place;
  place.write("a.c", "one\n");
  server mcp{place};

  for (const auto* pattern :
       {"three", "on e", R"(C:\\new)", R"(f\(x\))", "(two|three)$", "x[a-z]+"})
    CHECK(mcp.call("fs_search", {{"pattern", pattern}, {"glob", "*.c"}}).text == "No matches.");
}

TEST_CASE("a search says so if a match may be longer than the parts of a line") {
  const scratch place;
  place.write("long", "begin" + std::string(2'000'000, ' ') + "end\n");
  server mcp{place};

  CHECK_THAT(notes_of(mcp.call("fs_search", {{"pattern", "begin.*end"}})), has("long:1"));
  CHECK(mcp.call("fs_search", {{"pattern", "begin end"}}).text == "No matches.");
}

TEST_CASE("a costly pattern stops in the middle of a line for its time, and goes on from there") {
  const scratch place;
  auto line = random_line(10'000);
  line[line.size() - 4001] = 'a';
  place.write("line", line + "c\n");
  server mcp{place};

  const auto pages = all_pages(mcp, "fs_search", {{"pattern", costly_pattern}, {"timeout_ms", 1}});

  CHECK(pages.front()["budget_hit"] == "time");
  CHECK(column(joined(pages, "matches")) == paths{"line"});
}

TEST_CASE("a pattern is matched against what is shown of a secret, page by page") {
  const std::string encoding = GENERATE("UTF-8", "UTF-16", "UTF-32");
  const scratch place{"shell.secret_env.TOKEN = 'env:GIVEN'"};
  shell(place, "printf 'TOK=sk-prod-Zebra-9\\nplain\\nTOK=sk-prod-Zebra-9!\\n' | iconv -t " +
                   encoding + " > .env");
  server mcp{place, {.env = {"GIVEN=sk-prod-Zebra-9"}}};
  const auto search = [&](const char* pattern) {
    return all_pages(mcp, "fs_search", {{"pattern", pattern}, {"max_results", 1}});
  };

  for (const auto* guess : {"TOK=sk-prod-Z", "TOK=sk-prod-Y", "prod\u2011Z", "=.{15}$"})
    CHECK(search(guess).front().text == "No matches.");
  const auto matches = joined(search(R"(TOK=\[redacted\])"), "matches");
  CHECK(column(matches, "text") == paths{"TOK=[redacted]", "TOK=[redacted]!"});
  CHECK(matches.back()["line"] == 3);
}

TEST_CASE("a secret is masked in matches and their context") {
  const scratch place{"shell.secret_env.TOKEN = 'env:GIVEN'"};
  place.write(".env", "A=hunter2-hunter2\nB=hunter2-hunter2\n");
  server mcp{place, {.env = {"GIVEN=hunter2-hunter2"}}};

  const auto reply = mcp.call("fs_search", {{"pattern", "^A"}, {"context", 1}});

  CHECK(reply.text == ".env:1:A=[redacted]\n.env-2-B=[redacted]\n");
  CHECK_THAT(reply.structured.dump(), !has("hunter2"));
}
