# The stores are plug-ins on libc alone, so without engine_flags. They differ only in their device.
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/device_host\\.c$")
add_library(cbst_store_operations OBJECT ${sources})
set_target_properties(cbst_store_operations PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_link_libraries(cbst_store_operations PUBLIC cbst_store_header)
target_compile_options(cbst_store_operations PUBLIC ${sanitizers})
target_link_options(cbst_store_operations PUBLIC ${sanitizers})

function(cbst_store_plugin name folder)
  add_library(cbst_${name} MODULE ${ARGN})
  set_target_properties(cbst_${name} PROPERTIES OUTPUT_NAME ${name} PREFIX "" LINKER_LANGUAGE C
                                                C_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden
                                                LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  target_link_libraries(cbst_${name} PRIVATE cbst_store_operations)
endfunction()

cbst_store_plugin(cpu lib/engine/cbst device_host.c)
install(TARGETS cbst_cpu DESTINATION lib/engine/cbst)

# The CUDA driver cannot map its memory beside AddressSanitizer's.
if(NOT ENGINE_CUDA OR ENGINE_SANITIZE)
  return()
endif()
include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  return()
endif()

if(NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75 80-real 90-real CACHE STRING "GPUs to compile for; later ones use the PTX for 75")
endif()
enable_language(CUDA)
cbst_store_plugin(cuda lib/engine/cbst device_cuda.cu)
set_target_properties(cbst_cuda PROPERTIES CUDA_RUNTIME_LIBRARY Static)
# Without exceptions and guarded statics it needs no C++ library.
target_compile_options(cbst_cuda PRIVATE -Xcompiler=-Wall,-fno-exceptions,-fno-threadsafe-statics
                                         $<$<BOOL:${ENGINE_WERROR}>:-Werror=all-warnings>)
target_link_options(cbst_cuda PRIVATE LINKER:--no-undefined,--exclude-libs,ALL)
install(TARGETS cbst_cuda DESTINATION lib/engine/cbst)
