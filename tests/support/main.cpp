#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

#include <csignal>

#include "support/sandboxing.hpp"

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);  // Tests write to servers that they have killed.
  using namespace bulkhead::testing;
  if (is_sandboxed()) become_ordinary_user();
  if (is_sandboxed() && !has_namespaces()) refuse_namespaces();
  Catch::Session session;
  session.configData().filenamesAsTags = true;  // Catch2 3's discovery passes on no such flag.
  return session.run(argc, argv);
}
