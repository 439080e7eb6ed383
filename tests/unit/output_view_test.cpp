#include "base/output_view.hpp"

#include "base/json.hpp"
#include "keeper/protocol.hpp"
#include "support/property.hpp"

using namespace bulkhead;
using namespace std::string_literals;

namespace {

const std::vector<std::string> awkward_pieces{
    "a", "line\n", "é", "€", "😀", "\0"s, "\xff", "\xf0\x9f", "\x80", "\x1b[31m", "\x1b]0;title\a"};

std::string whole(std::string_view bytes, view_style style = view_style::terminal) {
  return view_start(bytes, {style, std::size_t{1} << 30}).text;
}

bool is_valid_utf8(const std::string& text) {
  return json::parse(to_line(text)) == text;
}

}  // namespace

TEST_CASE("the terminal view counts the text that it leaves out") {
  const auto [bytes, count] = GENERATE(table<std::string, std::size_t>({
      {"one\rtwo\rthree\r", 6},
      {"ab€\b\b", 4},
      {"first\r\nsecond\r\r\n", 0},
      {"\r    \r\x1b[K\x1b[31mprompt", 0},
  }));
  CHECK(view_start(bytes, {view_style::terminal, 100}).overwritten_bytes == count);
  CHECK(view_ends({bytes, {}, bytes.size()}, view_style::terminal, 100).overwritten_bytes == count);
  CHECK(view_start(bytes, {view_style::raw, 100}).overwritten_bytes == 0);
}

TEST_CASE("the terminal view shows what a person would have been left with") {
  const auto [bytes, shown] = GENERATE(table<std::string, std::string>({
      {"\x1b[1;31mred\x1b[0m\n", "red\n"},
      {"10%\r50%\r100%\ndone\n", "100%\ndone\n"},
      {"first\r\nsecond\r\n", "first\nsecond\n"},
      {"kept\r", "kept"},
      {"one\n\ttwo\nold\rnew\n", "one\n\ttwo\nnew\n"},
      {std::string(600, 'a') + "\nold\rnew", std::string(600, 'a') + "\nnew"},
      {"a long line\r\x1b[Kshort\n", "short\n"},
      {"gone\r\x1b[2K\n", "\n"},
      {"old\x1b[1Gnew", "new"},
      {"\x1b]8;;http://example.com\x1b\\link\x1b]8;;\x1b\\", "link"},
      {"\x1b]stray\ntext", "stray\ntext"},
      {"\x1b(Bplain\x1b[?25l", "plain"},
      {"spin |\b/\b€\b-", "spin -"},
      {"a\0b\xff"s, "a\uFFFDb\uFFFD"},
      {"\xed\xa0\x80", "\uFFFD\uFFFD\uFFFD"},
      {"cut \xf0\x9f", "cut \uFFFD"},
  }));
  CHECK(whole(bytes) == shown);
}

TEST_CASE("the raw view changes only what JSON cannot carry") {
  CHECK(whole("\x1b[31ma\r\b\0\xc3"s, view_style::raw) == "\x1b[31ma\r\b\uFFFD\uFFFD");
}

TEST_CASE("a character that is still being written is left for the next read") {
  CHECK(view_start("ab\xf0\x9f", {view_style::raw, 100, true}).consumed == 2);
  CHECK(view_start("ab\x1b[3", {view_style::terminal, 100, true}).consumed == 2);
}

TEST_CASE("a control sequence that never ends does not hold up the view") {
  const auto endless = "\x1b]" + std::string(max_sequence_bytes, 'x');
  CHECK(view_start(endless, {view_style::terminal, 10, true}).text == "xxxxxxxxxx");
}

TEST_CASE("views joined equal the whole, and each is valid and within its budget") {
  check_property([] {
    const auto bytes = text_made_of(awkward_pieces);
    const auto style = *rc::gen::element(view_style::raw, view_style::terminal);
    const auto budget = *rc::gen::inRange<std::size_t>(4, 40);
    std::string joined;
    for (std::string_view rest = bytes; !rest.empty();) {
      const auto page = view_start(rest, {style, budget});
      RC_ASSERT(page.consumed > 0U && page.text.size() <= budget && is_valid_utf8(page.text));
      joined += page.text;
      rest.remove_prefix(page.consumed);
    }
    RC_ASSERT(joined == whole(bytes, style));
  });
}

TEST_CASE("head and tail stay within the budget, and only a whole stream omits nothing") {
  check_property([] {
    const auto bytes = text_made_of(awkward_pieces);
    const auto budget = *rc::gen::inRange<std::size_t>(1, 200);
    const auto chunk = *rc::gen::inRange<std::size_t>(1, 300);
    os::captured_stream stream;
    for (std::size_t at = 0; at < bytes.size(); at += chunk)
      stream.append(bytes.substr(at, chunk), budget);

    const auto view = view_ends(stream.ends(), view_style::raw, budget);

    RC_ASSERT(view.text.size() <= budget && is_valid_utf8(view.text));
    RC_ASSERT(view.omitted_bytes <= bytes.size());
    RC_ASSERT((view.omitted_bytes == 0U) == (view.text == whole(bytes, view_style::raw)));
  });
}

TEST_CASE("a line of JSON keeps every value, with U+FFFD for bytes that are not UTF-8") {
  check_property([] {
    const auto text =
        text_made_of(awkward_pieces) + text_made_of({"\"", "\\", "\t", "\n", "\r", "\x7f", "a"});
    const json value{{text, {text, 1U, -1, 0.5, true, nullptr, json::object(), json::array()}}};

    const auto line = to_line(value);

    RC_ASSERT(line.find('\n') == std::string::npos);
    RC_ASSERT(json::parse(line).dump() ==
              value.dump(-1, ' ', false, json::error_handler_t::replace));
  });
}

TEST_CASE("the two ends of a short stream never overlap") {
  const auto bytes = std::string(45, '\xd1') + "\rdone";
  const auto shown = view_ends({bytes, bytes, bytes.size()}, view_style::terminal, 130);
  CHECK(shown.omitted_bytes > 0);
  CHECK(shown.omitted_bytes < bytes.size());
  CHECK(shown.text.ends_with("done"));
}
