#include "keeper/program/sandbox.hpp"

#include <sys/stat.h>

#include <csignal>

#include "keeper/line_buffering.hpp"
#include "sandbox/view.hpp"

namespace bulkhead::os {

sandbox::sandbox(const confinement& cell) : network_(cell) {
  // The modes are set each time, since a command can change them.
  for (const auto& [folder, mode] :
       {std::pair{tmp_of(cell), 01777}, std::pair{home_of(cell), 0700}}) {
    make_private_folders(folder);
    checked(::chmod(folder.c_str(), static_cast<mode_t>(mode)), folder);
  }
}

pid_t sandbox::start(const launch& spec, const spawn_request& surroundings) {
  const auto& cell = spec.sandbox.value();
  std::vector<std::string> options{"--unshare-user",
                                   "--disable-userns",
                                   "--unshare-pid",
                                   "--unshare-ipc",
                                   "--unshare-cgroup-try",
                                   "--cap-drop",
                                   "ALL",
                                   "--new-session",
                                   "--as-pid-1"};
  auto passed = surroundings.descriptors;
  std::vector<descriptor> files;
  const auto add_file = [&](const std::string& path, descriptor contents) {
    const auto number = bubblewrap::first_passed_fd + static_cast<int>(passed.size());
    options.insert(options.end(), {"--file", std::to_string(number), path});
    passed.push_back(files.emplace_back(std::move(contents)).get());
  };
  for (const auto& [path, contents] : made_up_files(cell)) add_file(path, memory_file(contents));
  if (const auto library = find_line_buffering())
    add_file(line_buffering_in_sandbox, open_file(*library, O_RDONLY | O_NOFOLLOW));
  const auto mounts = mount_options(cell, surroundings.terminal);
  options.insert(options.end(), mounts.begin(), mounts.end());
  auto request = to_record(spec);
  for (const auto& root : mounted_roots(cell)) request.add("identity", identity_of(root));
  init_.emplace(cell, options, passed);
  init_->channel.send(request);
  return init_->pid;
}

void sandbox::terminate() const {
  init_->channel.send(record{"terminate"});
}

const std::optional<command_exit>& sandbox::shell_exit(bool is_gone) {
  if (!init_) return shell_exit_;
  auto& channel = init_->channel;
  while (channel && is_readable(channel.fd())) {
    const bool is_open = channel.fill();
    while (const auto message = channel.take()) {
      has_started_ = true;
      if (message->kind() != "exit") continue;
      shell_exit_ = read_exit(*message);
      is_empty_ = message->optional_number("others_run") != 1;
    }
    if (!is_open) channel = {};
  }
  if (!is_gone || shell_exit_) return shell_exit_;
  shell_exit_ = command_exit{.ended_at = wall_clock_now()};
  if (has_started_) {
    shell_exit_->signal = SIGKILL;  // What the kernel sends it when init dies.
  } else {
    shell_exit_->ending = ending::spawn_failed;
    shell_exit_->error = init_->explain_failure();
  }
  return shell_exit_;
}

}  // namespace bulkhead::os
