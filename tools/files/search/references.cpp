#include "tools/files/search/references.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <filesystem>
#include <map>

#include "base/lines.hpp"
#include "base/path.hpp"
#include "base/regex.hpp"
#include "base/utf8.hpp"
#include "messages/http.hpp"

namespace bulkhead::files {
namespace {

using re2::RE2;
using re2::StringPiece;

/// `written` as seen from the folder of `from`, or from the root if it starts with a slash.
std::string beside(std::string_view from, std::string_view written) {
  const auto path = written.starts_with('/') ? std::string{written.substr(1)}
                                             : os::joined(os::folder_of(from), written);
  auto normal = std::filesystem::path{path}.lexically_normal().string();
  if (normal.ends_with('/')) normal.pop_back();
  return normal == "." ? "" : normal;
}

/// As in a browser, a `%` that starts no escape stands for itself.
std::string link_decoded(const std::string& written) {
  static const RE2 escape{"%25([[:xdigit:]]{2})"};
  auto encoded = boost::replace_all_copy(written, "%", "%25");
  RE2::GlobalReplace(&encoded, escape, R"(%\1)");
  return http::percent_decoded(encoded).value_or(written);
}

void add_tag(references& found, const std::string& tag) {
  if (tag.find_first_not_of("0123456789") != std::string::npos)
    found.tags.insert(boost::to_lower_copy(tag));
}

/// Takes the front matter off `text`, if it has any.
void read_front_matter(std::string_view& text, references& found) {
  static const RE2 fence{R"(---\s*)"};
  static const RE2 key{R"((?i)tags?\s*:(.*))"};
  static const RE2 item{R"(\s*(?:-\s+(.*))?)"};
  static const RE2 word{R"(([^\s,\[\]"'#]+))"};
  auto rest = text;
  if (!RE2::FullMatch(piece_of(take_line(rest)), fence)) return;
  std::vector<std::string> lists;
  for (bool in_tags = false; !rest.empty();) {
    const auto line = piece_of(take_line(rest));
    if (RE2::FullMatch(line, fence)) {
      for (std::string tag; const auto& list : lists) {
        for (StringPiece words = list; RE2::FindAndConsume(&words, word, &tag);)
          add_tag(found, tag);
      }
      text = rest;
      return;
    }
    std::string list;
    in_tags = RE2::FullMatch(line, key, &list) || (in_tags && RE2::FullMatch(line, item, &list));
    if (in_tags) lists.push_back(std::move(list));
  }
}

void read_markdown(std::string_view text, const std::string& path, references& found) {
  static const RE2 fence{R"(^\s*(```|~~~))"};
  static const RE2 code{"`[^`]*`"};
  static const RE2 link{
      R"((?:\]\(\s*|^ {0,3}\[[^\]^][^\]]*\]:\s*)(?:<([^>#?]*)|((?:[^\s()#?]|\([^\s()]*\))*)))"};
  static const RE2 wikilink{R"(\[\[\s*([^\]\[|#\\]*[^\]\[|#\\\s]))"};
  static const RE2 tag{R"((?:^|\s)#([\pL\pN_][\pL\pN_/-]*))"};
  read_front_matter(text, found);
  for (std::string open_fence, first, second; !text.empty();) {
    std::string line{take_line(text)};
    if (RE2::PartialMatch(line, fence, &first) && (open_fence.empty() || open_fence == first)) {
      open_fence = open_fence.empty() ? first : "";
    }
    if (!open_fence.empty() || line.find_first_of("]#") == std::string::npos) continue;
    RE2::GlobalReplace(&line, code, "");
    for (StringPiece rest = line;
         found.has_room() && RE2::FindAndConsume(&rest, link, &first, &second);) {
      if (first.empty() && second.empty()) continue;
      const auto target = beside(path, link_decoded(first + second));
      for (const auto* ending : {"", ".md"})
        found.add({reference::link, reference::exact, target + ending});
    }
    for (StringPiece rest = line;
         found.has_room() && RE2::FindAndConsume(&rest, wikilink, &first);) {
      const bool is_path = first.starts_with('.') || first.starts_with('/');
      for (const auto* ending : {"", ".md"}) {
        found.add({reference::wikilink, is_path ? reference::exact : reference::anywhere,
                   (is_path ? beside(path, first) : first) + ending});
      }
    }
    for (StringPiece rest = line; RE2::FindAndConsume(&rest, tag, &first);) add_tag(found, first);
  }
}

void read_c(std::string_view text, const std::string& path,
            const std::function<bool(const std::string&)>& exists, references& found) {
  static const RE2 include{
      R"((?m)^[ \t]*#[ \t]*(?:include|include_next|import)[ \t]*(["<])([^">\n]+))"};
  std::string quote;
  std::string name;
  for (auto rest = piece_of(text);
       found.has_room() && RE2::FindAndConsume(&rest, include, &quote, &name);) {
    if (auto sibling = beside(path, name); quote == "\"" && exists(sibling)) {
      found.add({reference::include, reference::exact, std::move(sibling)});
    } else {
      // <time.h> is seldom the project's own time.h.
      const bool is_specific = quote == "\"" || name.find('/') != std::string::npos;
      found.add(
          {reference::include, is_specific ? reference::anywhere : reference::search_path, name});
    }
  }
}

void add_python_module(const std::string& path, std::string_view module, references& found) {
  const auto dots = std::min(module.find_first_not_of('.'), module.size());
  std::string stem;
  for (std::size_t up = 1; up < dots; ++up) stem += "../";
  for (const char each : module.substr(dots)) stem += each == '.' ? '/' : each;
  if (dots > 0) stem = beside(path, stem);
  for (auto file : {stem + ".py", stem + ".pyi", os::joined(stem, "__init__.py")}) {
    found.add(
        {reference::import, dots > 0 ? reference::exact : reference::search_path, std::move(file)});
  }
}

void read_python(std::string_view text, const std::string& path, references& found) {
  static const RE2 statement{
      R"((?m)^[ \t]*(?:from[ \t]+([\w.[:^ascii:]]+)[ \t]+)?import\b[ \t]*(\([^)]*\)?|(?:\\\r?\n|[^\n;#])*))"};
  static const RE2 imported{R"(#.*|([\w.[:^ascii:]]+)(?:\s+as\s+[\w[:^ascii:]]+)?)"};
  std::string package;
  std::string names;
  for (auto rest = piece_of(text);
       found.has_room() && RE2::FindAndConsume(&rest, statement, &package, &names);) {
    if (!package.empty()) add_python_module(path, package, found);
    if (!package.empty() && !package.ends_with('.')) package += '.';
    std::string name;
    for (StringPiece list = names;
         found.has_room() && RE2::FindAndConsume(&list, imported, &name);) {
      if (!name.empty()) add_python_module(path, package + name, found);
    }
  }
}

void read_javascript(std::string_view text, const std::string& path, references& found) {
  static const RE2 specifier{R"(\b(?:from|import|require)\s*\(?\s*["'`](\.|[@~]/)([^"'`\n?]*))"};
  static const RE2 compiled{R"(\.([cm]?)js(x?)$)"};
  std::string prefix;
  std::string name;
  for (auto rest = piece_of(text);
       found.has_room() && RE2::FindAndConsume(&rest, specifier, &prefix, &name);) {
    const bool is_relative = prefix == ".";
    const auto add = [&](std::string file) {
      found.add({reference::import, is_relative ? reference::exact : reference::search_path,
                 std::move(file)});
    };
    const auto stem = is_relative ? beside(path, prefix + name) : name;
    add(stem);
    if (auto source = stem;
        RE2::Replace(&source, compiled, R"(.\1ts\2)")) {  // TypeScript names what it compiles to.
      add(source);
      add(source + 'x');
    }
    for (const std::string ending :
         {".ts", ".tsx", ".d.ts", ".js", ".jsx", ".mjs", ".cjs", ".json", ".vue"}) {
      add(stem + ending);
      add(os::joined(stem, "index" + ending));
    }
  }
}

}  // namespace

language language_of(std::string_view path) {
  static const auto by_extension = [] {
    std::map<std::string, language> table;
    for (const auto* each : {"md", "markdown", "mdx"}) table[each] = language::markdown;
    for (const auto* each : {"c", "h", "cc", "cpp", "cxx", "hh", "hpp", "hxx", "inl", "ipp", "tcc",
                             "cu", "cuh", "m", "mm"})
      table[each] = language::c;
    for (const auto* each : {"py", "pyi"}) table[each] = language::python;
    for (const auto* each : {"js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte"})
      table[each] = language::javascript;
    return table;
  }();
  const auto dot = path.rfind('.');
  if (dot == std::string_view::npos) return language::none;
  const auto found = by_extension.find(boost::to_lower_copy(std::string{path.substr(dot + 1)}));
  return found == by_extension.end() ? language::none : found->second;
}

bool reference::names(std::string_view target, std::string_view from) const {
  if (target.size() < path.size()) return false;
  auto base = target.substr(0, target.size() - path.size());
  const auto end = target.substr(base.size());
  if (kind == wikilink ? !boost::iequals(end, path) : end != path) return false;
  if (base.empty()) return true;
  if (anchor == exact || !base.ends_with('/')) return false;
  base.remove_suffix(1);
  const auto folder = os::name_in_folder(base);
  return anchor == anywhere || os::is_within(from, base) || folder == "include" ||
         folder == "src" || folder == "lib";
}

references references_in(std::string_view text, const std::string& path,
                         const std::function<bool(const std::string&)>& exists) {
  references found;
  text = without_bom(text);
  const auto written_in = language_of(path);
  if (written_in == language::markdown) read_markdown(text, path, found);
  if (written_in == language::c) read_c(text, path, exists, found);
  if (written_in == language::python) read_python(text, path, found);
  if (written_in == language::javascript) read_javascript(text, path, found);
  return found;
}

}  // namespace bulkhead::files
