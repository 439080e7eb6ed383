// A change keeps a file in one encoding, and text that was read can be written back.
#include "support/catch.hpp"
#include "support/pages.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;
using namespace std::string_literals;

namespace {

tool_reply edit(server& mcp, const std::string& old_text, const std::string& new_text,
                const json& encoding = {}) {
  return mcp.call("fs_edit", {{"path", "file"},
                              {"edits", {{{"old", old_text}, {"new", new_text}}}},
                              {"encoding", encoding}});
}

tool_reply write(server& mcp, const json& text, const json& encoding = {},
                 const char* mode = "overwrite") {
  return mcp.call("fs_write",
                  {{"path", "file"}, {"text", text}, {"encoding", encoding}, {"mode", mode}});
}

}  // namespace

TEST_CASE("text that is not ASCII goes into a file that is not UTF-8 only by its encoding") {
  const scratch place;
  const auto bytes = std::string(GENERATE(0U, 100'000U), '\n') + "caf\xE9 x\n";
  place.write("file", bytes);
  server mcp{place};

  for (const auto& refused :
       {edit(mcp, "x", "ü"), write(mcp, "caf\uFFFD x\n"), write(mcp, "ü", {}, "append")}) {
    CHECK_THAT(refused.text, has("invalid_argument") && has("not UTF-8") && has("`encoding`"));
  }
  CHECK_THAT(edit(mcp, "café", "tea").text, has("not_found") && has("0xE9") && has("`encoding`"));
  CHECK_THAT(edit(mcp, "x", "€", "latin1").text, has("\"€\"") && has("latin1 lacks"));
  CHECK(place.read("file") == bytes);

  CHECK(edit(mcp, "x", "y").error.empty());
  CHECK_THAT(edit(mcp, "café y", "thé ü", "latin1").string("diff"), has("-café y\n+thé ü\n"));
  CHECK(write(mcp, "ß", "latin1", "append")["encoding"] == "latin1");
  CHECK(place.read("file").ends_with("th\xE9 \xFC\n\xDF"));
  CHECK(write(mcp, "thé", "utf-8").error.empty());
  CHECK(place.read("file") == "thé");
}

TEST_CASE("an encoding that is not the file's is refused") {
  const auto [bytes, encoding] = GENERATE(table<std::string, std::string>({
      {"café x", "latin1"},
      {"\xEF\xBB\xBFx", "latin1"},
      {"\xFF\xFEx\0"s, "utf-8"},
      {"\xFF\xFEx\0"s, "utf-16be"},
      {"xx", "utf-16"},
      {"x", "klingon"},
  }));
  const scratch place;
  place.write("file", bytes);
  server mcp{place};

  CHECK(edit(mcp, "x", "é", encoding).error == "invalid_argument");
  CHECK(write(mcp, "é", encoding, "append").error == "invalid_argument");
  CHECK(place.read("file") == bytes);
}

TEST_CASE("an edit is refused if converting would change bytes outside it") {
  const auto [bytes, encoding, cause] = GENERATE(table<std::string, std::string, std::string>({
      {"x \x81", "windows-1252", "at byte 2"},
      {"x \x87\x90", "cp932", "would change"},  // Its other spelling of U+2252.
      {"\xFF\xFEx\0\0\xD8y\0"s, "", "at byte 4"},
  }));
  const scratch place;
  place.write("file", bytes);
  server mcp{place};

  CHECK_THAT(edit(mcp, "x", "y", encoding).text, has(cause));
  CHECK(place.read("file") == bytes);
}

TEST_CASE("UTF-16 with a byte order mark is read and changed as text, and stays UTF-16") {
  const std::string form = GENERATE("UTF-16LE", "UTF-16BE", "UTF-32LE");
  const scratch place;
  const auto stored = [&](const std::string& text) {
    place.write("plain", "\uFEFF" + text);
    shell(place, "iconv -f UTF-8 -t " + form + " plain > converted");
    return place.read("converted");
  };
  place.write("file", stored("имя = 1\r\nfin\r\n"));
  server mcp{place};

  const auto read = mcp.call("fs_read", {{"path", "file"}});
  CHECK(read["text"] == "имя = 1\r\nfin\r\n");
  CHECK(read["encoding"] == form);
  CHECK_THAT(read.text, has(form));
  CHECK(mcp.call("fs_read_many", {{"paths", {"file"}}})["files"][0]["text"] == read["text"]);
  CHECK(edit(mcp, "1\nfin", "2\n😀")["encoding"] == form);
  CHECK(write(mcp, "é", {}, "append").error.empty());
  CHECK(place.read("file") == stored("имя = 2\r\n😀\r\né"));
}

TEST_CASE("a long file in another encoding is the same in pages of any size") {
  const scratch place;
  std::string text;
  while (text.size() < 50'000) text += "a😀é日本" + std::string(text.size() % 7 == 0 ? "\n" : "");
  server mcp{place};
  const std::string encoding = GENERATE("utf-16", "gb18030");
  REQUIRE(write(mcp, text, encoding).error.empty());

  const json arguments{
      {"path", "file"}, {"encoding", encoding}, {"max_bytes", GENERATE(1001, 65'536)}};
  CHECK(joined(all_pages(mcp, "fs_read", arguments), "text") == text);
}

TEST_CASE("text that is read and written back leaves the same bytes") {
  const auto [bytes, encoding] = GENERATE(table<std::string, json>({
      {"\uFEFFcafé\r\n", nullptr},
      {"\uFEFFcafé\r\n", "utf-8"},
      {"\uFEFF", nullptr},
      {"\uFEFF\uFEFFtwice", nullptr},
      {"none", nullptr},
      {"\xFF\xFEx\0\xE9\0"s, nullptr},
      {"\xFF\xFE\xE5\x65", nullptr},
      {"\xFE\xFF\0x"s, "utf-16"},
      {"x\0\xE9\0"s, "utf-16"},
      {"caf\xE9", "latin1"},
      {"\x93\xFA\x96\x7B", "shift_jis"},
  }));
  const scratch place;
  place.write("file", bytes);
  server mcp{place};

  const auto read = mcp.call("fs_read", {{"path", "file"}, {"encoding", encoding}});
  CHECK(write(mcp, read["text"], encoding).error.empty());
  CHECK(place.read("file") == bytes);
}

TEST_CASE("a byte order mark is written once, where the encoding has one, and can be removed") {
  const scratch place;
  server mcp{place};
  const auto written = [&](const char* text, const json& encoding) {
    REQUIRE(write(mcp, text, encoding).error.empty());
    return place.read("file");
  };

  CHECK(written("x", "utf-16") == "\xFF\xFEx\0"s);
  CHECK(written("x", "utf-8") == "x");
  CHECK(written("x", "utf-8-sig") == "\uFEFFx");
  CHECK(written("\uFEFFy", {}) == "\uFEFFy");
  CHECK(edit(mcp, "\uFEFF", "").error.empty());
  CHECK(place.read("file") == "y");
}

TEST_CASE("a match that may be part of a character needs the file's encoding") {
  const auto [bytes, old_text, encoding] = GENERATE(table<std::string, std::string, std::string>({
      {"\x83\x5C\x83\x41", "\\", "shift_jis"},
      {"\x83\x5C\x83\x41", "A", "shift_jis"},
      {"\xB3\x5C", "\\", "big5"},
      {"\x81\x30\x8A\x31", "1", "gb18030"},
      {"\xB0\xC3\xA9\xA4", "é", "gbk"},
      {"\x1B$B%=%\"\x1B(B", "=", "iso-2022-jp"},
  }));
  const scratch place;
  place.write("file", "x\n" + bytes);
  server mcp{place};

  CHECK_THAT(edit(mcp, old_text, "/").text,
             has("invalid_argument") && has("line 2") && has("`encoding`"));
  CHECK(edit(mcp, old_text, "/", encoding).error == "not_found");
  CHECK(edit(mcp, "x", "y", encoding).error.empty());
  CHECK(place.read("file") == "y\n" + bytes);
}

TEST_CASE("ASCII that starts a character in any encoding is edited without one") {
  const scratch place;
  place.write("file",
              "<b>caf\xE9</b> \xFC"
              "ber all");
  server mcp{place};

  for (const auto* old_text : {"<b>", "</b>", " all"}) CHECK(edit(mcp, old_text, "").error.empty());
  CHECK(edit(mcp, "caf", "th").error.empty());
  CHECK(edit(mcp, "ber", "bel", "latin1").error.empty());
  CHECK(place.read("file") ==
        "th\xE9 \xFC"
        "bel");
}

TEST_CASE("an append to UTF-16 with no byte order mark needs its encoding") {
  const scratch place;
  place.write("file", "a\0\n\0"s);
  server mcp{place};

  CHECK_THAT(write(mcp, "b", {}, "append").text, has("invalid_argument") && has("`encoding`"));
  CHECK(write(mcp, "b", "utf-16le", "append").error.empty());
  CHECK(place.read("file") == "a\0\n\0b\0"s);
}
