#include "base/shared_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <stdexcept>

namespace bulkhead::os {

shared_library::shared_library(const std::string& name, std::string remedy)
    : remedy_(std::move(remedy)), handle_(require(::dlopen(name.c_str(), RTLD_NOW))) {}

void* shared_library::address_of(const char* name) const {
  return ::dlsym(handle_, name);
}

void* shared_library::require(void* found) const {
  if (found == nullptr) throw std::runtime_error{fmt::format("{} ({})", ::dlerror(), remedy_)};
  return found;
}

}  // namespace bulkhead::os
