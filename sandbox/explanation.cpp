#include "sandbox/explanation.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/path.hpp"
#include "base/shell_word.hpp"
#include "sandbox/repository.hpp"
#include "sandbox/scratch.hpp"
#include "sandbox/view.hpp"

namespace bulkhead::os {
namespace {

using cause = refused_change::cause;

std::string run_outside(const confinement& cell) {
  return cell.is_personal() ? offer_to_run_outside : "No setting allows it.";
}

std::string grant(const confinement& cell, std::string_view kind, const std::string& path) {
  if (!cell.is_personal())
    return kind == "read" ? "The operator can add it to `read_roots`."
                          : "The operator can add it to `roots`.";
  const auto is_own = [&](const std::string& each) { return is_within(path, each); };
  if (std::ranges::any_of(cell.hidden, is_own))
    return "It belongs to Bulkhead itself, and cannot be allowed.";
  const bool is_dotfile = path.starts_with(cell.home + "/.") && kind == "read";
  return std::string{is_dotfile ? "It may hold secrets. " : ""} +
         "The user can run: bulkhead allow --" + std::string{kind} + ' ' + shell_word(path) +
         " --root " + shell_word(cell.roots.front()) + cell.allow_flags;
}

std::string as_word(const std::string& label) {
  return label.starts_with('[') ? shell_word(label) : label;
}

std::string grant_hosts(const confinement& cell, const std::string& words) {
  if (!cell.is_personal()) return "The operator can add it to `hosts`.";
  return "The user can run: bulkhead allow " + words + " --root " + shell_word(cell.roots.front()) +
         cell.allow_flags;
}

/// In a root that holds the home folder, a dotfile or a toolchain is allowed in one piece.
std::string guarded_whole_of(const std::string& path, const confinement& cell) {
  if (!is_within(path, cell.home) || !is_within_any(cell.home, cell.roots)) return path;
  const auto inner = below(path, cell.home);
  std::string_view rest = inner;
  const auto first = take_name(rest);
  const bool is_shared = first == ".cache" || first == ".config" || first == ".local";
  if (is_shared && ::access(joined(cell.home, first).c_str(), F_OK) == 0)
    return joined(joined(cell.home, first), take_name(rest));
  if (first.starts_with('.') || first == "bin" || first == "snap") return joined(cell.home, first);
  for (const auto& folder : cell.toolchains) {
    auto whole = installation_with(real_path(folder).value_or(folder), cell.home);
    if (is_within(path, whole) && !is_within(cell.home, whole)) return whole;
  }
  return path;
}

std::string remedy_for_write(const std::string& path, const confinement& cell) {
  const auto folder = folder_of(path);
  if (folder == "/tmp" || folder == "/var/tmp")
    return "Without namespaces, the machine's /tmp is closed. Use $TMPDIR, which leads to " +
           tmp_of(cell);
  if (cell.is_personal() && is_within_any(path, cell.roots)) {
    const bool is_cache = is_within(path, joined(cell.home, ".cache"));
    return (is_cache ? "Use $XDG_CACHE_HOME, unless it must be the user's own cache. " : "") +
           grant(cell, "write", guarded_whole_of(path, cell));
  }
  if (is_within(path, "/dev") && cell.is_personal())
    return "The user can add it to `devices` under [sandbox].";
  auto nearest = path;
  while (nearest.size() > 1 && ::access(nearest.c_str(), F_OK) != 0)
    nearest = std::string{folder_of(nearest)};
  // Allowing all that for the sake of one file would be bad advice.
  const bool is_too_wide =
      cell.is_personal() &&
      (nearest.empty() || is_within(cell.home, nearest) || is_within(nearest, "/etc") ||
       is_within(nearest, "/proc") || is_system_folder(nearest));
  return is_too_wide ? "Write in a root instead. " + run_outside(cell)
                     : grant(cell, "write", nearest);
}

}  // namespace

blocked_access explain_many_hosts(const std::vector<blocked_access>& each, bool are_there_more,
                                  const confinement& cell) {
  constexpr std::size_t most_in_target = 4;
  constexpr std::size_t most_in_remedy = 16;
  std::string some;
  std::string words;
  for (std::size_t index = 0; index < std::min(each.size(), most_in_remedy); ++index) {
    const auto& target = each[index].target;
    if (index < most_in_target) some += (index > 0 ? ", " : "") + target;
    // One that comes with a warning, or that only failed, must not be allowed along with the rest.
    if (each[index].remedy == grant_hosts(cell, as_word(target)))
      words += (words.empty() ? "" : " ") + as_word(target);
  }
  some += (are_there_more ? " and at least " : " and ") +
          std::to_string(each.size() - most_in_target) + " more";
  return {"host", some,
          words.empty() ? "Of the first: " + each.front().remedy : grant_hosts(cell, words)};
}

blocked_access explain_read(const std::string& path, const confinement& cell) {
  if (is_within(path, "/dev") && cell.is_personal())
    return {"read", path, "The user can add it to `devices` under [sandbox]."};
  const auto is_there = [](const std::string& each) { return ::access(each.c_str(), F_OK) == 0; };
  if (cell.is_personal() && is_within(path, cell.home) && !is_there(path) &&
      is_there(joined(home_of(cell), below(path, cell.home))))
    return {"read", path, "It is in the commands' private home. Read it with a command."};
  if (folder_of(path) == "/tmp" && cell.is_personal() && !is_there(path))
    return {"read", path, remedy_for_write(path, cell)};
  return {"read", path, grant(cell, "read", path)};
}

blocked_access explain(const refused_change& refusal, const confinement& cell) {
  const auto& [path, why, detail] = refusal;
  const auto unless_granted = [&] {
    return cell.is_personal() && !refusal.detail.empty() ? grant(cell, "write", refusal.detail)
                                                         : run_outside(cell);
  };
  const auto write = [&](const std::string& remedy) {
    return blocked_access{"write", refusal.path, remedy};
  };
  switch (why) {
    case cause::shipped_settings:
      return write(
          "Editors and clients would start programs from it after that move. Delete it first, or "
          "move the folder to a name such as node_modules.old.");
    case cause::project_settings:
    case cause::linked_settings:
      return write("Editors and clients start programs from there. " + unless_granted());
    case cause::left_out_of_checkout:
      return write(
          "It was left out, since git, editors or clients start programs from there. `git commit "
          "-a` would record it as deleted, unless `git update-index --skip-worktree` is run on "
          "it. " +
          unless_granted());
    case cause::kept_in_checkout:
      return write(
          "It stays as it was, since git, editors or clients start programs from there. `git "
          "commit -a` would record the old file, unless `git update-index --skip-worktree` is run "
          "on it. " +
          unless_granted());
    case cause::git_hook:
      return write("The user's git would run what is there. " + unless_granted());
    case cause::git_setting:
      return write((detail.empty()
                        ? "Git's settings can name programs, so only `git config` changes them. "
                        : "The git setting " + detail +
                              " can name a program; `git -c` sets it for one command. ") +
                   run_outside(cell));
    case cause::left_out_of_copy:
      return write("The copy lacks " + detail +
                   ", and any other git setting that can name a program. It has the rest. " +
                   run_outside(cell));
    case cause::closed_by_mode:
      return write(
          "Its mode keeps the sandbox from seeing where git keeps hooks. Open it with `chmod "
          "u+rX`, and try again.");
    case cause::too_many_git_settings:
      return write("With it, git's settings have over " + std::to_string(max_git_files) +
                   " files, or one of over " + std::to_string(max_git_settings_bytes >> 20) +
                   " MiB. The sandbox cannot see where git keeps hooks until the user trims them.");
    case cause::only_in_place:
      return write(
          "Only the file is allowed, so it cannot be replaced. Write into it with >, or use "
          "fs_edit.");
    case cause::other_work_tree:
      return write(
          "It is the record of a work tree outside the sandbox, which is not missing. Leave it.");
    case cause::pinned:
      return write("It is a root, or leads to something that the sandbox shows or hides. " +
                   run_outside(cell));
    case cause::set_user_id:
      return write(
          "A set-user-id or set-group-id file cannot be changed, and a new one does not get the "
          "bit. " +
          run_outside(cell));
    case cause::scratch_is_full:
      return write(
          "/tmp and the private home hold more than sandbox.max_scratch_bytes. Delete files there, "
          "such as ~/.cache.");
    case cause::share_is_full:
      return write(
          "This tenant's files take more than limits.max_disk_bytes. Delete some, and any folders "
          "that are over 256 deep. Then write "
          "in a new command.");
    case cause::datagram:
      return {"host", path, "Only TCP leaves the sandbox, and this was UDP. " + run_outside(cell)};
    case cause::unnamed_host:
      return {"host", path,
              (detail.empty()
                   ? ""
                   : "The user has said no to it, so do not ask again unless they bring it up. ") +
                  grant_hosts(cell, as_word(path))};
    case cause::private_address:
      return {"host", path,
              "That is where " + detail + " leads, and it is no public address. " +
                  grant_hosts(cell, as_word(path))};
    case cause::outside_service:
      return {"host", path,
              "It is a service of the machine, outside the sandbox. " +
                  grant_hosts(cell, as_word(path))};
    case cause::host_failed:
      return {"host", path, detail};
    case cause::outside_socket:
      return write("It is the socket of a program outside the sandbox. " + run_outside(cell));
    case cause::sockets_unavailable:
      return {"host", "any socket",
              "The container keeps the sandbox from checking sockets. The user can start it with "
              "--cap-add SYS_PTRACE."};
    case cause::foreign_program:
      return {"read", path, "A 32-bit program does not run in the sandbox. " + run_outside(cell)};
    default:
      return write(remedy_for_write(path, cell));
  }
}

}  // namespace bulkhead::os
