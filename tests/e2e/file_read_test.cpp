#include <fstream>

#include "support/catch.hpp"
#include "support/pages.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;
using namespace std::string_literals;

TEST_CASE("a read gives a whole file, a range of lines or a tail") {
  const scratch place;
  place.write("log", numbered_lines(1, 100'000));
  place.write("short", "a\r\nb");
  place.touch("empty");
  server mcp{place};
  const auto read = [&](json arguments) { return mcp.call("fs_read", std::move(arguments)); };

  CHECK(read({{"path", "short"}})["text"] == "a\r\nb");
  CHECK(read({{"path", "short"}})["size"] == 4);
  CHECK(read({{"path", "short"}, {"offset", -9}})["text"] == "a\r\nb");
  CHECK(read({{"path", "short"}, {"offset", 9}})["text"] == "");
  CHECK(read({{"path", "empty"}, {"offset", -1}})["truncated"] == false);
  CHECK(read({{"path", "log"}, {"offset", -2}})["text"] == "99999\n100000\n");
  const auto range = read({{"path", "log"}, {"offset", 70'000}, {"limit", 3}});
  CHECK(range["text"] == numbered_lines(70'000, 70'002));
  CHECK(range["first_line"] == 70'000);
  CHECK_THAT(range.text, has("[lines 70000-70002; more from offset 70003; ") && !has("cursor"));
  CHECK(range["budget_hit"] == "results");
  CHECK(read({{"path", "log"}, {"cursor", range["next_cursor"]}})["first_line"] == 70'003);
  CHECK_THAT(read({{"path", "log"}, {"offset", -9}, {"limit", 3}}).text, has("stopped at limit"));
  CHECK_THAT(read({{"path", "log:76"}}).text, has("not_found") && has(R"(Drop ":76")"));
  CHECK_THAT(read({{"path", "log2:76:5"}}).text, has(R"(Drop ":76:5")") && has("`offset`"));
  CHECK_THAT(read({{"path", "log76"}}).text, has("`glob`"));
}

TEST_CASE("a read that is cut names its budget, and its cursor outlives the server") {
  const scratch place;
  place.write("log", numbered_lines(1, 10'000));
  const auto first = server{place}.call("fs_read", {{"path", "log"}});

  CHECK(first["budget_hit"] == "bytes");
  CHECK(first.string("text").size() <= 16'384);
  CHECK_THAT(first.text, has(first["next_cursor"]));

  server mcp{place};
  const auto rest = all_pages(mcp, "fs_read", {{"path", "log"}, {"cursor", first["next_cursor"]}});
  CHECK(first.string("text") + joined(rest, "text").get<std::string>() ==
        numbered_lines(1, 10'000));
  CHECK(place.await_event({{"event", "tool_end"}, {"error_class", "fs_budget"}}) != nullptr);
  CHECK(mcp.call("fs_read", {{"path", "log"}, {"max_bytes", 1 << 30}}).string("text").size() <=
        65'536);
}

TEST_CASE("a cursor survives a log's growth, and is refused for a rewritten file or another call") {
  const scratch place;
  place.write("log", "one\ntwo\n");
  place.write("other", "one\ntwo\n");
  server mcp{place};
  const auto cursor = mcp.call("fs_read", {{"path", "log"}, {"max_bytes", 4}})["next_cursor"];

  std::ofstream{place.root / "log", std::ios::app} << "three\n";
  CHECK(mcp.call("fs_read", {{"path", "log"}, {"cursor", cursor}})["text"] == "two\nthree\n");
  place.write("log", "uno\ndos\n");
  CHECK(mcp.call("fs_read", {{"path", "log"}, {"cursor", cursor}}).error == "conflict");
  CHECK(mcp.call("fs_read", {{"path", "other"}, {"cursor", cursor}}).error == "invalid_argument");
  CHECK(mcp.call("fs_tree", {{"cursor", cursor}}).error == "invalid_argument");
  CHECK(mcp.call("fs_search", {{"cursor", "c1.2.3"}}).error == "invalid_argument");
}

TEST_CASE("a 30 GB log gives its tail, and a far line is sought a page at a time") {
  const scratch place;
  place.write("log", numbered_lines(1, 5000));
  fs::resize_file(place.root / "log", 30'000'000'000);
  std::ofstream{place.root / "log", std::ios::app} << '\n' << numbered_lines(1, 20);
  server mcp{place};

  CHECK(mcp.call("fs_read", {{"path", "log"}, {"offset", -20}})["text"] == numbered_lines(1, 20));

  json far{{"path", "log"}, {"offset", 5010}, {"timeout_ms", 1}};
  const auto first = mcp.call("fs_read", far);
  far["cursor"] = first["next_cursor"];
  CHECK(first["budget_hit"] == "time");
  CHECK(mcp.call("fs_read", far)["next_cursor"] != first["next_cursor"]);
}

TEST_CASE("a line longer than a page is read in parts that end between characters") {
  const scratch place;
  std::string line;
  while (line.size() < 300'000) line += "a😀é";
  place.write("long", line + "\nend\n");
  server mcp{place};

  const auto pages = all_pages(mcp, "fs_read", {{"path", "long"}, {"max_bytes", 10'001}});

  CHECK(joined(pages, "text") == line + "\nend\n");
  CHECK_THAT(pages.front().text, has("cut inside a line"));
}

TEST_CASE("other encodings are decoded, in pages and from the end") {
  const auto [encoding, bytes] = GENERATE(table<std::string, std::string>({
      {"latin1", "caf\xE9\nfin\n"},
      {"Windows-1252", "caf\xE9\nfin\n"},
      {"UTF-8",
       "\xEF\xBB\xBF"
       "café\nfin\n"},
      {"utf-16",
       "\xFF\xFE"
       "c\0a\0f\0\xE9\0\n\0f\0i\0n\0\n\0"s},
      {"utf16", "\xFE\xFF\0c\0a\0f\0\xE9\0\n\0f\0i\0n\0\n"s},
      {"utf-16le", "c\0a\0f\0\xE9\0\n\0f\0i\0n\0\n\0"s},
  }));
  const scratch place;
  place.write("text", bytes);
  server mcp{place};
  json arguments{{"path", "text"}, {"encoding", encoding}, {"max_bytes", 3}};

  CHECK(joined(all_pages(mcp, "fs_read", arguments), "text") == "café\nfin\n");
  arguments["offset"] = GENERATE(-1, 2);
  CHECK(joined(all_pages(mcp, "fs_read", arguments), "text") == "fin\n");
}

TEST_CASE("what is not UTF-8 text points to the encoding argument") {
  const scratch place;
  place.write("binary", "a\0b"s);
  place.write("latin", "caf\xE9");
  server mcp{place};

  CHECK_THAT(mcp.call("fs_read", {{"path", "binary"}}).text, has("binary") && has("`encoding`"));
  const auto latin = mcp.call("fs_read", {{"path", "latin"}});
  CHECK(latin["text"] == "caf\uFFFD");
  CHECK_THAT(latin.text, has("`encoding`"));
  CHECK(mcp.call("fs_read", {{"path", "latin"}, {"encoding", "klingon"}}).error ==
        "invalid_argument");
}

TEST_CASE("several files share one budget, and one that fails stops no other") {
  const scratch place;
  place.write("a", numbered_lines(1, 500));
  place.write("b", "b\n");
  server mcp{place};

  const auto pages =
      all_pages(mcp, "fs_read_many",
                {{"paths", {"a", "missing", "../config.toml", "b"}}, {"max_bytes", 1000}});

  std::map<std::string, std::string> read;
  for (const auto& part : joined(pages, "files")) {
    read[part["path"]] += part.contains("error") ? part["error"]["class"] : part["text"];
  }
  CHECK(pages.size() == 2);
  CHECK(read == std::map<std::string, std::string>{{"a", numbered_lines(1, 500)},
                                                   {"missing", "not_found"},
                                                   {"../config.toml", "denied"},
                                                   {"b", "b\n"}});
}

TEST_CASE("the settings give each budget its default and its ceiling") {
  const scratch place{"[files]\ndefault_results = 2\nmax_results = 3\nmax_bytes = 2000"};
  place.write("lines", numbered_lines(1, 5000));
  server mcp{place};

  CHECK(mcp.call("fs_search", {{"pattern", "1"}})["matches"].size() == 2);
  CHECK(mcp.call("fs_search", {{"pattern", "1"}, {"max_results", 9}})["matches"].size() == 3);
  CHECK(mcp.call("fs_read", {{"path", "lines"}}).string("text").size() <= 2000);
  CHECK(mcp.call("fs_tree", {{"timeout_ms", 30'001}}).error == "timeout_over_limit");
}

TEST_CASE("a cursor takes a new limit at once, and an offset past the end gives the last line") {
  const scratch place;
  place.write("log", "1\n2\n3\n4\n5\n6\n");
  server mcp{place};
  const auto first = mcp.call("fs_read", GENERATE(json{{"path", "log"}, {"limit", 1}},
                                                  json{{"path", "log"}, {"max_bytes", 2}}));

  CHECK(mcp.call("fs_read",
                 {{"path", "log"}, {"limit", 3}, {"cursor", first["next_cursor"]}})["text"] ==
        "2\n3\n4\n");
  CHECK_THAT(mcp.call("fs_read", {{"path", "log"}, {"offset", 40}}).text, has("ends line 6"));
}

TEST_CASE("a cursor is refused after a rewrite far from it that kept the size") {
  const scratch place;
  const auto middle = std::string(1000, '\n');
  place.write("file", "0" + middle + "0");
  fs::last_write_time(place.root / "file",
                      fs::file_time_type::clock::now() - std::chrono::hours{1});
  server mcp{place};
  const auto first = mcp.call("fs_read", {{"path", "file"}, {"max_bytes", 500}});

  std::fstream{place.root / "file"} << "1" + middle + "1";
  CHECK(mcp.call("fs_read", {{"path", "file"}, {"cursor", first["next_cursor"]}}).error ==
        "conflict");
}

TEST_CASE("a read of several files says where the text is not the bytes") {
  const scratch place;
  place.write("marked", "\xEF\xBB\xBFone");
  place.write("latin", "caf\xE9");
  server mcp{place};

  const auto reply = mcp.call("fs_read_many", {{"paths", {"marked", "latin"}}});
  CHECK(reply["files"][0]["bom"] == true);
  CHECK(reply["files"][1]["invalid_bytes"] == true);
  CHECK_THAT(reply.text, has("BOM") && has("U+FFFD"));
}
