# Programs that tests and benchmarks run.
add_executable(crash_at crash_at.cpp)

foreach(name describe_settings seed_jobs)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE bulkhead_cli)
  target_precompile_headers(${name} REUSE_FROM common_headers)
endforeach()
