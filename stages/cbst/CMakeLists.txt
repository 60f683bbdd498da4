add_subdirectory(include)
add_subdirectory(model)
add_subdirectory(trace)
