#include "tools/jobs/logs/watches.hpp"

#include <fmt/format.h>

#include "tools/files/walk/budget.hpp"
#include "tools/jobs/logs/log_scan.hpp"

namespace bulkhead::logs {
namespace {

/// A look ends with the block in which this time is up, so that others get their turn.
constexpr milliseconds time_per_look{10};

/// How long a silence ends an answer. Output that stops in mid-line is most likely a prompt.
constexpr milliseconds quiet_at_prompt{150};
constexpr milliseconds quiet_at_line_end{750};

/// Gives `visit` the next few blocks, until it returns false.
template <class Visit>
void scan_some(log_scan& scan, const os::log_reader& log, const job& owner, Visit visit) {
  const auto began = steady_clock::now();
  while (auto next = scan.next(log, owner)) {
    if (!visit(*next) || elapsed_since(began) >= time_per_look) return;
  }
}

std::size_t block_bytes_for(const shared_pattern& pattern) {
  return std::min(log_scan::default_block_bytes, pattern ? pattern->bytes_at_once() : SIZE_MAX);
}

class text_watch final : public watch {
 public:
  text_watch(std::uint64_t from, page_format format) : from_(from), format_(format) {}

  progress look(const os::log_reader& log, const job& owner) override {
    page_ = read_page(log, owner, from_, format_);
    return {!page_.text.empty() || page_.total_bytes - page_.next_offset >= max_sequence_bytes,
            page_.total_bytes};
  }

  tool_result result(const os::log_reader& /*log*/, const job& /*owner*/) override {
    return page_result(page_);
  }

  bool searches() const override { return false; }

 private:
  std::uint64_t from_;
  page_format format_;
  page page_;
};

class answer_watch final : public watch {
 public:
  answer_watch(std::uint64_t from, page_format format, question asked, log_scan::start how)
      : from_(from),
        format_(format),
        scan_(asked.offset, how, format.style, block_bytes_for(asked.pattern)),
        asked_(std::move(asked)) {}

  progress look(const os::log_reader& log, const job& owner) override {
    scan_some(scan_, log, owner, [this](block& lines) {
      search(lines);
      return !is_certain();
    });
    progress now{is_certain(), scan_.seen()};
    if (!asked_.pattern || match_) {
      now.quiet_after =
          is_mid_line_ && !asked_.echo.expects_more() ? quiet_at_prompt : quiet_at_line_end;
    }
    return now;
  }

  tool_result result(const os::log_reader& log, const job& owner) override {
    auto read = read_page_reaching(log, owner, from_, match_ ? match_->end : scan_.seen(), format_);
    auto result = page_result(read, earlier_output(log, owner));
    if (asked_.pattern) note_match(result, match_.has_value());
    // The page is read after the scan, and may hold an answer that has only just come.
    const bool is_silent =
        !has_answer() && !match_ && !read.eof() && read.next_offset <= scan_.seen();
    if (is_silent && !asked_.if_silent.empty()) result.add_note(asked_.if_silent);
    if (match_ && (match_->offset < read.offset || match_->end > read.next_offset))
      result.add_note("in the line: " + match_->excerpt);
    return result;
  }

 private:
  tool_result earlier_output(const os::log_reader& log, const job& owner) const {
    if (!asked_.unseen_from || *asked_.unseen_from >= from_) return {};
    const auto earlier = read_tail(log, owner, *asked_.unseen_from, from_, long_tail_bytes);
    tool_result result{"[printed before this call:]\n", {{"earlier_output", earlier.text}}};
    add_body(result, earlier);
    result.text += result.text.ends_with('\n') ? "[since then:]" : "\n[since then:]";
    return result;
  }

  void search(block& lines) {
    is_mid_line_ = lines.is_unfinished;
    if (!lines.unlike_text) lines.unlike_text = lines.bytes;
    asked_.echo.remove_from(*lines.unlike_text);
    last_has_text_ = lines.text().find_first_not_of('\n') != std::string::npos;
    has_answer_line_ |= last_has_text_ && !is_mid_line_;
    match_.reset();
    if (!asked_.pattern) return;
    lines.find(*asked_.pattern, [this](found_line line) {
      match_ = std::move(line);
      return false;
    });
  }

  /// An unfinished line may yet turn out to be echo.
  bool is_certain() const { return match_ && !(is_mid_line_ && asked_.echo.could_mislead()); }
  bool has_answer() const { return has_answer_line_ || last_has_text_; }

  std::uint64_t from_;
  page_format format_;
  log_scan scan_;
  question asked_;
  std::optional<found_line> match_;
  bool is_mid_line_ = false;
  bool has_answer_line_ = false;  // A finished line was not echo.
  bool last_has_text_ = false;    // Nor is the latest block, so far.
};

class lines_watch final : public watch {
 public:
  lines_watch(std::uint64_t from, page_format format, shared_pattern pattern, std::size_t context)
      : from_(from),
        limit_(format.limit),
        style_(format.style),
        context_(context),
        scan_(from, log_scan::start::with_line, format.style, block_bytes_for(pattern)),
        pattern_(std::move(pattern)) {}

  progress look(const os::log_reader& log, const job& owner) override {
    scan_some(scan_, log, owner, [&](const block& lines) {
      if (lines.is_unfinished) return true;
      lines.find(*pattern_, [&](found_line line) { return add(std::move(line), log); });
      overwritten_bytes_ += lines.overwritten_bytes;
      return !is_full_;
    });
    return {is_full_ || (!found_.empty() && scan_.seen() >= owner.output_bytes), scan_.seen()};
  }

  tool_result result(const os::log_reader& log, const job& owner) override {
    page read{.owner = owner,
              .offset = from_,
              .next_offset = is_full_ ? last_match_end_ : scan_.position(),
              .total_bytes = std::max(owner.output_bytes, log.end()),
              .missing_bytes = scan_.missing_bytes(),
              .refused_bytes = log.refused_bytes(from_, scan_.position()),
              .overwritten_bytes = overwritten_bytes_};
    std::string plain;
    auto offsets = json::array();
    for (const auto& line : found_) {
      if (context_ > 0 && !offsets.empty() && (&line - 1)->end != line.offset) read.text += "--\n";
      read.text += numbered(line);
      plain += line.excerpt + '\n';
      offsets.push_back(line.offset);
    }
    if (found_.empty()) read.text = "[no line matches]";
    auto result = page_result(read);
    const bool is_cut = is_full_ || scan_.seen() < owner.output_bytes;
    result.structured.update({{"text", plain}, {"line_offsets", offsets}, {"truncated", is_cut}});
    if (is_cut) {
      const auto hit = name_of(is_full_ ? files::budget_kind::bytes : files::budget_kind::time);
      result.structured["budget_hit"] = hit;
      result.add_note(fmt::format("the search stopped at its {} budget", hit));
    }
    return result;
  }

 private:
  static std::string numbered(const found_line& line) {
    return fmt::format("byte {}: {}\n", line.offset, line.excerpt);
  }

  bool add(found_line line, const os::log_reader& log) {
    const auto end = line.end;
    auto lines =
        context_ > 0 ? lines_around(log, line, context_, style_) : std::vector{std::move(line)};
    std::erase_if(lines, [&](const found_line& each) {
      return !found_.empty() && each.offset < found_.back().end;
    });
    for (const auto& each : lines) shown_bytes_ += numbered(each).size();
    is_full_ = !found_.empty() && shown_bytes_ > limit_;
    if (is_full_) return false;
    std::ranges::move(lines, std::back_inserter(found_));
    last_match_end_ = end;
    return true;
  }

  std::uint64_t from_;
  std::size_t limit_;
  view_style style_;
  std::size_t context_;
  std::uint64_t last_match_end_ = 0;
  log_scan scan_;
  shared_pattern pattern_;
  std::vector<found_line> found_;
  std::size_t shown_bytes_ = 0;
  std::size_t overwritten_bytes_ = 0;
  bool is_full_ = false;
};

}  // namespace

void note_match(tool_result& result, bool matched) {
  result.structured["matched"] = matched;
  result.text += matched ? "\n[`until` matched]" : "\n[`until` has not matched]";
}

std::shared_ptr<watch> any_text(std::uint64_t from, page_format format) {
  return std::make_shared<text_watch>(from, format);
}

std::shared_ptr<watch> a_match(std::uint64_t from, page_format format, shared_pattern pattern) {
  return std::make_shared<answer_watch>(from, format, question{from, std::move(pattern)},
                                        log_scan::start::with_line);
}

std::shared_ptr<watch> an_answer(std::uint64_t from, page_format format, question typed) {
  return std::make_shared<answer_watch>(from, format, std::move(typed), log_scan::start::exact);
}

std::shared_ptr<watch> matching_lines(std::uint64_t from, page_format format,
                                      shared_pattern pattern, std::size_t context) {
  return std::make_shared<lines_watch>(from, format, std::move(pattern), context);
}

}  // namespace bulkhead::logs
