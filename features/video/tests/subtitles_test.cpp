#include "features/video/subtitles.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "features/video/languages.hpp"
#include "support/catch.hpp"

using namespace bulkhead;
using namespace bulkhead::video;
using namespace std::chrono_literals;

TEST_CASE("subtitles read alike however they were saved") {
  const std::vector<segment> meant{
      {1500ms, 2s, "Hello\nthere"}, {3s, 3'604'250ms, "1984"}, {3'605s, 3'606s, "a < b & c"}};
  const std::string form = GENERATE(
      "1\n00:00:01,500 --> 00:00:02,000\nHello\nthere\n\n2\n00:00:03,000 --> "
      "01:00:04,250\n1984\n\n3\n01:00:05,000 --> 01:00:06,000\na < b & c\n",
      "1\n0:00:01.5-->0:00:02 X1:10 X2:20\n{\\an8}<I>Hello</I> \nthere\n2\n0:00:03.0 --> "
      "1:00:04.25\n1984\n3\n1:00:05 --> 1:00:06\na < b & c",
      "WEBVTT - title\n\nSTYLE\n::cue { color: red }\n\nfirst\n00:01.500 --> 00:02.000 align:start "
      "position:10%\n<c.loud>Hello</c>\n"
      "<00:01.700>there\n\nNOTE a\ncomment\n\n01:00:05.000 --> 01:00:06.000\na &lt; b &amp; "
      "c\n\n00:03.000 --> 01:00:04.250\n1984\n");
  const std::string line_end = GENERATE("\n", "\r\n", "\r");
  const std::string start = GENERATE("", "\xEF\xBB\xBF", "\n\n");
  CHECK(parse_subtitles(start + boost::replace_all_copy(form, "\n", line_end)) == meant);
}

TEST_CASE("blank lines inside a cue lose nothing") {
  CHECK(parse_subtitles("1\n\n00:00:01,000 --> 00:00:02,000\n\none\n\ntwo\n\n\n2\n\n00:00:03,000 "
                        "--> 00:00:04,000\n\nthree") ==
        std::vector<segment>{{1s, 2s, "one\ntwo"}, {3s, 4s, "three"}});
}

TEST_CASE("plain text keeps its times, or else its paragraphs") {
  CHECK(
      parse_subtitles("Title\n[0:05] one\nmore\n\n1:10\ntwo --> three") ==
      std::vector<segment>{{{}, {}, "Title"}, {5s, 70s, "one\nmore"}, {70s, {}, "two --> three"}});
  CHECK(parse_subtitles("a\nb\n\n\nc\n") == std::vector<segment>{{{}, {}, "a\nb"}, {{}, {}, "c"}});
  CHECK(parse_subtitles("WEBVTT\n").empty());
  CHECK(parse_subtitles("[00:00.000 --> 00:02.000]  one\n00:03 - 00:04 two") ==
        std::vector<segment>{{0s, 2s, "one"}, {3s, 4s, "two"}});
}

TEST_CASE("a bad time is refused by its line") {
  CHECK_THROWS_WITH(parse_subtitles("1\r\n00:00:61,000 --> 00:01:02,000\r\nx"),
                    has("Line 2 ") && has("not of the form"));
  CHECK_THROWS_WITH(parse_subtitles("00:00:01,000 -> 00:00:02,000\nx"), has("Line 1 "));
  CHECK_THROWS_WITH(parse_subtitles("0:01.0 --> 0:02.0\nx\n\n00:00:04,000 -->"), has("Line 4 "));
  CHECK(parse_subtitles("00:05.000 --> 00:02.000\n10:30 -> lunch") ==
        std::vector<segment>{{5s, 5s, "10:30 -> lunch"}});
}

TEST_CASE("a language is known by any of its codes") {
  for (const char* tag : {"de", "DEU", "ger", "de_AT", "de.forced"}) {
    CHECK(is_same_language(tag, "de"));
    CHECK(is_same_language(tag, "deu"));
  }
  CHECK(is_same_language("pt_br", "pt-BR"));
  CHECK_FALSE(is_same_language("pt-PT", "pt-BR"));
  CHECK_FALSE(is_same_language("est", "es"));
  CHECK_FALSE(is_same_language("", "en"));
}
