#include "tools/jobs/terminal/screen.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>

#include "base/utf8.hpp"
#include "tools/jobs/job_view.hpp"
#include "tools/jobs/logs/watches.hpp"

namespace bulkhead {
namespace {

constexpr milliseconds silence{750};
constexpr int max_blank_looks = 3;  // Its keeper shows no screen.
constexpr std::size_t max_highlight_bytes = 60;

const os::screen_image* screen_in(const glance& seen) {
  return seen.terminal && seen.terminal->screen ? &*seen.terminal->screen : nullptr;
}

/// Remembers what it has seen, from one glance to the next.
class screen_watch {
 public:
  explicit screen_watch(screen_request asked) : asked_(std::move(asked)) {}

  bool is_satisfied(const glance& seen) {
    blank_looks_ = seen.doing && !seen.terminal ? blank_looks_ + 1 : 0;
    if (blank_looks_ == max_blank_looks) return true;
    if (!asked_.until) {
      const bool is_silent =
          seen.doing && seen.doing->kind == job_activity::idle && elapsed_since(began_) >= silence;
      return seen.is_at_prompt || (is_silent && asked_.ends_on_silence);
    }
    // A second look, so that the rest of the screen has been drawn.
    return std::exchange(has_matched_, matches(seen)) && has_matched_;
  }

  bool has_matched() const { return has_matched_; }

 private:
  bool matches(const glance& seen) const {
    const auto* screen = screen_in(seen);
    const bool has_answered = seen.is_at_prompt || seen.record.has_ended();
    return screen != nullptr && std::ranges::any_of(screen->rows, [&](const std::string& row) {
             return asked_.until->find(row, {0, row.size()}) && (has_answered || is_news(row));
           });
  }

  bool is_news(const std::string& row) const {
    if (std::ranges::count(asked_.earlier_rows, row) > 0) return false;
    for (std::string_view rest = asked_.typed; !rest.empty();) {
      const auto line = boost::trim_copy(std::string{rest.substr(0, rest.find('\n'))});
      if (!line.empty() && row.ends_with(line)) return false;
      rest.remove_prefix(std::min(rest.find('\n'), rest.size() - 1) + 1);
    }
    return true;
  }

  const screen_request asked_;
  const steady_clock::time_point began_ = steady_clock::now();
  bool has_matched_ = false;
  int blank_looks_ = 0;
};

std::string text_of(const os::screen_image& screen) {
  auto rows = screen.rows;
  while (std::ssize(rows) > screen.cursor_row + 1 && rows.back().empty()) rows.pop_back();
  return fmt::to_string(fmt::join(rows, "\n"));
}

std::string why_no_screen(const job& owner) {
  return owner.started_at ? "the job's screen cannot be had; its output can, without `screen`"
                          : "the job has not started";
}

void add_image(tool_result& result, const os::screen_image& screen,
               std::vector<std::string>& facts) {
  const auto whole = text_of(screen);
  result.text = abbreviated(whole, max_text_bytes);
  result.structured.update({{"screen", result.text},
                            {"cursor_row", screen.cursor_row + 1},
                            {"cursor_col", screen.cursor_col + 1}});
  facts.push_back(
      fmt::format("cursor at row {}, column {}", screen.cursor_row + 1, screen.cursor_col + 1));
  if (!result.text.ends_with('\n') && !result.text.empty()) result.text += '\n';
  for (const auto& [row, text] : screen.highlights) {
    const auto shown = abbreviated(text, max_highlight_bytes);
    result.structured["highlighted"].push_back({{"row", row + 1}, {"text", shown}});
    result.text += fmt::format("[highlighted in row {}: {}]\n", row + 1, shown);
  }
}

tool_result present(const glance& seen) {
  const auto& owner = seen.record;
  const auto* screen = screen_in(seen);
  const auto next_offset = seen.terminal ? seen.terminal->output_bytes : owner.output_bytes;
  tool_result result{"", {{"state", name_of(owner.state)}, {"eof", owner.is_settled()}}};
  set_ending(result.structured, owner.exit_code, owner.signal);
  set_if_present(result.structured, "reason", owner.reason);
  std::vector facts{state_text(owner)};
  if (seen.doing) {
    set_activity(result.structured, *seen.doing);
    facts.emplace_back(activity_text(*seen.doing));
  }
  if (screen != nullptr) add_image(result, *screen, facts);
  result.structured["next_offset"] = next_offset;
  result.text +=
      fmt::format("[{}; output so far ends at offset {}]", fmt::join(facts, "; "), next_offset);
  if (screen == nullptr) {
    result.add_note(why_no_screen(owner));
  } else if (seen.terminal->is_partial) {
    result.add_note(
        "some output could not be drawn, so the screen lacks what came before it; C-l has most "
        "programs draw again");
  }
  return result;
}

}  // namespace

parameter screen_parameter() {
  return {"screen", value_kind::flag, "Show the terminal's screen, as for an editor or a menu."};
}

json with_screen(json fields) {
  fields.update(schema::fields({{"screen", "string"},
                                {"cursor_row", "integer"},
                                {"cursor_col", "integer"},
                                {"activity", "string"}}));
  fields["highlighted"] =
      schema::list_of(schema::object(schema::fields({{"row", "integer"}, {"text", "string"}})));
  return fields;
}

void advise_on_full_screen(tool_result& result, const glance& seen) {
  if (seen.doing && seen.terminal && seen.terminal->screen && seen.terminal->screen->is_alternate)
    result.add_note("a full-screen program is running, which `screen` shows");
}

void await_screen(call& self, const workspace& place, const job& owner, screen_request asked,
                  std::function<void(const job& now, tool_result screen)> then) {
  if (!owner.is_interactive) {
    throw failure{error_class::invalid_argument,
                  "The job has no terminal, and so no screen. Leave `screen` out, or start it with "
                  "interactive true."};
  }
  const auto watch = std::make_shared<screen_watch>(asked);
  const glance_wait wait{[watch](const glance& seen) { return watch->is_satisfied(seen); },
                         asked.wait, asked.follows_effect, asked.until != nullptr};
  glance_until(self, place, {owner.id}, wait,
               [watch, asked = std::move(asked), then = std::move(then)](const glance& seen) {
                 auto result = present(seen);
                 if (asked.until) logs::note_match(result, watch->has_matched());
                 if (screen_in(seen) != nullptr)
                   asked.shown->advance(seen.record, 0, result.structured["next_offset"]);
                 then(seen.record, std::move(result));
               });
}

}  // namespace bulkhead
