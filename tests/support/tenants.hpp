#pragma once

#include "support/host.hpp"

namespace bulkhead::testing {

/// A scratch with the tenants `ann`, whose root is the scratch's own, and `bob`.
struct two_tenants : scratch {
  explicit two_tenants(const std::string& top = {}, const std::string& first = {},
                       const std::string& second = {}) {
    configure(top, first, second);
  }

  void configure(const std::string& top, const std::string& first = {},
                 const std::string& second = {}) const {
    write_file(config, top + '\n' + "[tenants.ann]\nroots = ['root']\n" + first + '\n' +
                           tenant_table(*this, "bob", second));
  }
};

}  // namespace bulkhead::testing
