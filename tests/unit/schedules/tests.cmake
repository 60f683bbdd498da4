engine_unit_tests(schedules engine_stages)

# The end-to-end tests build these with `engine cc`; this gives them the project's warnings and lints.
file(GLOB sources e2e/explorer/*.c)
add_library(explorer_programs OBJECT ${sources})
target_include_directories(explorer_programs PRIVATE ${PROJECT_BINARY_DIR}/include)
target_compile_options(explorer_programs PRIVATE -UNDEBUG)
