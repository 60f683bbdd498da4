engine_unit_tests(schedules engine_stages)

# Never built: it tells the linter how the programs are compiled that the end-to-end tests give to `engine cc`.
file(GLOB sources e2e/explorer/*.c)
add_library(explorer_programs OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(explorer_programs PRIVATE ${PROJECT_BINARY_DIR}/include)
target_compile_options(explorer_programs PRIVATE -UNDEBUG)
