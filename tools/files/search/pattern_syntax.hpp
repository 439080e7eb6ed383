#pragma once

/// Takes an RE2 pattern apart, as far as is needed to weigh it and to rewrite its characters.

#include <string>
#include <string_view>
#include <vector>

namespace bulkhead::files {

struct pattern_token {
  enum {
    character,  // Whatever matches exactly one: a letter, a dot, a class.
    word_boundary,
    anchor,
    group_start,
    group_end,
    repeat,
    other,
  } kind;
  std::string text;

  /// Of a class, each as it would stand in brackets: its members such as `\w` and `[:alpha:]`,
  /// which to RE2 hold only ASCII, and the rest.
  std::string ascii_classes;
  std::string other_members;
  bool is_negated = false;

  std::size_t copies = 1;  // What a repeat is compiled to.
  bool is_endless = false;
};

/// `pattern` is one that RE2 has accepted.
std::vector<pattern_token> tokens_of(std::string_view pattern);

/// The longest run of characters that each stand for themselves, without their backslashes.
std::string longest_plain_text(const std::vector<pattern_token>& tokens);

/// How many characters and assertions there are once counted repeats are written out. No match is
/// longer unless a repeat is endless, and RE2 follows no more paths through a text at once.
std::size_t written_out_length(const std::vector<pattern_token>& tokens);

}  // namespace bulkhead::files
