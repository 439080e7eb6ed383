#include "changes/recording/classifier.hpp"

#include <algorithm>
#include <array>
#include <system_error>

#include "base/path.hpp"
#include "base/utf8.hpp"
#include "base/whole_lines.hpp"
#include "changes/fingerprint.hpp"

namespace bulkhead::changes {
namespace {

constexpr std::size_t max_rules_bytes = mib;
constexpr std::array<std::string_view, 4> history_folders{".git", ".hg", ".jj", ".svn"};
/// At the top of a root, these are taken for build output even where nothing ignores them.
constexpr std::array<std::string_view, 3> build_folders{"build", "dist", "out"};

template <class Names>
bool is_among(std::string_view name, const Names& names) {
  return std::ranges::find(names, name) != names.end();
}

}  // namespace

bool is_in_build_folder(std::string_view path, const change_keeping& keeping) {
  return std::ranges::any_of(keeping.roots, [&](const std::string& root) {
    if (!os::is_within(path, root)) return false;
    const auto inner = os::below(path, root);
    for (std::string_view rest = inner; rest.find('/') != std::string_view::npos;) {
      const auto name = rest.substr(0, rest.find('/'));
      if (is_among(name, history_folders)) return false;
      if (is_among(name, keeping.heavy_folders) || is_among(name, build_folders) || name == "obj" ||
          name == "_build" || name.starts_with("build-") || name.starts_with("cmake-build-"))
        return true;
      rest.remove_prefix(name.size() + 1);
    }
    return false;
  });
}

classifier::file_class classifier::judge(const std::string& path, bool is_folder) {
  std::vector<std::pair<std::string_view, const files::ignore_rules*>> outer;
  const auto& root = files_.root_of(path);
  if (is_among(root, files_.repositories)) return {root};
  file_class found{.is_output = is_compiled(path) ? output::if_binary : output::no};
  for (std::string_view folder = root; folder != path;) {
    if (const auto* rules = rules_in(folder)) outer.emplace_back(folder, rules);
    const auto entry = std::string_view{path}.substr(0, path.find('/', folder.size() + 1));
    const auto name = os::name_in_folder(entry);
    const bool holds_more = is_folder || entry != path;
    if (holds_more && is_among(name, history_folders)) return {std::string{entry}};
    if (holds_more && folder == root && is_among(name, build_folders))
      found.is_output = output::yes;
    std::optional<bool> is_ignored;
    for (auto each = outer.rbegin(); each != outer.rend() && !is_ignored; ++each)
      is_ignored = each->second->ignores(os::below(entry, each->first), holds_more);
    // A single ignored file is as likely to be `.env` as an object file.
    if (is_ignored.value_or(holds_more && is_among(name, heavy_folders_)))
      return {std::string{entry},
              holds_more ? output::yes : std::max(found.is_output, output::if_binary)};
    folder = entry;
  }
  return found;
}

void classifier::note_written(const std::string& path) {
  if (path.ends_with("/.gitignore")) rules_.erase(std::string{parent_of(path)});
}

const files::ignore_rules* classifier::rules_in(std::string_view folder) {
  auto known = rules_.find(folder);
  if (known == rules_.end()) {
    const auto text = text_of(os::joined(folder, ".git/info/exclude")) +
                      text_of(os::joined(folder, ".gitignore"));
    known = rules_.emplace(folder, nullptr).first;
    if (!text.empty()) known->second = std::make_unique<files::ignore_rules>(text);
  }
  return known->second.get();
}

std::string classifier::text_of(const std::string& path) const try {
  const auto found = files_.find(path);
  if (!found.state.is_file()) return {};
  const auto bytes =
      os::read_at(found.open(O_RDONLY).get(), 0, std::min(found.state.size, max_rules_bytes + 1));
  return whole_lines(std::string{without_bom(bytes)}, max_rules_bytes) + '\n';
} catch (const std::system_error&) {
  return {};
}

}  // namespace bulkhead::changes
