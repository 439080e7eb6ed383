// A change that breaks a file's syntax says so.
#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

struct sample {
  std::string name;
  std::string text;
  std::string sound_part;  // On the second line.
  std::string broken_part;
};

const std::vector<sample> samples{
    {"a.json", "{\n\"a\": 1,\n\"b\": 2}\n", "1,", "1,,"},
    {"tsconfig.JSON", "// A comment.\n{\"a\": 1}\n", "1}", "}"},
    {"a.toml", "[table]\na = 1\nb = 2\n", "= 1", "= = 1"},
    {"a.yml", "a: 1\nb: 2\nc: 3\n", "b: 2", "b: x: 2"},
    {"a.py", "import os\ndef f(): pass\nf()\n", "f():", "f()"},
    {"a.js", "import a from 'a';\nlet b = 1;\nb++;\n", "= 1", "= = 1"},
    {"old.js", "with (Math) {}\nlet b = 1;\n", "= 1", "= = 1"},
    {"a.sh", "echo one\necho two\necho three\n", "echo two", "fi"},
    {"script", "#!/usr/bin/env python3\nx = 1\n", "= 1", "= = 1"}};

tool_reply edit(server& mcp, const std::string& name, const std::string& from,
                const std::string& to) {
  auto reply = mcp.call("fs_edit", {{"path", name}, {"edits", {{{"old", from}, {"new", to}}}}});
  REQUIRE(reply.error.empty());
  return reply;
}

}  // namespace

TEST_CASE("an edit or a write that breaks a file names the line, and is made") {
  const scratch place;
  server mcp{place};
  for (const auto& each : samples) {
    INFO(each.name);
    place.write(each.name, each.text);
    const auto edited = edit(mcp, each.name, each.sound_part, each.broken_part);
    CHECK_THAT(edited["warnings"].dump(), has(each.name + ":2: "));
    CHECK_THAT(edited.text, has("no longer parses. " + each.name + ":2: "));

    const auto broken = place.read(each.name);
    CHECK(mcp.call("fs_write", {{"path", each.name}, {"text", each.text}})["warnings"].is_null());
    CHECK(mcp.call("fs_write", {{"path", each.name}, {"text", broken}})["warnings"] ==
          edited["warnings"]);
  }
}

TEST_CASE("a file that did not parse before, or still does, has no warning") {
  const scratch place;
  place.write("template.json", "{{ name }} one");
  place.write("windows.sh", "\xEF\xBB\xBFif true; then\r\n  echo one\r\nfi\r\n");
  place.write("notes.txt", "{\"one\": 1}");
  server mcp{place};

  CHECK(edit(mcp, "template.json", "one", "[")["warnings"].is_null());
  CHECK(edit(mcp, "windows.sh", "one", "two")["warnings"].is_null());
  CHECK_THAT(edit(mcp, "windows.sh", "then", "done").text, has("windows.sh:1: "));
  for (const auto& each :
       std::vector<sample>{{"tsconfig.json", "{\"a\": 1}", "1", "1, // Last.\n"},
                           {"a.js", "const a = 1;", "1", "<div/>"},
                           {"chart.yaml", "a: 1\nb: 2\n", "b: 2", "{{- if .b }}"},
                           {"z.sh", "#!/bin/zsh\ntrue\n", "true", "for x (a b) echo $x"}}) {
    place.write(each.name, each.text);
    CHECK_THAT(edit(mcp, each.name, each.sound_part, each.broken_part).text, !has("parses"));
  }
  CHECK(edit(mcp, "notes.txt", "}", "")["warnings"].is_null());
}

TEST_CASE("a check of syntax runs none of the project's code") {
  const scratch place;
  const auto mark = (place.root / "ran").string();
  for (const auto* name : {"sitecustomize.py", "sys.py", "a.py"})
    place.write(name, "open('" + mark + "', 'w')\nx = 1\n");
  place.write("a.js", "require('fs').writeFileSync('" + mark + "', '');\nx = 1\n");
  place.write("a.sh", "echo $(touch " + mark + ")\nx = 1\n");
  server mcp{place};

  for (const auto* name : {"a.py", "a.js", "a.sh"})
    CHECK(edit(mcp, name, "x = 1", "x = )")["warnings"].size() == 1);
  CHECK_FALSE(place.has_file("ran"));
}

TEST_CASE("a text that nests without end is written, and the server goes on") {
  const scratch place;
  server mcp{place};
  for (const auto* name : {"a.json", "a.yaml", "a.py"}) {
    place.write(name, "[]");
    CHECK(mcp.call("fs_write", {{"path", name}, {"text", std::string(200'000, '[')}})["size"] ==
          200'000);
  }
}
