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
