#pragma once

/// What one file says of others. It is read off the text: no build system is asked.

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace bulkhead::files {

enum class language { none, markdown, c, python, javascript };
language language_of(std::string_view path);

/// A path that a file may mean. One import gives several, as its extension is left open.
struct reference {
  enum kind_type { link, wikilink, include, import } kind;
  enum {
    exact,        // From the root.
    search_path,  // From a folder above the file, or from a usual one such as include/ or src/.
    anywhere,     // From any folder.
  } anchor;
  std::string path;

  bool names(std::string_view target, std::string_view from) const;
};

struct references {
  std::vector<reference> paths;
  std::set<std::string> tags;  // In lower case.
  std::size_t path_bytes = 0;

  /// Each name in an import list repeats its package, so the paths can outgrow the text by far.
  bool has_room() const { return path_bytes < std::size_t{4} << 20; }
  void add(reference found) {
    path_bytes += sizeof found + found.path.size();
    paths.push_back(std::move(found));
  }
};

/// Paths are relative to the root.
references references_in(std::string_view text, const std::string& path,
                         const std::function<bool(const std::string&)>& exists);

}  // namespace bulkhead::files
