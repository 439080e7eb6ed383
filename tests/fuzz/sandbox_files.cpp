// The files that a sandbox or a service is built from, and the complaints of a command inside it.
#include <algorithm>
#include <fstream>

#include "app/temporary_folder.hpp"
#include "base/descriptor.hpp"
#include "base/path.hpp"
#include "config/environment.hpp"
#include "config/secret_survey.hpp"
#include "sandbox/authorities.hpp"
#include "sandbox/blocked_list.hpp"
#include "sandbox/git_settings.hpp"
#include "sandbox/repository.hpp"
#include "sandbox/view.hpp"
#include "tests/fuzz/input.hpp"

using namespace bulkhead;

namespace {

constexpr std::string_view token = "Zq81x0Wv";

struct machine {
  machine() {
    for (const auto& each : {cell.folder, cell.home, root + "/own"}) os::make_private_folders(each);
    shown.emplace(cell, sandbox_kind::namespaces);
  }

  cli::temporary_folder top{cli::system_temporary_folder()};
  std::string root = top.path() / "root";
  confinement cell{.folder = top.path() / "sandbox", .roots = {root}, .home = top.path() / "home"};
  std::optional<os::view> shown;
};

const machine& the_machine() {
  static const machine made;
  return made;
}

void write_file(const std::string& path, std::string_view text) {
  std::ofstream{path} << text;
}

/// Git itself reads the copy, so that must mean what we took the original for.
void check_git_settings(fuzz_input input) {
  const os::git_settings read{input.rest()};
  std::string copy;
  for (const auto& each : read.all) copy += each.text();
  const os::git_settings again{copy};
  assert(again.is_whole && again.all == read.all);
  for (const auto& each : read.all)
    assert(each.name() != "core.hookspath" || each.may_run_something());
}

void check_git_pointer(fuzz_input input) {
  const auto& root = the_machine().root;
  write_file(root + "/.git", input.take_line());
  write_file(root + "/own/config", input.rest());
  const auto found = os::repository::at(root);
  if (!found || !os::is_within(found->own_folder, root)) return;
  assert(os::is_within(found->own_folder, found->common_folder));
  assert(!found->is_confirmed() || found->own_folder == root + "/.git" ||
         os::git_settings{input.rest()}.value_of("core.worktree"));
}

void check_copied_settings(fuzz_input input) {
  constexpr std::array leads{" //example.org/:_authToken=", " password: ", " https://user:"};
  const std::string lead = leads.at(input.take_number() % leads.size());
  const auto place = input.take_number();
  std::string text{input.rest()};
  if (text.find(token) != std::string::npos) return;
  text.insert(place % (text.size() + 1), lead + std::string{token} + "@example.org/ ");

  auto shown = the_machine().shown.value();
  write_file(shown.home + "/.npmrc", text);
  // An include would have us read the files of the machine that this runs on.
  const bool is_for_git =
      lead == leads.back() &&
      std::ranges::none_of(os::git_settings{text}.all, &os::git_setting::is_include);
  write_file(shown.home + "/.gitconfig", is_for_git ? text : "");
  os::add_user_settings(shown);
  for (const auto& [name, copy] : shown.settings_copies)
    assert(copy.find(token) == std::string::npos);
  assert(os::git_settings{shown.settings_copies.at(".gitconfig")}.is_whole);
}

void check_certificates(fuzz_input input) {
  const auto place = input.take_number();
  std::string text{input.rest()};
  if (text.find(token) != std::string::npos) return;
  text.insert(place % (text.size() + 1), "\n-----BEGIN PRIVATE KEY-----\n" + std::string{token} +
                                             "\n-----END PRIVATE KEY-----\n");
  const auto kept = os::only_certificates(text);
  assert(kept.find(token) == std::string::npos && os::only_certificates(kept) == kept);
}

void check_service_variables(fuzz_input input) {
  settings chosen;
  chosen.has_service = true;
  chosen.service.environment_file = the_machine().top.path() / "variables";
  write_file(*chosen.service.environment_file, input.rest());
  for (const auto& [name, value] : secret_survey{chosen}.service_variables)
    assert(is_variable_name(name) && value.find('\n') == std::string::npos);
}

void check_complaints(fuzz_input input) {
  const auto& here = the_machine();
  os::blocked_list blocked{here.cell, here.shown.value()};
  const auto command = input.take_line();
  blocked.add_from(input.rest(), command, here.root, true);
  for (const auto& each : blocked.entries()) assert(!os::is_within(each.target, here.root));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  check_one_of({data, size}, {check_git_settings, check_git_pointer, check_copied_settings,
                              check_certificates, check_service_variables, check_complaints});
  return 0;
}
