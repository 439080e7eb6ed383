#include "base/secret_mask.hpp"

#include "base/output_view.hpp"
#include "governance/redaction.hpp"
#include "support/property.hpp"

using namespace bulkhead;
using namespace std::string_literals;

TEST_CASE("secrets are masked where they touch, overlap or hold each other") {
  const os::secret_mask mask{{"abcd", "cdef", "xxabcdyy", "no"}};
  CHECK(mask.apply("1 abcd 2") == "1 [redacted] 2");
  CHECK(mask.apply("abcdabcd") == "[redacted][redacted]");
  CHECK(mask.apply("abcdef xxabcdyy") == "[redacted] [redacted]");
  CHECK(mask.apply("abc no") == "abc no");
  CHECK(mask.longest() == 16);  // In UTF-16.
}

TEST_CASE("a secret of several lines is masked on a terminal, and line by line") {
  const os::secret_mask mask{{"{\n  first line\n  second line\n}"}};
  CHECK(mask.apply("{\r\n  first line\r\n  second line\r\n}\r\n") == "[redacted]\r\n");
  CHECK(mask.apply("{ first line second line }") == "{ [redacted] [redacted] }");
}

TEST_CASE("a stream is masked like the whole text, wherever its writes end") {
  const os::secret_mask mask{{"abab", "abcabd", "bdca", "abababab\ncccccccc"}};
  check_property(
      [&] {
        const auto text =
            text_made_of({"a", "b", "ab", "abc", "abd", "ca", "abababab\n", "cccccccc", " "});
        os::masked_stream stream{mask};
        std::string shown;
        for (std::size_t at = 0, size = 0; at < text.size(); at += size) {
          size = *rc::gen::inRange<std::size_t>(1, 12);
          shown += stream.pass(std::string_view{text}.substr(at, size));
        }
        shown += stream.release();
        RC_ASSERT(shown == mask.apply(text));
      },
      3000);
}

TEST_CASE("a secret that comes a letter at a time loses no more than a trifle") {
  const std::string secret = "token-12345";
  os::masked_stream stream{os::secret_mask{{secret}}};
  std::string shown;
  for (const char& letter : secret) {
    shown += stream.pass({&letter, 1});
    if (stream.holds_trifle()) shown += stream.release();
  }
  CHECK(shown == "to[redacted]");
}

TEST_CASE("a secret is masked across whatever a view drops, wherever a write ends") {
  const std::string between = GENERATE("\x1b[m\x1b[K", "\x1b(B", "\a", "\x0e", "\x0f", "\bk",
                                       "\x1b]8;;\x1b\\", "\x1b]0;title\a");
  const os::secret_mask mask{{"tok-12345"}};
  const auto text = "a \x1b[31mtok" + between + "-123" + "\x1b[1m45 b\n";
  for (std::size_t cut = 0; cut <= text.size(); ++cut) {
    os::masked_stream stream{mask};
    std::string stored{stream.pass(text.substr(0, cut))};
    stored += stream.pass(text.substr(cut));
    INFO(cut);
    CHECK(stored.find("123") == std::string::npos);
    // A backspace that is cut off from its letter leaves a trifle, which is shown.
    const bool is_trifle = text.substr(0, cut).ends_with('\b');
    CHECK(view_start(stored, {.max_bytes = 100}).text ==
          (is_trifle ? "a to[redacted] b\n" : "a [redacted] b\n"));
  }
}

TEST_CASE("colours outlast a secret, and a hyperlink does not hide one") {
  os::masked_stream stream{os::secret_mask{{"tok-12345"}}};
  CHECK(stream.pass("\x1b[31mtok\x1b[m-12345\n") == "\x1b[31m[redacted]\x1b[m\n");
  CHECK(stream.pass("\x1b]8;;http://a/tok-1") == "\x1b]8;;http://a/");
  CHECK(stream.pass("2345\alink\n") == "[redacted]\alink\n");
}

TEST_CASE("control sequences hold back neither a prompt nor, for long, anything else") {
  os::masked_stream stream{os::secret_mask{{"tok-12345"}}};
  CHECK(stream.pass("press \x1b[1mt\x1b[m") == "press \x1b[1mt\x1b[m");
  CHECK(stream.pass(" tok-") == " ");
  const std::string bells(10'000, '\a');
  CHECK(stream.pass(bells) == "tok-" + bells);
}

TEST_CASE("commands, files and outside servers are masked by one list of forms") {
  const std::vector<std::string> secrets{"Bearer a1b2",    "Basic dXNlcjpwdw",
                                         "p\"\\\tä\x01ss", "first line\nsecond line",
                                         "blue moon",      "not \xff utf-8"};
  for (auto [text, expected] : std::vector<std::pair<std::string, std::string>>{
           {"a1b2, dXNlcjpwdw", "[redacted], [redacted]"},
           {to_line(secrets[2]), "\"[redacted]\""},
           {to_line(secrets[3]), "\"[redacted]\""},
           {"first line\r\nsecond line; second line", "[redacted]; [redacted]"},
           {"p\0\"\0\\\0\t\0\xe4\0\x01\0s\0s\0"s, "[redacted]"},
           {"\0p\0\"\0\\\0\t\0\xe4\0\x01\0s\0s"s, "[redacted]"},
           {"not \xff utf-8", "[redacted]"},
           {"the moon", "the moon"}}) {
    CHECK(os::secret_mask{secrets}.apply(text) == expected);
    redactor{secrets}.clean(text);
    CHECK(text == expected);
  }
}
