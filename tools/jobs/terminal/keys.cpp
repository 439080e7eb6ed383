#include "tools/jobs/terminal/keys.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <map>
#include <thread>

#include "base/utf8.hpp"
#include "keeper/terminal_client.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_keys = 64;
constexpr std::size_t max_key_bytes = 256;
constexpr std::string_view escape = "\x1b";

/// Many programs take each read for one key, and what closely follows Escape for Alt with it.
constexpr milliseconds between_keys{5};
constexpr milliseconds after_escape{60};
constexpr milliseconds after_last_escape{200};  // An editor waits for more before it acts on it.
constexpr milliseconds reader_patience =
    keystrokes::longest_pauses - after_last_escape - after_escape * int{max_keys};

/// As xterm sends them.
const std::map<std::string, std::string>& named_keys() {
  static const std::map<std::string, std::string> keys{
      {"enter", "\r"},       {"return", "\r"},      {"tab", "\t"},       {"btab", "\x1b[Z"},
      {"space", " "},        {"backspace", "\x7f"}, {"bspace", "\x7f"},  {"escape", "\x1b"},
      {"esc", "\x1b"},       {"up", "\x1b[A"},      {"down", "\x1b[B"},  {"right", "\x1b[C"},
      {"left", "\x1b[D"},    {"home", "\x1b[H"},    {"end", "\x1b[F"},   {"insert", "\x1b[2~"},
      {"delete", "\x1b[3~"}, {"pageup", "\x1b[5~"}, {"pgup", "\x1b[5~"}, {"pagedown", "\x1b[6~"},
      {"pgdn", "\x1b[6~"},   {"f1", "\x1bOP"},      {"f2", "\x1bOQ"},    {"f3", "\x1bOR"},
      {"f4", "\x1bOS"},      {"f5", "\x1b[15~"},    {"f6", "\x1b[17~"},  {"f7", "\x1b[18~"},
      {"f8", "\x1b[19~"},    {"f9", "\x1b[20~"},    {"f10", "\x1b[21~"}, {"f11", "\x1b[23~"},
      {"f12", "\x1b[24~"}};
  return keys;
}

struct modifiers {
  bool shift = false;
  bool alt = false;
  bool control = false;

  int xterm_code() const { return 1 + (shift ? 1 : 0) + (alt ? 2 : 0) + (control ? 4 : 0); }
};

std::optional<std::string> modified(std::string bytes, modifiers held) {
  if (held.xterm_code() == 1) return bytes;
  if (bytes == "\t" && held.xterm_code() == 2) return named_keys().at("btab");
  if (bytes.size() > 2 && bytes.starts_with(escape)) {
    const auto number = bytes.ends_with('~') ? bytes.substr(2, bytes.size() - 3) : "1";
    return fmt::format("\x1b[{};{}{}", number, held.xterm_code(), bytes.back());
  }
  if (first_character(bytes).size != bytes.size()) return std::nullopt;
  if (held.shift) boost::to_upper(bytes);
  if (held.control) {
    if (bytes != " " && (bytes < "@" || bytes > "z")) return std::nullopt;
    bytes.front() &= 0x1f;
  }
  return held.alt ? std::string{escape} + bytes : bytes;
}

/// A word that names no key is more likely a slip than meant to be typed.
std::string bytes_of(const std::string& written) {
  static const RE2 prefix{"(?i)(c|ctrl|control|m|alt|meta|s|shift)[-+]"};
  static const RE2 word{"(?s)[A-Za-z].+|"};
  re2::StringPiece rest{written};
  modifiers held;
  for (std::string name; RE2::Consume(&rest, prefix, &name);) {
    const auto first = std::tolower(name.front());
    (first == 'c' ? held.control : first == 's' ? held.shift : held.alt) = true;
  }
  const std::string key{rest};
  auto name = boost::to_lower_copy(key);
  if (name.starts_with("arrow")) name.erase(0, 5);
  const bool is_named = named_keys().contains(name);
  if (is_named || (!RE2::FullMatch(key, word) && key.size() <= max_key_bytes)) {
    if (auto bytes = modified(is_named ? named_keys().at(name) : key, held))
      return std::move(*bytes);
  }
  throw failure{
      error_class::invalid_argument,
      fmt::format("Nothing was typed: {} is not a key. Give single characters, or Enter, Tab, "
                  "Space, Backspace, Escape, Up, Down, Left, Right, Home, End, PageUp, PageDown, "
                  "Insert, Delete or F1 to F12, perhaps after C-, M- or S-. Words go in `text`.",
                  in_quotes(written))};
}

std::string in_mode_of(const std::optional<os::terminal_view>& terminal, std::string bytes) {
  const bool moves_cursor = bytes.size() == 3 && bytes.starts_with("\x1b[") && bytes.back() <= 'H';
  if (moves_cursor && terminal && terminal->screen && terminal->screen->has_application_keys)
    bytes[1] = 'O';
  return bytes;
}

}  // namespace

parameter keystrokes::keys_parameter() {
  return {"keys", value_kind::text_list,
          "Pressed after text, such as Enter, Up, Escape, Tab, C-c or q."};
}

keystrokes::keystrokes(const arguments& given)
    // A terminal takes each of CR and LF for Enter.
    : text_(boost::replace_all_copy(given.text("text").value_or(""), "\r\n", "\n")),
      ends_input_(given.flag("eof")) {
  const auto written = given.text_list("keys");
  if (written.size() > max_keys)
    throw failure{error_class::invalid_argument,
                  fmt::format("Nothing was typed: `keys` takes at most {}.", max_keys)};
  std::ranges::transform(written, std::back_inserter(keys_), bytes_of);
  // With a pause before Enter, a REPL prints a preview, which only a screen takes back.
  if (!given.flag("screen") && !text_.empty() && keys_ == std::vector<std::string>{"\r"})
    text_ += std::exchange(keys_, {}).front();
}

std::string keystrokes::as_text() const {
  auto text = boost::replace_all_copy(text_, "\r", "\n");
  for (const auto& key : keys_) {
    if (!key.starts_with(escape)) text += key == "\r" ? "\n" : key;
  }
  return text;
}

std::optional<os::input_receipt> keystrokes::send(const os::job_folder& folder,
                                                  const std::stop_token& stop) const {
  std::optional<os::input_receipt> receipt;
  if (keys_.empty() || !text_.empty())
    receipt = os::type_into(folder, {text_, ends_input_ && keys_.empty()}, stop);
  const auto began = steady_clock::now();
  const auto pause = [&](milliseconds time) {
    const bool may = elapsed_since(began) < reader_patience && !stop.stop_requested();
    if (may) std::this_thread::sleep_for(time);
    return may;
  };
  for (const auto& key : keys_) {
    auto terminal = os::look_at_terminal(folder, os::row_form::none, stop);
    // Ctrl-C is for a job that reads nothing.
    while (key != "\x03" && terminal && terminal->has_unread_input && pause(between_keys))
      terminal = os::look_at_terminal(folder, os::row_form::none, stop);
    if (stop.stop_requested()) break;
    try {
      const auto typed = os::type_into(
          folder, {in_mode_of(terminal, key), ends_input_ && &key == &keys_.back()}, stop);
      if (!receipt) receipt = typed;
    } catch (const failure&) {
      throw overloaded(
          "Not all was typed: the job has not read what it was sent before. C-c discards that.");
    }
    if (key == escape)
      std::this_thread::sleep_for(&key == &keys_.back() ? after_last_escape : after_escape);
  }
  return receipt;
}

}  // namespace bulkhead
