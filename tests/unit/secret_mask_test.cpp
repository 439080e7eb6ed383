#include "os/secret_mask.hpp"

#include "support/property.hpp"

using namespace bulkhead;

TEST_CASE("secrets are masked where they touch, overlap or hold each other") {
  const os::secret_mask mask{{"abcd", "cdef", "xxabcdyy", "no"}};
  CHECK(mask.apply("1 abcd 2") == "1 [redacted] 2");
  CHECK(mask.apply("abcdabcd") == "[redacted][redacted]");
  CHECK(mask.apply("abcdef xxabcdyy") == "[redacted] [redacted]");
  CHECK(mask.apply("abc no") == "abc no");
  CHECK(mask.longest() == 8);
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
