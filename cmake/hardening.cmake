# The programs behind docs/hardening.md. Their names begin as the unit tests' do, since they serve tests only.
add_executable(test_exercise tests/property/exercise.c)
target_link_libraries(test_exercise PRIVATE heddle_core)
target_link_options(test_exercise PRIVATE LINKER:--wrap=stage_run)

# libFuzzer needs clang, whose sanitizers do not mix with gcc's. Only the parsers are compiled again, with coverage.
if(NOT HEDDLE_SANITIZE)
  file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*.c)
  add_library(lint_fuzz OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
  target_link_libraries(lint_fuzz PRIVATE heddle_core)
  target_compile_options(lint_fuzz PRIVATE -idirafter ${LLVM_PREFIX}/lib/clang/${HEDDLE_LLVM_VERSION}/include)

  foreach(parser IN ITEMS trial/compare trial/difference trial/label trial/output trial/token ir/trace model/readings
                          model/distillation store/runs project/ini)
    list(APPEND fuzz_sources ${PROJECT_SOURCE_DIR}/src/${parser}.c)
  endforeach()
  set(fuzz_flags -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  foreach(source IN LISTS fuzz_sources)
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${source})
    string(MAKE_C_IDENTIFIER ${name} name)
    add_custom_command(
      OUTPUT fuzz/${name}.o
      COMMAND ${HEDDLE_CLANG} ${fuzz_flags} "-I$<JOIN:$<TARGET_PROPERTY:lint_fuzz,INCLUDE_DIRECTORIES>,;-I>"
              "-D$<JOIN:$<TARGET_PROPERTY:lint_fuzz,COMPILE_DEFINITIONS>,;-D>" -MD -c ${source} -o fuzz/${name}.o
      DEPENDS ${source}
      DEPFILE fuzz/${name}.d
      COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND fuzz_objects fuzz/${name}.o)
  endforeach()
  add_custom_command(
    OUTPUT bin/test_fuzzer
    COMMAND ${HEDDLE_CLANG} ${fuzz_flags} ${fuzz_objects} $<TARGET_FILE:heddle_core> ${LIBS_LINK_LIBRARIES} ${LLVM_LIBRARY}
            ${CLANG_LIBRARY} -lsqlite3 -o bin/test_fuzzer
    DEPENDS ${fuzz_objects} heddle_core
    VERBATIM)
  add_custom_target(test_fuzz ALL DEPENDS bin/test_fuzzer)
endif()
