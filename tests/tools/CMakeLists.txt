# Programs that tests and benchmarks run.
add_executable(crash_at crash_at.cpp)

add_executable(seed_jobs seed_jobs.cpp)
target_link_libraries(seed_jobs PRIVATE bulkhead_cli)
target_precompile_headers(seed_jobs REUSE_FROM common_headers)
