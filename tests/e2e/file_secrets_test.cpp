// A configured secret in a file is not shown, and not destroyed by text that does not show it.
#include "support/catch.hpp"
#include "support/pages.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

const std::string token = "tok-0123456789abcdef";
const std::string password = "hunter2-hunter3";
const std::string key = "BEGIN KEY\nAAAABBBBCCCC\nDD\nEND OF KEY";
const std::string env_file = "HOST=a\nTOKEN=" + token + "\nURL=db://app:" + password + "@db\n";

struct with_secrets {
  tool_reply read(json more = json::object()) {
    more["path"] = "file";
    return mcp.call("fs_read", std::move(more));
  }
  tool_reply write(const json& text) {
    return mcp.call("fs_write", {{"path", "file"}, {"text", text}});
  }
  tool_reply edit(const std::string& old_text, const std::string& new_text, bool all = false) {
    return mcp.call("fs_edit", {{"path", "file"},
                                {"edits", {{{"old", old_text}, {"new", new_text}, {"all", all}}}}});
  }

  const scratch place{"[shell.secret_env]\nA = 'env:A'\nB = 'env:B'\nC = 'env:C'"};
  server mcp{place, {.env = {"A=" + token, "B=" + password, "C=" + key}}};
};

std::string both_forms(const tool_reply& reply) {
  return reply.text + reply.structured.dump();
}

}  // namespace

TEST_CASE_METHOD(with_secrets, "a read shows no part of a secret, wherever a page ends") {
  const std::string encoding = GENERATE("utf-8", "utf-16");
  mcp.call("fs_write",
           {{"path", "file"}, {"text", env_file + key + "\nend"}, {"encoding", encoding}});
  const std::string shown = "HOST=a\nTOKEN=[redacted]\nURL=db://app:[redacted]@db\n[redacted]\nend";

  for (const int size : {1, 7, 13, 30, 1000}) {
    CHECK(joined(all_pages(mcp, "fs_read", {{"path", "file"}, {"max_bytes", size}}), "text") ==
          shown);
  }
  CHECK(read({{"offset", 6}, {"limit", 1}})["text"] == "[redacted]");
  CHECK(read({{"offset", -2}})["text"] == "[redacted]\nend");
  CHECK_THAT(read({{"limit", 7}}).text, has("more from offset 8"));
  CHECK(read()["redacted"] == true);
  CHECK(read({{"limit", 1}})["redacted"] == nullptr);
  CHECK(mcp.call("fs_read_many", {{"paths", {"file"}}})["files"][0]["text"] == shown);
}

TEST_CASE_METHOD(with_secrets, "an edit tells nothing of a secret, and keeps it") {
  place.write("file", env_file);

  for (const auto& reply :
       {edit("HOST=a", "HOST=b"), edit("TOKEN = x", "y"), edit("TOKEN=tok", "x"),
        edit("0123", "01 23"), edit("TOKEN=[redacted]", "KEY=[redacted]")}) {
    CHECK_THAT(both_forms(reply), !has("456789") && !has("hunter"));
  }
  CHECK(place.read("file") == "HOST=b\nKEY=" + token + "\nURL=db://app:" + password + "@db\n");
  CHECK(edit("KEY=[redacted]\nURL=db://app:[redacted]@db",
             "URL=db://app:[redacted]@db\nKEY=[redacted]")
            .error.empty());
  CHECK(edit("redacted", "hidden", true).error == "conflict");
  CHECK(place.read("file") == "HOST=b\nURL=db://app:" + password + "@db\nKEY=" + token + "\n");
}

TEST_CASE_METHOD(with_secrets, "an edit can replace a secret on purpose") {
  place.write("file", env_file);

  CHECK(edit("TOKEN=[redacted]", "TOKEN=$TOKEN").error.empty());
  const auto known = edit(password, "other");
  CHECK_THAT(both_forms(known), has("-URL=db://app:[redacted]@db") && !has("hunter"));
  CHECK(place.read("file") == "HOST=a\nTOKEN=$TOKEN\nURL=db://app:other@db\n");
}

TEST_CASE_METHOD(with_secrets, "text that is written back gets its secrets again") {
  const auto bytes = "\uFEFFp: " + token + "\np: " + password + "\n# [redacted]\n" + key + "\n";
  place.write("file", bytes);
  CHECK(write(read()["text"]).error.empty());
  CHECK(place.read("file") == bytes);

  place.write("file", env_file);
  const auto changed = write("URL=db://app:[redacted]@x\nexport TOKEN='[redacted]'\n# [redacted]");
  CHECK(place.read("file") ==
        "URL=db://app:" + password + "@x\nexport TOKEN='" + token + "'\n# [redacted]");
  CHECK(changed["notes"].size() == 1);
}

TEST_CASE_METHOD(with_secrets, "a write is refused if it is unclear which secret goes where") {
  place.write("file", env_file);

  CHECK_THAT(write("X=[redacted]\nY=[redacted]\n").text, has("conflict") && has("secret"));
  CHECK(place.read("file") == env_file);
}

TEST_CASE_METHOD(with_secrets, "secrets of one name never change places") {
  const std::string m = "[redacted]";
  const auto section = [](const std::string& name, const std::string& value,
                          const std::string& user = "app") {
    return "[" + name + "]\nuser=" + user + "\npassword=" + value + "\n\n";
  };
  const auto item = [](const std::string& name, const std::string& value) {
    return "- password: " + value + "\n  name: " + name + "\n";
  };
  const auto sections = section("prod", token) + section("dev", password);
  const auto swapped = section("dev", m) + section("prod", m);

  for (const auto& [before, after] : std::vector<std::pair<std::string, std::string>>{
           {sections, swapped},
           {sections, section("test", m) + section("live", m)},
           {section("prod", token) + section("dev", password, "me"),
            section("prod", m, "admin") + section("dev", m)},
           {item("prod", token) + item("dev", password), item("dev", m) + item("prod", m)},
           {"pw=" + token + " prod; pw=" + password + " dev",
            "pw=" + m + " dev; pw=" + m + " prod"}}) {
    place.write("file", before);
    INFO(after);
    CHECK(write(after).error == "conflict");
    CHECK(place.read("file") == before);
  }
  place.write("file", sections);
  CHECK(edit(section("prod", m) + section("dev", m), swapped).error == "conflict");

  const auto written = [&](const std::string& text) {
    place.write("file", sections);
    CHECK(write(text).error.empty());
    return place.read("file");
  };
  CHECK(written("# top\n" + section("prod", m, "a") + section("dev", m, "b") + "# end\n") ==
        "# top\n" + section("prod", token, "a") + section("dev", password, "b") + "# end\n");
  CHECK(written(section("dev", m)) == section("dev", password));
  CHECK(written(section("new", m) + section("prod", m) + section("dev", m)) ==
        section("new", m) + sections);
}

TEST_CASE_METHOD(with_secrets, "every write of a marker that stands for nothing says so") {
  const auto is_noted = [](const tool_reply& reply) {
    return reply.text.find("is just that text") != std::string::npos && reply["notes"].size() == 1;
  };
  CHECK(is_noted(write("TOK=[redacted]\n")));
  CHECK(is_noted(write("TOK=[redacted]\nA=1\n")));
  CHECK(is_noted(
      mcp.call("fs_write", {{"path", "file"}, {"text", "B=[redacted]"}, {"mode", "append"}})));
  CHECK(is_noted(edit("A=1", "A=[redacted]")));
  CHECK_FALSE(is_noted(edit("TOK", "KEY")));
  CHECK(place.read("file") == "KEY=[redacted]\nA=[redacted]\nB=[redacted]");
  CHECK_FALSE(is_noted(write("A=1")));

  const scratch plain;
  CHECK_FALSE(is_noted(server{plain}.call("fs_write", {{"path", "file"}, {"text", "[redacted]"}})));
}

TEST_CASE_METHOD(with_secrets, "names, link targets and errors show no secret") {
  mcp.run("echo word > \"key-$A\"; ln -s \"key-$A\" link");

  for (const auto& reply :
       {mcp.call("fs_tree", json::object()), mcp.call("fs_stat", {{"path", "link"}}),
        mcp.call("fs_search", {{"pattern", "word"}}),
        mcp.call("fs_read", {{"path", "no-" + token}}),
        mcp.call("fs_read", {{"path", "link"}, {token, 1}})}) {
    CHECK_THAT(reply.text, has("[redacted]"));
    CHECK_THAT(both_forms(reply), !has(token));
  }
}

TEST_CASE("a secret that happens to be in a version or in the marker spoils neither") {
  const scratch place{"[shell.secret_env]\nA = 'env:A'\nB = 'env:B'"};
  place.write("file", "A=acted");
  const auto version = server{place, {.env = {"A=none", "B=none"}}}
                           .call("fs_read", {{"path", "file"}})
                           .string("version");
  server mcp{place, {.env = {"A=acted", "B=" + version.substr(1, 4)}}};

  const auto reply = mcp.call("fs_read", {{"path", "file"}});

  CHECK(reply["text"] == "A=[redacted]");
  CHECK(reply["version"] == version);
  CHECK_THAT(reply.text, has(version));
}

TEST_CASE_METHOD(with_secrets, "lines keep their numbers after a secret of several lines") {
  place.write("file", "one\n" + key + "\nsix\n" + token + "\neight\n");

  CHECK(read({{"line_numbers", true}})["text"] ==
        "1\tone\n2\t[redacted]\n6\tsix\n7\t[redacted]\n8\teight\n");
}
