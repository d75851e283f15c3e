# The programs behind docs/hardening.md. Their names begin as the unit tests' do, since they serve tests only.
add_executable(test_exercise tests/property/exercise.c)
target_link_libraries(test_exercise PRIVATE heddle_core)
target_link_options(test_exercise PRIVATE LINKER:--wrap=stage_run)
