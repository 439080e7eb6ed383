#include "messages/line_framer.hpp"
#include "support/property.hpp"

using namespace bulkhead;

namespace {

json_outline outline_of(std::string_view text) {
  json_outline outline;
  outline.feed(text);
  return outline;
}

}  // namespace

TEST_CASE("an outline finds the top-level id and no other") {
  const auto [text, id] = GENERATE(table<std::string, std::string>({
      {R"({"id":7,"params":{"id":8}})", "7"},
      {R"({"params":{"a":[{"id":8}]}, "id" : "x, }y" })", R"("x, }y")"},
      {R"({"text":"\"id\":9,\\","id":0})", "0"},
      {R"({"params":{"id":8}})", ""},
      {R"({"id":7,"params":{)", ""},
  }));
  CHECK(outline_of(text).id_text() == id);
}

TEST_CASE("brackets in strings are not nesting") {
  CHECK(outline_of(R"({"a":"[[[[\"[[","b":[[1]]})").max_depth() == 3);
}

TEST_CASE("framing does not depend on how the bytes arrive") {
  check_property([] {
    constexpr std::size_t limit = 12;
    const auto stream = text_made_of({"{}", "abcde", "\n", "\r\n", " "});
    std::vector<std::string> expected;
    std::istringstream lines{stream};
    for (std::string line; std::getline(lines, line);) {
      if (line.size() > limit) line = "too long";
      if (line.find_first_not_of(" \r") != std::string::npos) expected.push_back(line);
    }

    line_framer framer{limit};
    std::vector<std::string> framed;
    const auto keep = [&](const std::optional<mcp::frame>& frame) {
      if (frame) framed.push_back(frame->exceeded_limit ? "too long" : frame->text);
    };
    const auto chunk = *rc::gen::inRange<std::size_t>(1, 30);
    for (std::size_t at = 0; at < stream.size(); at += chunk) {
      for (auto rest = std::string_view{stream}.substr(at, chunk); !rest.empty();)
        keep(framer.take(rest));
    }
    keep(framer.finish());

    RC_ASSERT(framed == expected);
  });
}

TEST_CASE("every ASCII character is written so that it reads back, wherever it stands") {
  for (int code = 0; code < 128; ++code) {
    for (std::size_t place = 0; place < 64; ++place) {
      std::string text(64, 'a');
      text[place] = static_cast<char>(code);
      if (json::parse(to_line(text)) != text) FAIL(code << " at " << place);
    }
  }
  CHECK(to_line({{"a", 1.5}, {"b", std::nan("")}}) == R"({"a":1.5,"b":null})");
}
