// What a pattern matches beyond ASCII, what it may cost, and the search of lines in parts.
#include "tools/files/search/line_pattern.hpp"

#include <algorithm>

#include "base/failure.hpp"
#include "support/property.hpp"
#include "tools/files/search/line_search.hpp"

using namespace bulkhead;

namespace {

/// The first match, or "none".
std::string match_of(const std::string& written, const std::string& line) {
  const files::line_pattern pattern{written, {}, "pattern"};
  const auto found = pattern.find(line, {0, line.size()});
  const bool is_scanned = files::line_pattern::scan{pattern, line}.next(0).has_value();
  if (is_scanned != found.has_value()) return "the scan and the search disagree";
  return found ? line.substr(found->begin, found->end - found->begin) : "none";
}

files::text_matches search(const std::string& written, const std::string& text,
                           const files::line_search::options& options) {
  const files::line_pattern pattern{written, {}, "pattern"};
  const files::allowance limits{{100, 100, 100'000, milliseconds{600'000}}, {}};
  return files::line_search{pattern, options, limits}.run(
      [&](std::uint64_t offset, std::span<char> buffer) {
        return text.copy(buffer.data(), buffer.size(), std::min(offset, text.size()));
      },
      {});
}

}  // namespace

TEST_CASE("classes and word boundaries know all of Unicode") {
  const auto [pattern, line, expected] = GENERATE(table<std::string, std::string, std::string>({
      {R"(\bcafé\b)", "un café noir", "café"},
      {R"(\bcaf\b)", "un café noir", "none"},
      {R"(\bcafe\b)", "cafe\u0301", "none"},
      {R"(caf\B.)", "café", "café"},
      {R"(\Bé)", "é", "none"},
      {R"(^\w+ = 1)", "имя = 1", "имя = 1"},
      {R"(\w+)", "«हिन्दी»", "हिन्दी"},
      {R"(\w{2}$)", "😀日本語", "本語"},
      {R"(\W+)", "é→😀é", "→😀"},
      {R"(\d+)", "x٣4", "٣4"},
      {R"(10\sEUR)", "10\u00A0EUR", "10\u00A0EUR"},
      {R"(foo[^\S\t]bar)", "foo\u2003bar", "foo\u2003bar"},
      {R"(\S+)", "\u3000é\u3000", "é"},
      {R"([\w.-]+)", "«é-ü.ß»", "é-ü.ß"},
      {R"([a\d-z]+)", "émz-٣a", "z-٣a"},
      {R"([^\w«]+)", "é«»,é", "»,"},
      {R"([^\W\d]+)", "٣éa٣", "éa"},
      {R"([]\w^]+)", "→]é^", "]é^"},
      {R"([[:upper:]][[:alpha:]]+)", "à Élan", "Élan"},
      {R"([[:xdigit:]\s]+)", "é٣ f", " f"},
      {R"((?i)\bÉTÉ\b)", "l'été", "été"},
      {R"(\b\Qé.\E+)", "é, é..", "é.."},
      {R"((?P<n>\x{e9}|\101)\b)", "éé A", "é"},
      {R"(\b\p{Greek}{2,}?)", "aβγ δεζ", "δε"},
      {R"(\b\w+\b)", "\xFF\xE9 é", "é"},
      {R"(\w{1000})", "é", "none"},
  }));
  CAPTURE(pattern, line);
  CHECK(match_of(pattern, line) == expected);
}

TEST_CASE("a letter beyond ASCII is matched as one within it would be") {
  const std::vector<std::string> atoms{"a", "\\w",    "\\W",     "\\b",    "\\B",  "\\s",     "\\d",
                                       ".", "[\\w-]", "[^\\w]",  "\\S*",   "\\w+", "[^a\\d]", "^",
                                       "$", "|",      "(a|\\b)", "\\w{2}", " ",    "-?"};
  check_property(
      [&] {
        std::string pattern;
        for (int count = *rc::gen::element(1, 2, 3, 5); count > 0; --count)
          pattern += *rc::gen::elementOf(atoms);
        const auto plain = text_made_of({"a", "z", "z", " ", "-", "1"}) + "z";
        const auto accented = [](std::string text) {
          for (auto at = text.find('z'); at != std::string::npos; at = text.find('z'))
            text.replace(at, 1, "ž");
          return text;
        };

        RC_LOG() << pattern << " in " << plain;
        RC_ASSERT(match_of(pattern, accented(plain)) == accented(match_of(pattern, plain)));
      },
      2000);
}

TEST_CASE("what lies around a part of a line decides its word boundaries") {
  const files::line_pattern pattern{R"(\bx\b)", {}, "pattern"};

  CHECK_FALSE(pattern.find("éx", {2, 3}));
  CHECK_FALSE(pattern.find("xé", {0, 1}));
  CHECK(pattern.find("«x»", {2, 3}).value().begin == 2);
}

TEST_CASE("a costly pattern is given less text at once, and one past the limit is refused") {
  const auto at_once = [](const std::string& written) {
    return files::line_pattern{written, {}, "pattern"}.bytes_at_once();
  };

  CHECK(at_once(R"(\b[a-z]+_mutex_\w+\s*\()") == 1 << 20);
  CHECK(at_once("a.{1000}.{1000}.{1000}.{1000}[cd]") < 32'000);
  CHECK(at_once("a(?:......[ab][ab]){0,500}[cd]") < 32'000);
  CHECK(
      files::line_pattern{"a.{1000}.{1000}.{1000}.{1000}[cd]", {}, "pattern"}.characters_at_once() <
      6100);
  CHECK_THROWS_WITH(at_once("(abcdef){1000}"), Catch::Matchers::StartsWith("`pattern` has 6000"));
}

TEST_CASE("wherever a long line is parted, a match is found once and no other is made up") {
  const std::string word = "абвгдежзиклмноп";
  for (std::size_t padding = 0; padding < 400; ++padding) {
    CAPTURE(padding);
    const auto around = [&](const std::string& middle) {
      return std::string(padding, ' ') + middle + std::string(400, ' ') + '\n';
    };

    CHECK(search(R"(\b\w{15}\b)", around(word), {.block_bytes = 160}).matches.size() == 1);
    CHECK(search(R"(\b\w{14}\b)", around(word), {.block_bytes = 160}).matches.empty());
  }
}

TEST_CASE("wherever a line is parted, a pattern sees a secret's mark and nothing of the secret") {
  const std::string secret = "Z" + std::string(GENERATE(5U, 100U), 'Y') + "\nZZ";
  const files::line_search::options options{.secrets = os::secret_mask{{secret}},
                                            .block_bytes = 160};
  for (std::size_t padding = 0; padding < 400; ++padding) {
    const auto text = std::string(padding, '.') + "k=" + secret + ";\nlast\n";
    CAPTURE(padding, secret);

    CHECK(search("[YZ]", text, options).matches.empty());
    CHECK(search(R"(k=\[redacted\]$)", text, options).matches.size() == 1);
    CHECK(search(R"(^\[redacted\];)", text, options).matches.size() == 1);
    const auto last = search("last", text, options).matches.at(0);
    CHECK(last.line == 3);
    CHECK(last.offset == text.size() - 5);
  }
}

TEST_CASE("a search gets past a secret that is longer than a part") {
  const std::string secret = "Z" + std::string(1000, 'Y');

  const auto found = search("Y|hit", "😀" + secret + " hit\n",
                            {.secrets = os::secret_mask{{secret}}, .block_bytes = 160});

  REQUIRE(found.matches.size() == 1);
  CHECK(found.matches[0].text == "😀[redacted] hit");
}

TEST_CASE("wherever a line is cut or parted, no piece of a secret is shown") {
  const std::string secret(120, 'Z');
  const files::line_search::options options{
      .context = 1, .secrets = os::secret_mask{{secret}}, .block_bytes = GENERATE(160U, 4096U)};
  for (std::size_t gap = 0; gap < 320; ++gap) {
    const std::string dots(gap, '.');
    auto line = dots + secret;
    line.append(dots).append("hit").append(dots).append(secret).append(dots);
    CAPTURE(gap);

    const auto found = search("hit", dots + secret + '\n' + line, options).matches;

    REQUIRE(found.size() == 1);
    CHECK(found[0].text.find('Z') == std::string::npos);
    if (gap < 100) CHECK(found[0].text.find("[redacted]") != std::string::npos);
    for (const auto& earlier : found[0].before) CHECK(earlier.find('Z') == std::string::npos);
  }
}
