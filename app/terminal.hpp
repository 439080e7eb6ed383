#pragma once

/// Output for people. On a terminal, control characters from jobs and files are shown as text.

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"

namespace bulkhead::cli {

/// The reader has gone, as `head` does. That needs no message.
struct output_closed : std::exception {};

void print(std::string_view text);
void print_exactly(std::string_view bytes);
void print_error(std::string_view text);

/// A command's answer: the fields on one line, or else the text.
void print_answer(bool as_json, const json& fields, std::string_view text);

/// "1 call", "2 calls"
std::string counted(std::uint64_t count, std::string_view noun);

using table_row = std::vector<std::string>;
std::string in_columns(const std::vector<table_row>& rows);

/// The first row is the headings. With no other, it gives `if_empty`.
std::string table_or(const std::vector<table_row>& rows, std::string_view if_empty);

/// Lines that fit a terminal, each after `indent`. What is between backticks stays whole.
std::string paragraph(std::string_view text, std::string_view indent = {});

}  // namespace bulkhead::cli
