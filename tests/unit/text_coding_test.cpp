#include "base/base64.hpp"
#include "base/utf8.hpp"
#include "support/catch.hpp"

using namespace bulkhead;

TEST_CASE("base64 of any length is read back, padded or not, up to the first stray character") {
  CHECK(to_base64("\xFB\xFF") == "+/8=");
  CHECK(from_base64url("-_8") == "\xFB\xFF");
  for (std::string bytes; bytes.size() < 100; bytes += static_cast<char>(bytes.size() * 128)) {
    const auto text = to_base64(bytes);
    CHECK(from_base64(text) == bytes);
    CHECK(from_base64(text.substr(0, text.find('=')) + ".AAAA") == bytes);
  }
}

TEST_CASE("a character is unfinished only if more bytes could make it valid") {
  const auto is = [](std::string_view bytes, auto form, std::size_t size) {
    const auto first = first_character(bytes);
    return first.form == form && first.size == size;
  };
  CHECK(is("\xF4\x8F\xBF\xBFx", character::valid, 4));
  CHECK(is("\xC2", character::unfinished, 1));
  CHECK(is("\xF0\x9F\x98", character::unfinished, 3));
  CHECK(is("\xF0\x9F\x98x", character::invalid, 3));
  for (const auto* never : {"\x80", "\xC1", "\xF5", "\xE0\x9F", "\xED\xA0", "\xF4\x90"})
    CHECK(is(never, character::invalid, 1));
}
