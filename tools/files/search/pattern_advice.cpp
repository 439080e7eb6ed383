#include "tools/files/search/pattern_advice.hpp"

#include <array>
#include <span>
#include <string>

#include "base/regex.hpp"

namespace bulkhead::files {
namespace {

struct mistake {
  const char* sign;
  std::string_view advice;
};

/// The first is none with `multiline`.
constexpr std::array mistakes{
    mistake{R"(\\[nr])",
            "Lines are matched one by one, without their LF or CRLF. With `multiline`, \\n matches "
            "either."},
    mistake{R"(\\\|)", R"(Unlike in grep, \| is the character |. Write a choice as a|b.)"},
    mistake{R"(\\[<>])",
            R"(Unlike in grep, \< and \> are the characters < and >. The edge of a word is \b.)"},
    mistake{R"(\\\{\d*,?\d*\\\}|\\[+?]|\\\)\*|\B\\\(.+\\\))",
            R"(Unlike in grep, \+ \? \{ \} \( and \) are plain characters. )"
            "To repeat or group, leave the backslash out."},
    mistake{R"(\{,\d+\})", "{,n} is plain text. Write at most n as {0,n}."},
    mistake{R"(\[:[a-z]+:\](?:$|[+*{]))",
            "A named class needs two pairs of brackets: [[:digit:]]."},
    mistake{R"(\$[\w{(])", R"($ is the end of the line. Write the character as \$.)"},
    mistake{R"(\w(?:\([\w\s,.'"]*\)|\[(?:\w?|['"].*['"])\])(?:$|[^*+?{]))",
            R"(Brackets make a group or a class. Write the characters as \( \) \[ and \].)"},
};

}  // namespace

std::string_view likely_mistake_in(std::string_view pattern, bool literal, bool multiline) {
  const auto holds = [&](const std::string& sign) {
    return re2::RE2::PartialMatch(piece_of(pattern), sign);
  };
  if (pattern.find_first_of(R"(\|^$*([{)") == std::string_view::npos) return {};
  if (literal) {
    return holds(R"(\\|\w\|\w|\.\*|^\^|\$$)")
               ? R"(With `literal`, \ | ^ $ and .* are plain characters.)"
               : "";
  }
  for (const auto& [sign, advice] : std::span{mistakes}.subspan(multiline ? 1 : 0)) {
    // A sign does not count if it is itself escaped.
    if (holds(std::string{R"(^(?:\\.|[^\\])*?(?:)"} + sign + ')')) return advice;
  }
  return {};
}

}  // namespace bulkhead::files
