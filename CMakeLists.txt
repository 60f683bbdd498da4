cmake_minimum_required(VERSION 3.25)
project(engine VERSION 0.3.0 LANGUAGES C)

option(ENGINE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(ENGINE_WERROR "Treat the compiler's warnings as errors" OFF)
option(ENGINE_CUDA "Build the CUDA store if nvcc is found, unless with sanitizers" ON)
option(ENGINE_TESTS "Build the tests and benchmarks" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(PkgConfig REQUIRED)
pkg_check_modules(CORE_LIBRARIES REQUIRED IMPORTED_TARGET glib-2.0>=2.68 libcjson libcrypto sqlite3 yaml-0.1)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

add_compile_definitions(_GNU_SOURCE ENGINE_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR})
# Tables leave most members out, and callbacks ignore some arguments. Without contraction every processor rounds alike.
set(c_options -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wundef
              -Wno-missing-field-initializers -Wno-unused-parameter -ffp-contract=off
              $<$<BOOL:${ENGINE_WERROR}>:-Werror>)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_options}>")
add_link_options(LINKER:--as-needed)

add_library(engine_flags INTERFACE)
target_compile_options(engine_flags INTERFACE "SHELL:-include ${PROJECT_SOURCE_DIR}/engine/base/banned.h")
if(ENGINE_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_compile_options(engine_flags INTERFACE ${sanitizers})
  target_link_options(engine_flags INTERFACE ${sanitizers})
endif()

# The build folder is laid out like an installation, and programs find their neighbours from their own path.
function(engine_program name folder)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  install(TARGETS ${name} DESTINATION ${folder})
endfunction()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/engine)
foreach(folder manifests schemas)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/share/engine/${folder} SYMBOLIC)
  install(DIRECTORY ${folder} DESTINATION share/engine USE_SOURCE_PERMISSIONS)
endforeach()
# Every user can read these, whatever the umask was when the source was cloned.
install(CODE [[execute_process(COMMAND chmod -R u=rwX,go=rX "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/share/engine")]])

add_subdirectory(engine)
add_subdirectory(stages)
add_subdirectory(packaging)
if(ENGINE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
