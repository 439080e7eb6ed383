#include "tools/files/text/redacted_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "base/failure.hpp"
#include "base/lines.hpp"
#include "tools/files/search/landmarks.hpp"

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

std::string_view line_before(std::string_view text, std::size_t at) {
  const auto near = text.substr(0, at).substr(at - std::min(at, context_bytes));
  return near.substr(line_start(near, near.size()));
}

/// What names a secret may as well come after it.
std::string_view line_around(std::string_view text, std::size_t at) {
  auto rest = text.substr(at, context_bytes);
  const auto lead = line_before(text, at).size();
  return text.substr(at - lead, lead + take_line(rest).size());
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

  /// Pairs those that are left and have the same key, if they all stood for one value and have not
  /// become more, so that their order cannot matter.
  template <class OldKey, class NewKey>
  void match(OldKey old_key, NewKey new_key) {
    pair_groups(old_key, new_key, [this](const indices& before, const indices& after) {
      const auto differ = [this](auto a, auto b) { return old_[a].value != old_[b].value; };
      return after.size() <= before.size() &&
             std::ranges::adjacent_find(before, differ) == before.end();
    });
  }

  /// Pairs by order, whatever the values, in the stretches that read as they did.
  void match_unchanged(const landmarks& known) {
    pair_groups([&](auto at) { return known.around(landmarks::before, at); },
                [&](auto at) { return known.around(landmarks::after, at); },
                [&](const indices& before, const indices& after) {
                  return known.is_unchanged(old_[before.front()].at, places_[after.front()]);
                });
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
  using indices = std::vector<std::size_t>;

  template <class OldKey, class NewKey, class Test>
  void pair_groups(OldKey old_key, NewKey new_key, Test is_certain) {
    std::map<decltype(old_key(std::size_t{})), std::pair<indices, indices>> groups;
    for (std::size_t index = 0; index < old_.size(); ++index) {
      if (!is_used_[index]) groups[old_key(old_[index].at)].first.push_back(index);
    }
    for (std::size_t index = 0; index < places_.size(); ++index) {
      if (found_[index] == nullptr) groups[new_key(places_[index])].second.push_back(index);
    }
    for (const auto& [key, group] : groups) {
      const auto& [before, after] = group;
      if (before.empty() || after.empty() || !is_certain(before, after)) continue;
      for (std::size_t index = 0; index < std::min(before.size(), after.size()); ++index) {
        is_used_[before[index]] = true;
        found_[after[index]] = &old_[before[index]].value;
      }
    }
  }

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
                             const std::vector<edit>& edits)
    : knows_secrets_(!secrets.empty()) {
  if (!knows_secrets_) {
    text_ = std::move(text);
    return;
  }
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
  text_.append(text, done);
  for (const auto at : markers_in(text_)) {
    const auto secret = hidden.find(at);
    markers_.push_back({at, secret == hidden.end() ? std::string{redacted} : secret->second});
  }
}

bool redacted_text::hides_secrets() const {
  return std::ranges::any_of(markers_, [](const marker& each) { return each.value != redacted; });
}

redacted_text::restored redacted_text::restore(std::string changed,
                                               const std::vector<kept_run>& kept) const {
  if (!knows_secrets_) return {std::move(changed)};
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
      });
  // Then by what tells one marker from another, from the most exact to the least.
  if (!markers_.empty() && pairs.has_bare_marker()) {
    const landmarks known{text_, changed};
    pairs.match_unchanged(known);
    pairs.match(
        [&](auto at) {
          return std::pair{known.around(landmarks::before, at), line_around(text_, at)};
        },
        [&](auto at) {
          return std::pair{known.around(landmarks::after, at), line_around(changed, at)};
        });
  }
  for (const auto key : {line_around, word_before})
    pairs.match([&](auto at) { return key(text_, at); }, [&](auto at) { return key(changed, at); });
  pairs.match(in_old, in_new);

  const auto is_partly_kept = [&](std::size_t at) {
    const auto last = in_old(at + redacted.size() - 1);
    return in_old(at).second != replaced || last != in_old(at);
  };
  const bool has_bare_marker = pairs.has_bare_marker();
  if (pairs.loses_secret([&](auto at) { return has_bare_marker || is_partly_kept(at); })) {
    throw failure{
        error_class::conflict,
        fmt::format("Nothing was written: {0} stands for a secret in this file, and the "
                    "change could lose it or put it in another's place. Use fs_edit on the "
                    "text around each {0}, and leave the marker whole and in its place.",
                    redacted)};
  }
  return {pairs.filled(changed), has_bare_marker};
}

}  // namespace bulkhead::files
