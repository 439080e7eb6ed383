#include "app/settings_text.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string.hpp>
#include <set>
#include <span>
#include <sstream>

#include "app/commented_json.hpp"
#include "base/draft.hpp"
#include "base/toml.hpp"
#include "base/utf8.hpp"
#include "config/settings.hpp"
#include "config/toml_keys.hpp"
#include "messages/mcp.hpp"

namespace bulkhead::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_file_bytes = 64 * mib;

json::json_pointer pointer_to(const key_path& keys) {
  json::json_pointer place;
  for (const auto& key : keys) place /= key;
  return place;
}

const toml::node* node_at(const toml::node& top, const key_path& keys) {
  const auto* node = &top;
  for (const auto& key : keys)
    node = node != nullptr && node->is_table() ? node->as_table()->get(key) : nullptr;
  return node;
}

/// Lines and columns count from 1, and a column is a character.
std::size_t offset_of(const std::string& text, toml::source_position place) {
  std::size_t at = 0;
  for (auto line = place.line; line > 1; --line)
    at = std::min(text.find('\n', at), text.size() - 1) + 1;
  for (auto column = place.column; column > 1 && at < text.size(); --column)
    at += first_character(std::string_view{text}.substr(at)).size;
  return at;
}

void add_lines_of(const toml::node& node, std::set<std::size_t>& lines) {
  const auto* table = node.as_table();
  const auto& region = node.source();
  const bool has_heading = table != nullptr && !table->is_inline();
  for (auto line = region.begin.line; line <= (has_heading ? region.begin : region.end).line;
       ++line)
    lines.insert(line);
  if (!has_heading) return;
  for (const auto& [key, part] : *table) add_lines_of(part, lines);
}

std::string toml_without(const std::string& text, const key_path& keys) {
  std::set<std::size_t> dropped;
  add_lines_of(*node_at(toml::parse(text), keys), dropped);
  std::istringstream lines{text};
  std::string kept;
  std::size_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    if (!dropped.contains(++number)) kept += line + '\n';
  }
  return kept;
}

/// TOML has several ways to write a table, and only one of them may be added to.
std::vector<std::string> toml_with(const std::string& text, const key_path& keys,
                                   const entry_fields& value) {
  const std::string end = text.find("\r\n") == std::string::npos ? "\n" : "\r\n";
  const auto appended = [&](const std::string& table) {
    const auto gap = text.empty() ? "" : text.ends_with('\n') ? end : end + end;
    return text + gap + boost::replace_all_copy(table, "\n", end);
  };
  if (value.is_object()) return {appended(toml_table(keys, value))};
  const auto document = toml::parse(text);
  if (const auto* old = node_at(document, keys)) {
    const auto start = offset_of(text, old->source().begin);
    return {
        std::string{text}.replace(start, offset_of(text, old->source().end) - start, value.dump())};
  }
  const key_path outer{keys.begin(), keys.end() - 1};
  const auto* parent = node_at(document, outer);
  if (parent == nullptr) return {appended(toml_table(outer, {{keys.back(), value}}))};
  const auto start = parent->source().begin;
  const auto pair = keys.back() + " = " + value.dump();
  const auto ended = text.ends_with('\n') ? text : text + end;
  const auto inserted = [&](toml::source_position at, const std::string& added) {
    return std::string{ended}.insert(offset_of(ended, at), added);
  };
  return {inserted({start.line + 1, 1}, pair + end),
          inserted({start.line, 1}, fmt::format("{}.{}{}", fmt::join(outer, "."), pair, end)),
          inserted({start.line, start.column + 1}, ' ' + pair + ','),
          inserted({start.line, start.column + 1}, pair)};
}

/// Whether a table with nothing in it is still written down makes no difference.
json without_empty_tables(json fields) {
  if (!fields.is_object()) return fields;
  for (auto each = fields.begin(); each != fields.end();) {
    *each = without_empty_tables(std::move(*each));
    each = *each == json::object() ? fields.erase(each) : std::next(each);
  }
  return fields;
}

}  // namespace

std::string toml_table(const key_path& keys, const entry_fields& fields) {
  auto text = fmt::format("[{}]\n", fmt::join(keys, "."));
  for (const auto& field : fields.items())
    text += fmt::format("{} = {}\n", field.key(), field.value().dump());
  return text;
}

settings_text::settings_text(fs::path file, format form) try
    : file_(std::move(file)), is_toml_(form == format::toml || file_.extension() == ".toml") {
  if (const auto opened = os::open_if_exists(file_, O_RDONLY | O_NONBLOCK))
    stored_ = os::read_at(
        opened.get(), 0,
        std::min(static_cast<std::size_t>(os::status_of(opened.get()).st_size), max_file_bytes) +
            1);
  text_ = without_bom(stored_.value_or(""));
  if (stored_ && stored_->size() > max_file_bytes)
    throw settings_error{
        fmt::format("{} is over the limit of {} bytes", file_.string(), max_file_bytes)};
  if (!is_toml_ && boost::trim_copy(commented_json::plain(text_)).empty())
    text_ += text_.empty() ? "{}\n" : "\n{}\n";
  fields_ = parse(text_);
} catch (const std::system_error& error) {
  throw settings_error{error.what()};
}

// What a parser says may quote a token, so only the place is given.
json settings_text::parse(const std::string& text) const try {
  if (!is_utf8(text) || text.find('\0') != std::string::npos)
    throw settings_error{file_.string() + " is not in UTF-8"};
  if (is_toml_) {
    std::ostringstream converted;
    refuse_endless_keys(text, file_);
    converted << toml::json_formatter{toml::parse(text)};
    return json::parse(converted.str());
  }
  const auto framed = mcp::frame_of(commented_json::plain(text));
  if (framed.outline.max_depth() > mcp::max_json_depth)
    throw settings_error{
        fmt::format("{} nests deeper than the limit of {}", file_.string(), mcp::max_json_depth)};
  auto fields = json::parse(framed.text);
  if (!fields.is_object()) throw settings_error{file_.string() + " does not hold a JSON object"};
  return fields;
} catch (const toml::parse_error& error) {
  throw settings_error{
      fmt::format("{}:{}: this is not TOML", file_.string(), error.source().begin.line)};
} catch (const json::parse_error& error) {
  const auto read = std::string_view{text}.substr(0, error.byte);
  throw settings_error{
      fmt::format("{}:{}: this is not JSON", file_.string(), std::ranges::count(read, '\n') + 1)};
} catch (const json::out_of_range&) {
  throw settings_error{file_.string() + " has a number that is too large"};
}

const json& settings_text::at(const key_path& keys) const {
  const auto* value = &fields_;
  for (const auto& key : keys) value = &member(*value, key.c_str());
  return *value;
}

void settings_text::put(const key_path& keys, const entry_fields& value) {
  if (at(keys) == json(value)) return;
  const json* outer = &fields_;
  for (const auto& key : std::span{keys}.first(keys.size() - 1)) {
    if (!outer->contains(key)) break;
    if (outer = &outer->at(key); outer->is_object()) continue;
    throw settings_error{fmt::format("{}: {} has to be {}, or left out", file_.string(),
                                     printable(key), is_toml_ ? "a table" : "an object")};
  }
  if (is_toml_ && value.is_object()) remove(keys);
  auto wanted = fields_;
  wanted[pointer_to(keys)] = value;
  adopt(is_toml_ ? toml_with(text_, keys, value)
                 : std::vector{commented_json::with(text_, keys, value)},
        std::move(wanted), keys);
}

void settings_text::remove(const key_path& keys) {
  if (at(keys).is_null()) return;
  auto wanted = fields_;
  wanted[pointer_to(keys).parent_pointer()].erase(keys.back());
  adopt({is_toml_ ? toml_without(text_, keys) : commented_json::without(text_, keys)},
        std::move(wanted), keys);
}

void settings_text::adopt(const std::vector<std::string>& texts, json wanted,
                          const key_path& keys) {
  wanted = without_empty_tables(std::move(wanted));
  for (const auto& text : texts) try {
      auto fields = parse(text);
      if (without_empty_tables(fields) != wanted) continue;
      text_ = text;
      fields_ = std::move(fields);
      return;
    } catch (const settings_error&) {
      // The next may do.
    }
  throw settings_error{fmt::format("{}: as it is written, {} can be changed only by hand",
                                   file_.string(), printable(boost::join(keys, ".")))};
}

std::optional<fs::path> settings_text::save(const fs::path& state_dir) const try {
  const auto before = stored_.value_or("");
  if (text_ == without_bom(before)) return std::nullopt;
  if (os::read_if_exists(file_) != stored_)
    throw settings_error{file_.string() +
                         " has changed meanwhile, and was left as it is. Try again"};
  if (!stored_ && fs::is_symlink(file_))
    throw settings_error{file_.string() + " is a link to a file that is not there"};
  std::optional<fs::path> backup;
  if (stored_) {
    const auto name =
        fmt::format("{}-{}-", file_.parent_path().filename().string(), file_.filename().string());
    backup = state_dir / "backups" /
             (boost::trim_left_copy_if(name, boost::is_any_of(".-")) + iso8601(wall_clock_now()));
    os::write_whole(*backup, before);
  }
  os::write_whole(file_, before.substr(0, before.size() - without_bom(before).size()) + text_);
  return backup;
} catch (const std::system_error& error) {
  throw settings_error{fmt::format("cannot change {}: {}", file_.string(), error.what())};
}

}  // namespace bulkhead::cli
