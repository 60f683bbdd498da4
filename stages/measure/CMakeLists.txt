foreach(folder command counting function host judge loop report)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  target_sources(engine_stages PRIVATE ${sources})
endforeach()

# Without engine_flags, so without sanitizers: their memory would become every child's reported minimum.
engine_program(engine-launcher libexec/engine launcher/main.c)
target_link_options(engine-launcher PRIVATE -static)
target_sources(engine-launcher PRIVATE launcher/supervision.c)
target_sources(engine_stages PRIVATE launcher/supervision.c)

# The counter engine needs only libc, as users' benchmarks link it. The main program compiles it with its own flags.
file(GLOB counter_sources CONFIGURE_DEPENDS counters/*.c)
add_library(engine_counters OBJECT ${counter_sources})
set_target_properties(engine_counters PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_sources(engine_stages PRIVATE ${counter_sources})

# The names that sc: takes.
execute_process(COMMAND ${CMAKE_C_COMPILER} -dM -E -include sys/syscall.h -x c /dev/null
                OUTPUT_VARIABLE syscall_names COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "#define SYS_[a-z0-9_]+" syscall_names "${syscall_names}")
list(SORT syscall_names)
list(TRANSFORM syscall_names REPLACE "#define SYS_(.+)" "\"\\1\",\n")
list(JOIN syscall_names "" syscall_names)
file(CONFIGURE OUTPUT syscall_names.inc CONTENT "${syscall_names}")
target_include_directories(engine_stages PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

find_library(LIBPFM pfm REQUIRED)
engine_program(engine-pfm libexec/engine pfm/main.c)
target_link_libraries(engine-pfm PRIVATE engine_core ${LIBPFM})

add_subdirectory(harness)
