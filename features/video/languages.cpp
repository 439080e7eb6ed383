#include "features/video/languages.hpp"

#include <re2/re2.h>

#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>

namespace bulkhead::video {
namespace {

/// The ISO 639 codes of common languages. Any other must be asked for as it is written.
constexpr std::array<std::string_view, 41> synonyms{
    "ar ara",     "bg bul",     "bn ben", "ca cat",     "cs ces cze", "da dan",    "de deu ger",
    "el ell gre", "en eng",     "es spa", "et est",     "fa fas per", "fi fin",    "fr fra fre",
    "he heb",     "hi hin",     "hr hrv", "hu hun",     "id ind",     "it ita",    "ja jpn",
    "ko kor",     "lt lit",     "lv lav", "ms msa may", "nl nld dut", "no nor",    "pl pol",
    "pt por",     "ro ron rum", "ru rus", "sk slk slo", "sl slv",     "sr srp",    "sv swe",
    "ta tam",     "th tha",     "tr tur", "uk ukr",     "vi vie",     "zh zho chi"};

/// "DEU_at" is "de-at-".
std::string normalised(const std::string& tag) {
  auto text = boost::to_lower_copy(tag, std::locale::classic()) + '-';
  for (const char* separator : {"_", "."}) boost::replace_all(text, separator, "-");
  const auto code = text.substr(0, text.find('-'));
  for (const auto& codes : synonyms) {
    if (code.size() == 3 && codes.find(' ' + code) != std::string_view::npos)
      return text.replace(0, 3, codes.substr(0, 2));
  }
  return text;
}

}  // namespace

bool is_language_tag(const std::string& text) {
  static const RE2 tag{"[A-Za-z]{2,3}(?:[-_.].+)?"};
  return RE2::FullMatch(text, tag);
}

bool is_same_language(const std::string& tag, const std::string& wanted) {
  return normalised(tag).starts_with(normalised(wanted));
}

}  // namespace bulkhead::video
