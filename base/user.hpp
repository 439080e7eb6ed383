#pragma once

#include <filesystem>
#include <string>

namespace bulkhead::os {

/// $HOME, or else what the user database says.
std::string home_folder();

/// The names of our effective ids, or the numbers where they have none.
std::string user_name();
std::string group_name();

/// The XDG base folders.
std::filesystem::path config_home();
std::filesystem::path state_home();
std::filesystem::path runtime_home();

/// `path`, with the home folder for a leading `~`: a client's settings pass through no shell.
std::string expand_home(const std::string& path);

enum class user_change {
  for_good,
  effective_only,  // A child that is spawned `as_real_user` is root again.
};

/// Becomes `name`, with its groups and home. Call it before any thread starts.
/// Throws `std::runtime_error` if there is no such user, or we are neither root nor that user.
void become_user(const std::string& name, user_change extent = user_change::for_good);

/// Closes /proc/PID/environ, mem and fd to other processes of this user, our children included.
void hide_from_same_user();

}  // namespace bulkhead::os
