#include "features/acp/tests/conversation.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("file requests are held to the roots, and damage nothing") {
  const scratch place{acp_on};
  allow(place);
  conversation talk{place};
  const auto read = [&](json params) { return talk.ask("fs/read_text_file", std::move(params)); };
  place.write("a", "\xEF\xBB\xBFone\r\ntwo\r\nthree");
  CHECK(read({{"path", place.root / "a"}, {"line", 2}, {"limit", 1}})["result"] ==
        json{{"content", "two\r\n"}});
  const auto whole = read({{"path", place.root / "a"}})["result"]["content"].get<std::string>();
  CHECK(talk.ask("fs/write_text_file", {{"path", place.root / "a"},
                                        {"content", whole + "!"}})["result"] == json::object());
  CHECK(place.read("a") == "\xEF\xBB\xBFone\r\ntwo\r\nthree!");

  place.write("latin", "caf\xE9");
  place.write("large", numbered_lines(1, 100'000));
  CHECK_THAT(refusal_in(read({{"path", "latin"}})), has("not UTF-8"));
  CHECK_THAT(refusal_in(read({{"path", "large"}})), has("`limit`"));
  CHECK(read({{"path", "absent"}})["error"]["code"] == -32002);
  write_file(place.base / "outside", "kept");
  fs::create_symlink(place.base / "outside", place.root / "link");
  for (const char* path : {"link", "../outside"}) {
    CHECK_THAT(refusal_in(read({{"path", path}})), has("outside the roots"));
    CHECK_THAT(refusal_in(talk.ask("fs/write_text_file", {{"path", path}, {"content", ""}})),
               has("outside the roots"));
  }
  CHECK(read_file(place.base / "outside") == "kept");
}

TEST_CASE("an agent reads no secret, and what it writes back keeps the secret and the encoding") {
  const scratch place{"shell.secret_env.TOKEN = 'file:token'\n" + acp_on};
  write_private(place.base / "token", "hunter2-hunter3");
  allow(place);
  shell(place, "echo 'clé=hunter2-hunter3' | iconv -f UTF-8 -t UTF-16 > env");
  conversation talk{place};

  CHECK(talk.ask("fs/read_text_file", {{"path", "~/root/env"}})["result"]["content"] ==
        "clé=[redacted]\n");
  talk.ask("fs/write_text_file", {{"path", "~/root/env"}, {"content", "clé=[redacted]\nmore"}});

  CHECK(shell(place, "iconv -f UTF-16 -t UTF-8 env") == "clé=hunter2-hunter3\nmore");
}
