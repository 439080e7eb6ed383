#include "tools/files/search/related.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <map>

#include "base/lines.hpp"
#include "base/regex.hpp"
#include "base/utf8.hpp"
#include "tools/files/search/references.hpp"

namespace bulkhead::files {
namespace {

constexpr std::size_t max_named_tags = 5;

/// Closest first. The first two are known from a file's name.
enum rank : std::uint64_t { same_stem, referred_to, refers, shares_tags, unrelated };

constexpr std::array referred_to_reasons{"linked from this file", "wikilinked from this file",
                                         "included by this file", "imported by this file"};
constexpr std::array refers_reasons{"links to this file", "wikilinks to this file",
                                    "includes this file", "imports this file"};

std::string lower_name(std::string_view path) {
  return boost::to_lower_copy(std::string{os::name_in_folder(path)});
}

struct file_role {
  std::string stem;
  std::string_view role;
};

file_role role_of(std::string_view path) {
  static const re2::RE2 test_name{R"(test_(.+)|(.+?)(?:[._-](?:tests?|spec|unittest)|Tests?))"};
  static const re2::RE2 header_name{R"(\.(h|hh|hpp|hxx|cuh|pyi|d\.ts)$)"};
  const auto name = os::name_in_folder(path);
  const std::string stem{name.substr(
      0, name.size() -
             (name.ends_with(".d.ts") ? 5 : name.size() - std::min(name.rfind('.'), name.size())))};
  if (std::string prefixed, suffixed; re2::RE2::FullMatch(stem, test_name, &prefixed, &suffixed))
    return {prefixed + suffixed, "test"};
  if (re2::RE2::PartialMatch(piece_of(name), header_name)) return {stem, "header"};
  static const re2::RE2 test_folder{R"((^|/)(tests?|__tests__|spec)/)"};
  return {stem, re2::RE2::PartialMatch(piece_of(path), test_folder) ? "test" : "source"};
}

std::string_view extension_of(std::string_view path) {
  const auto name = os::name_in_folder(path);
  return name.substr(std::min(name.rfind('.'), name.size()));
}

/// Judges other files against one.
class relations {
 public:
  relations(const os::rooted_path& subject, std::set<std::string>& read_in_part)
      : root_(subject.root),
        read_in_part_(read_in_part),
        path_(subject.path),
        language_(language_of(path_)),
        role_(role_of(path_)) {
    auto own = parse(start_of(os::open_regular(subject).handle, path_), path_);
    tags_ = std::move(own.tags);
    for (auto& each : own.paths) by_name_.emplace(lower_name(each.path), std::move(each));
  }

  bool can_have(rank wanted) const {
    if (wanted == same_stem) return language_ != language::markdown;
    if (wanted == referred_to) return !by_name_.empty();
    return wanted == refers || !tags_.empty();
  }

  /// All that relates `other` to the subject, if its closest relation is of this rank.
  std::optional<std::string> reason(const std::string& other, rank wanted) const {
    if (other == path_) return std::nullopt;
    std::map<rank, std::string> reasons;
    const auto closest = [&] { return reasons.empty() ? unrelated : reasons.begin()->first; };
    judge_name(other, reasons);
    if (closest() != (wanted <= referred_to ? wanted : unrelated)) return std::nullopt;
    if (wanted != shares_tags || language_of(other) == language::markdown)
      judge_text(other, reasons);
    if (closest() != wanted) return std::nullopt;
    std::string text;
    for (const auto& [kind, words] : reasons) text += (text.empty() ? "" : "; ") + words;
    return text;
  }

 private:
  std::string start_of(const os::descriptor& file, const std::string& path) const {
    struct stat status {};
    if (::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
    const auto size = static_cast<std::size_t>(status.st_size);
    if (size > max_related_bytes && language_of(path) != language::none)
      read_in_part_.insert(root_.shown(path));
    return os::read_at(file.get(), 0, std::min(size, max_related_bytes));
  }

  references parse(std::string_view text, const std::string& path) const {
    if (is_binary(text)) return {};
    return references_in(text, path,
                         [&](const std::string& other) { return root_.status(other).has_value(); });
  }

  void judge_name(const std::string& other, std::map<rank, std::string>& reasons) const {
    if (const auto role = counterpart_role(other))
      reasons[same_stem] = fmt::format("{} of the same stem", *role);
    for (auto [each, last] = by_name_.equal_range(lower_name(other)); each != last; ++each) {
      if (each->second.names(other, path_))
        reasons[referred_to] = referred_to_reasons.at(each->second.kind);
    }
  }

  std::optional<std::string_view> counterpart_role(const std::string& other) const {
    if (language_ == language::markdown ||
        os::name_in_folder(other).find(role_.stem) == std::string_view::npos)
      return std::nullopt;
    if (language_of(other) != language_ ||
        (language_ == language::none && extension_of(other) != extension_of(path_)))
      return std::nullopt;
    const auto theirs = role_of(other);
    if (theirs.stem != role_.stem) return std::nullopt;
    // Two sources of one name in different folders, such as index.js, have nothing in common.
    if (theirs.role == role_.role && os::folder_of(other) != os::folder_of(path_))
      return std::nullopt;
    return theirs.role;
  }

  void judge_text(const std::string& other, std::map<rank, std::string>& reasons) const {
    const auto written_in = language_of(other);
    const bool may_refer =
        written_in == language::markdown ||
        (written_in != language::none && (written_in == language_ || language_ == language::none));
    if (!may_refer) return;
    const auto text = start_of(root_.try_open(other, O_RDONLY | O_NONBLOCK | O_NOCTTY), other);
    // An include spells the name out, and looking for that is far quicker than parsing.
    const auto name = os::name_in_folder(path_);
    if (written_in == language::c &&
        ::memmem(text.data(), text.size(), name.data(), name.size()) == nullptr)
      return;

    const auto theirs = parse(text, other);
    for (const auto& each : theirs.paths) {
      if (each.names(path_, other)) reasons[refers] = refers_reasons.at(each.kind);
    }
    std::vector<std::string> shared;
    for (const auto& tag : theirs.tags) {
      if (shared.size() > max_named_tags || !tags_.contains(tag)) continue;
      shared.push_back(shared.size() < max_named_tags ? '#' + abbreviated(tag, 60) : "and more");
    }
    if (!shared.empty())
      reasons[shares_tags] =
          fmt::format("shares tag{} {}", shared.size() > 1 ? "s" : "", fmt::join(shared, " "));
  }

  const os::root& root_;
  std::set<std::string>& read_in_part_;
  const std::string& path_;
  language language_;
  file_role role_;
  std::multimap<std::string, reference> by_name_;  // What the subject refers to.
  std::set<std::string> tags_;
};

}  // namespace

std::string text_of(const related_file& item) {
  return printable(fmt::format("{}: {}", item.path, item.reason)) + '\n';
}

related_page find_related(const os::rooted_path& subject, const os::rooted_path& top,
                          const walk_options& options, const std::optional<cursor>& from,
                          allowance& left) {
  related_page page;
  const relations known{subject, page.read_in_part};
  auto start = from.value_or(cursor{{same_stem}});
  for (auto pass = start.numbers[0]; pass < unrelated; ++pass) {
    const auto wanted = static_cast<rank>(pass);
    if (!known.can_have(wanted)) continue;
    walk files{top, options, std::exchange(start.path, {}), left.stop()};
    while (const auto next = files.next()) {
      auto over = left.visit_entry();
      if (!over && next->skipped && wanted == refers) page.skipped.add(*next);
      if (!over && !next->skipped && next->type == os::entry_type::file) {
        if (auto reason = known.reason(next->path, wanted)) {
          related_file item{top.root.shown(next->path), std::move(*reason)};
          over = left.add_result(text_of(item).size());
          if (!over) page.items.push_back(std::move(item));
        }
      }
      if (!over) continue;
      page.cut = {*over, {{pass}, next->path}};
      return page;
    }
  }
  return page;
}

}  // namespace bulkhead::files
