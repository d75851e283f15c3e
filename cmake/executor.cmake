# The program that Slurm's jobs run. It takes only what it calls from heddle_core, so it loads no LLVM.
add_executable(worker src/executor/main.c)
set_target_properties(worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/heddle)
target_link_libraries(worker PRIVATE heddle_core)
target_link_options(worker PRIVATE LINKER:--as-needed)
add_dependencies(heddle worker)

add_executable(test_slurm tests/unit/slurm_faults.c)
target_link_libraries(test_slurm PRIVATE heddle_core)
add_dependencies(test_slurm worker)
add_test(NAME test_slurm COMMAND ${PROJECT_SOURCE_DIR}/scripts/slurm-demo --nodes 2 $<TARGET_FILE:test_slurm>)
