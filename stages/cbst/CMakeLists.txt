add_subdirectory(include)
add_subdirectory(model)
