#pragma once

#include <string>

namespace bulkhead::os {

/// A library that is loaded when a feature first needs it, and then stays. One that is linked
/// costs every start its time and memory. Failures throw `std::runtime_error`.
class shared_library {
 public:
  /// `remedy` tells the user how to get it, should it be missing.
  shared_library(const std::string& name, std::string remedy);

  /// Also finds those of the libraries that it links.
  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(require(address_of(name)));
  }

 private:
  void* address_of(const char* name) const;
  void* require(void* found) const;

  std::string remedy_;
  void* handle_;
};

}  // namespace bulkhead::os

/// Declares a pointer to a C function of `library`, with the name and type that its header gives.
#define BULKHEAD_IMPORT(library, name) \
  decltype(::name)* const name = (library).find<decltype(::name)>(#name)
