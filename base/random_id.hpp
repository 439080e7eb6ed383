#pragma once

#include <string>

namespace bulkhead::os {

/// Digits and lower-case letters, each worth five bits of the kernel's randomness.
std::string random_token(std::size_t length);

inline std::string new_job_id() {
  return "job_" + random_token(20);
}

}  // namespace bulkhead::os
