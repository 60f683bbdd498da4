# Linking this lets a target include <engine/cbst_store.h>, as a user's plug-in does.
add_library(cbst_store_header INTERFACE)
target_include_directories(cbst_store_header INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})

configure_file(engine/cbst_store.h ${PROJECT_BINARY_DIR}/include/engine/cbst_store.h COPYONLY)
install(FILES engine/cbst_store.h DESTINATION include/engine)
