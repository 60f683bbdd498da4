add_subdirectory(include)
