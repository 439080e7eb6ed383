#include "tools/files/redacted_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "messages/failure.hpp"
#include "tools/files/lines.hpp"

namespace bulkhead::files {
namespace {

using marker = redacted_text::marker;

constexpr auto redacted = os::secret_mask::mark;
constexpr std::size_t context_bytes = 200;

std::vector<std::size_t> markers_in(std::string_view text) {
  std::vector<std::size_t> places;
  for (auto at = text.find(redacted); at != std::string_view::npos;
       at = text.find(redacted, at + redacted.size())) {
    places.push_back(at);
  }
  return places;
}

// What tells one marker from another, from the most exact to the least.

std::string_view line_before(std::string_view text, std::size_t at) {
  const auto near = text.substr(0, at).substr(at - std::min(at, context_bytes));
  return near.substr(line_start(near, near.size()));
}

std::string_view two_lines_before(std::string_view text, std::size_t at) {
  const auto begin = at - line_before(text, at).size();
  const auto earlier = begin == 0 ? 0 : line_before(text, begin - 1).size() + 1;
  return text.substr(begin - earlier, at - begin + earlier);
}

std::string_view word_before(std::string_view text, std::size_t at) {
  const auto is_in_word = [](unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_'; };
  const auto line = line_before(text, at);
  const auto last = std::find_if(line.rbegin(), line.rend(), is_in_word);
  return {std::find_if_not(last, line.rend(), is_in_word).base(), last.base()};
}

/// Which marker of the text that was read each marker of the changed text is.
class pairing {
 public:
  pairing(const std::vector<marker>& old, std::vector<std::size_t> places)
      : old_(old), places_(std::move(places)), is_used_(old.size()), found_(places_.size()) {}

  /// Pairs in order those that are left and have the same key, if they are as many and all stand
  /// for one value. For a key that `is_exact`, either is enough.
  template <class OldKey, class NewKey>
  void match(OldKey old_key, NewKey new_key, bool is_exact) {
    std::map<decltype(old_key(std::size_t{})),
             std::pair<std::vector<std::size_t>, std::vector<std::size_t>>>
        groups;
    for (std::size_t index = 0; index < old_.size(); ++index) {
      if (!is_used_[index]) groups[old_key(old_[index].at)].first.push_back(index);
    }
    for (std::size_t index = 0; index < places_.size(); ++index) {
      if (found_[index] == nullptr) groups[new_key(places_[index])].second.push_back(index);
    }
    for (const auto& [key, group] : groups) {
      const auto& [before, after] = group;
      const auto differ = [&](auto a, auto b) { return old_[a].value != old_[b].value; };
      const bool is_one_value = std::ranges::adjacent_find(before, differ) == before.end();
      const bool are_as_many = before.size() == after.size();
      if (!(is_exact ? are_as_many || is_one_value : are_as_many && is_one_value)) continue;
      for (std::size_t index = 0; index < std::min(before.size(), after.size()); ++index) {
        is_used_[before[index]] = true;
        found_[after[index]] = &old_[before[index]].value;
      }
    }
  }

  template <class Predicate>
  bool loses_secret(Predicate at) const {
    for (std::size_t index = 0; index < old_.size(); ++index) {
      if (!is_used_[index] && old_[index].value != redacted && at(old_[index].at)) return true;
    }
    return false;
  }

  bool has_bare_marker() const { return std::ranges::count(found_, nullptr) > 0; }

  std::string filled(std::string_view changed) const {
    std::string text;
    std::size_t done = 0;
    for (std::size_t index = 0; index < places_.size(); ++index) {
      if (found_[index] == nullptr) continue;
      text.append(changed.substr(done, places_[index] - done)).append(*found_[index]);
      done = places_[index] + redacted.size();
    }
    return text.append(changed.substr(done));
  }

 private:
  const std::vector<marker>& old_;
  std::vector<std::size_t> places_;
  std::vector<bool> is_used_;
  std::vector<const std::string*> found_;
};

/// Where a byte is, in terms that hold for both texts: how many kept runs have begun, and how far
/// into the last of them it is, or `replaced`.
using location = std::pair<std::size_t, std::size_t>;
constexpr auto replaced = std::string_view::npos;

location locate(const std::vector<kept_run>& kept, std::size_t kept_run::*side, std::size_t at) {
  const auto next = std::ranges::upper_bound(kept, at, {}, side);
  const auto begun = static_cast<std::size_t>(next - kept.begin());
  if (begun == 0) return {0, replaced};
  const auto& run = kept[begun - 1];
  return {begun, at - run.*side < run.size ? at - run.*side : replaced};
}

}  // namespace

redacted_text::redacted_text(std::string text, const os::secret_mask& secrets,
                             const std::vector<edit>& edits) {
  std::map<std::size_t, std::string> hidden;
  std::size_t done = 0;
  for (const auto& [begin, size] : secrets.find(text)) {
    auto value = text.substr(begin, size);
    const auto spells_it = [&](const edit& each) {
      return each.old_text.find(value) != std::string::npos;
    };
    if (std::ranges::any_of(edits, spells_it)) continue;
    text_.append(text, done, begin - done);
    hidden[text_.size()] = std::move(value);
    text_ += redacted;
    done = begin + size;
  }
  if (hidden.empty()) {
    text_ = std::move(text);
    return;
  }
  text_.append(text, done);
  for (const auto at : markers_in(text_)) {
    const auto secret = hidden.find(at);
    markers_.push_back({at, secret == hidden.end() ? std::string{redacted} : secret->second});
  }
}

redacted_text::restored redacted_text::restore(std::string changed,
                                               const std::vector<kept_run>& kept) const {
  if (markers_.empty()) return {std::move(changed)};
  pairing pairs{markers_, markers_in(changed)};
  const auto in_old = [&](std::size_t at) { return locate(kept, &kept_run::before, at); };
  const auto in_new = [&](std::size_t at) { return locate(kept, &kept_run::after, at); };
  // Those in replaced text get keys that match nothing.
  pairs.match(
      [&](auto at) {
        return std::pair{in_old(at), in_old(at).second == replaced};
      },
      [&](auto at) {
        return std::pair{in_new(at), false};
      },
      true);
  for (const auto key : {two_lines_before, line_before, word_before}) {
    pairs.match([&](auto at) { return key(text_, at); }, [&](auto at) { return key(changed, at); },
                key == two_lines_before);
  }
  pairs.match(in_old, in_new, false);

  const auto is_partly_kept = [&](std::size_t at) {
    const auto last = in_old(at + redacted.size() - 1);
    return in_old(at).second != replaced || last != in_old(at);
  };
  const bool has_bare_marker = pairs.has_bare_marker();
  if (pairs.loses_secret([&](auto at) { return has_bare_marker || is_partly_kept(at); })) {
    throw failure{error_class::conflict,
                  fmt::format("Nothing was written: {0} stands for a secret in this file, and the "
                              "change would lose it. Edit the text around each {0}, and leave the "
                              "marker whole and in its place.",
                              redacted)};
  }
  return {pairs.filled(changed), has_bare_marker};
}

}  // namespace bulkhead::files
