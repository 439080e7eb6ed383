// bulkhead-syntax json|jsonc|toml|yaml: reads a text. If that is not well formed, it says "LINE:
// CAUSE" on stderr and exits with 1.

#include <unistd.h>
#include <yaml.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/computing_only.hpp"
#include "base/descriptor.hpp"
#include "base/toml.hpp"

namespace {

std::string fault(std::size_t line, std::string_view cause) {
  return std::to_string(line) + ": " + std::string{cause};
}

std::string fault_in_json(std::string_view text, bool has_comments) try {
  std::ignore = nlohmann::json::parse(text, nullptr, true, has_comments);
  return {};
} catch (const nlohmann::json::parse_error& error) {
  const std::string_view message = error.what();
  const auto read = text.substr(0, error.byte - 1);
  return fault(1 + static_cast<std::size_t>(std::ranges::count(read, '\n')),
               message.substr(message.find(": ") + 2));
}

std::string fault_in_toml(std::string_view text) try {
  std::ignore = toml::parse(text);
  return {};
} catch (const toml::parse_error& error) {
  return fault(error.source().begin.line, error.description());
}

std::string fault_in_yaml(std::string_view text) {
  yaml_parser_t parser;
  yaml_parser_initialize(&parser);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(text.data()),
                               text.size());
  for (yaml_event_t event; yaml_parser_parse(&parser, &event) != 0; yaml_event_delete(&event)) {
    if (event.type == YAML_STREAM_END_EVENT) return {};
  }
  return fault(parser.problem_mark.line + 1, parser.problem);
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 2) return 2;
  const std::string_view format = arguments[1];
  const auto text = bulkhead::os::read_to_end(STDIN_FILENO);
  bulkhead::os::confine_to_computing();
  const auto found = format.starts_with("json") ? fault_in_json(text, format == "jsonc")
                     : format == "toml"         ? fault_in_toml(text)
                                                : fault_in_yaml(text);
  bulkhead::os::write_all(STDERR_FILENO, found);
  ::_exit(found.empty() ? 0 : 1);  // A sanitizer's last checks need calls that are denied by now.
} catch (const std::exception&) {
  ::_exit(2);
}
