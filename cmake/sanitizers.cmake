add_compile_options(-fsanitize=${BULKHEAD_SANITIZE} -g1 -fno-omit-frame-pointer)
add_link_options(-fsanitize=${BULKHEAD_SANITIZE})
# CAF's init_fun_factory.hpp binds a reference to null and never reads it.
add_compile_options(-fno-sanitize=null -fno-sanitize-recover=all)

if(BULKHEAD_FUZZ)
  add_compile_options(-O2 -fsanitize=fuzzer-no-link)
  return()
endif()

# Tests kill servers and drop their stderr, so a report would go unseen. It goes to a file, where
# `./dev sanitize` looks. The path is compiled in, since tests also set a program's whole environment.
file(CONFIGURE OUTPUT sanitizer_options.cpp CONTENT [[
#define OPTIONS(tool) \
  extern "C" __attribute__((disable_sanitizer_instrumentation)) const char* __##tool##_default_options() { \
    return "log_path=/tmp/bulkhead-sanitizer:print_stacktrace=1"; \
  }
OPTIONS(asan) OPTIONS(ubsan) OPTIONS(tsan)
// CAF counts references inside Debian's library, where TSan cannot see that they order an actor's
// last use before the freeing of its shell. Its state is destroyed earlier, and is checked.
// A test's own copy of the program may give no names, so the library's function is named too.
// libstdc++ counts those of an exception that a future carries in the same way.
extern "C" __attribute__((disable_sanitizer_instrumentation)) const char* __tsan_default_suppressions() {
  return "race:caf::actor_storage<*>::data_dtor\nrace:caf::actor_storage<*>::block_dtor\n"
         "race:caf::intrusive_ptr_release(caf::actor_control_block*)\n"
         "race:std::__exception_ptr::exception_ptr::_M_release\n"
         "race:std::runtime_error::~runtime_error\n";
}
#if __has_feature(thread_sanitizer)
// TSan takes every clone for a fork, and aborts if the child shares its memory, as our one does.
extern "C" int __clone(int (*)(void*), void*, int, void*, ...);
extern "C" int clone(int (*run)(void*), void* stack, int flags, void* given, ...) {
  return __clone(run, stack, flags, given);
}
#endif
]])
add_library(sanitizer_options INTERFACE)
target_sources(sanitizer_options INTERFACE
  "$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:${PROJECT_BINARY_DIR}/sanitizer_options.cpp>")
link_libraries(sanitizer_options)
