# The tests here are run by pytest; only their CUDA program is built.
add_subdirectory(scenarios)
