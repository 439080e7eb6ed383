#include "tools/files/search/pattern_syntax.hpp"

#include <algorithm>

#include "base/regex.hpp"

namespace bulkhead::files {
namespace {

using re2::RE2;
using re2::StringPiece;

const RE2& ascii_class() {
  static const RE2 form{R"((\\[dswDSW]))"};
  return form;
}

std::string take_character(StringPiece& rest) {
  static const RE2 form{R"((?s)(\\(?:[pPx]\{[^}]*\}|[pP].|x..|[0-7]{1,3}|.)|.))"};
  std::string text;
  if (!RE2::Consume(&rest, form, &text)) rest = {};
  return text;
}

/// `rest` is just past the opening bracket.
pattern_token take_class(StringPiece& rest) {
  static const RE2 meant_as_ascii{R"((\[:\^?(?:ascii|xdigit):\]|\\[pP](?:\{[^}]*\}|.)))"};
  static const RE2 named{R"((\[:\^?[a-z]+:\]))"};
  pattern_token found{pattern_token::character};
  const char* start = rest.data() - 1;
  found.is_negated = rest[0] == '^';
  if (found.is_negated) rest.remove_prefix(1);
  do {  // A bracket that comes first is a member.
    if (std::string member; RE2::Consume(&rest, meant_as_ascii, &member)) {
      found.other_members += member;
    } else if (RE2::Consume(&rest, ascii_class(), &member) || RE2::Consume(&rest, named, &member)) {
      found.ascii_classes += member;
    } else {
      member = take_character(rest);
      // It may get other neighbours, beside which a sign would mean something else.
      found.other_members += member.size() == 1 ? RE2::QuoteMeta(member) : member;
      if (rest.size() < 2 || rest[0] != '-' || rest[1] == ']') continue;
      rest.remove_prefix(1);
      found.other_members += '-' + take_character(rest);
    }
  } while (rest.size() > 1 && rest[0] != ']');
  rest.remove_prefix(std::min<std::size_t>(rest.size(), 1));
  found.text.assign(start, rest.data());
  return found;
}

pattern_token take_token(StringPiece& rest) {
  static const RE2 flags{R"((\(\?[imsU-]*\)|\|))"};
  static const RE2 group_start{R"((\((?:\?[^:>]*[:>])?))"};
  static const RE2 counted{R"((\{(0|[1-9]\d*)(?:,(0|[1-9]\d*)?)?\}))"};
  std::string text;
  if (RE2::Consume(&rest, flags, &text)) return {pattern_token::other, text};
  if (RE2::Consume(&rest, group_start, &text)) return {pattern_token::group_start, text};
  if (RE2::Consume(&rest, ascii_class(), &text)) return {pattern_token::character, text, text};
  if (std::string least, most; RE2::Consume(&rest, counted, &text, &least, &most)) {
    return {.kind = pattern_token::repeat,
            .text = text,
            .copies = std::max(std::stoul(most.empty() ? least : most), 1UL),
            .is_endless = text.ends_with(",}")};
  }
  text = take_character(rest);
  if (text == "[") return take_class(rest);
  if (text == ")") return {pattern_token::group_end, text};
  if (text == "*" || text == "+" || text == "?")
    return {.kind = pattern_token::repeat, .text = text, .is_endless = text != "?"};
  if (text == "\\b" || text == "\\B") return {pattern_token::word_boundary, text};
  if (text == "^" || text == "$" || text == "\\A" || text == "\\z")
    return {pattern_token::anchor, text};
  return {pattern_token::character, text};
}

}  // namespace

std::vector<pattern_token> tokens_of(std::string_view pattern) {
  static const RE2 quotation{R"((?s)\\Q(.*?)(?:\\E|$))"};
  static const RE2 any{"(?s)(.)"};
  std::vector<pattern_token> tokens;
  for (auto rest = piece_of(pattern); !rest.empty();) {
    if (StringPiece quoted; RE2::Consume(&rest, quotation, &quoted)) {
      for (std::string one; RE2::Consume(&quoted, any, &one);)
        tokens.push_back({pattern_token::character, RE2::QuoteMeta(one)});
    } else {
      tokens.push_back(take_token(rest));
    }
  }
  return tokens;
}

std::string longest_plain_text(const std::vector<pattern_token>& tokens) {
  static const RE2 plain{R"(([^.\\])|\\([^[:alnum:]]))"};
  std::string longest;
  std::string run;
  for (auto token = tokens.begin(); token != tokens.end(); ++token) {
    const bool is_repeated = token + 1 != tokens.end() && token[1].kind == pattern_token::repeat;
    std::string bare;
    std::string escaped;
    if (token->kind == pattern_token::character && !is_repeated &&
        RE2::FullMatch(token->text, plain, &bare, &escaped)) {
      run.append(bare).append(escaped);
    } else {
      run.clear();
    }
    if (run.size() > longest.size()) longest = run;
  }
  return longest;
}

std::size_t written_out_length(const std::vector<pattern_token>& tokens) {
  std::size_t length = 0;
  std::size_t repeated_from = 0;  // The length before what a repeat here would apply to.
  std::vector<std::size_t> open_groups;
  for (const auto& token : tokens) {
    if (token.kind == pattern_token::group_start) {
      open_groups.push_back(length);
    } else if (token.kind == pattern_token::group_end) {
      repeated_from = open_groups.back();
      open_groups.pop_back();
    } else if (token.kind == pattern_token::repeat) {
      length += (length - repeated_from) * (token.copies - 1);
    } else if (token.kind != pattern_token::other) {
      repeated_from = length++;
    }
  }
  return length;
}

}  // namespace bulkhead::files
