cmake_minimum_required(VERSION 3.21)
project(heddle VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The build tree has the installed layout, so heddle finds its own files the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
option(HEDDLE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

enable_testing()
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET glib-2.0>=2.74 gio-2.0 jansson)
include(cmake/llvm.cmake)

add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Werror)
if(HEDDLE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

file(GLOB core_sources CONFIGURE_DEPENDS src/*/*.c)
list(FILTER core_sources EXCLUDE REGEX "/main\\.c$")
add_library(heddle_core STATIC ${core_sources})
target_include_directories(heddle_core PUBLIC src ${PROJECT_SOURCE_DIR})
target_compile_definitions(heddle_core PUBLIC _GNU_SOURCE HEDDLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(heddle_core PUBLIC PkgConfig::LIBS heddle_llvm m)
if(HEDDLE_SANITIZE)
  # In each executable, since the linker takes from an archive only what has been asked for by then.
  target_sources(heddle_core INTERFACE ${PROJECT_SOURCE_DIR}/tests/sanitize/intern.c)
  target_link_options(heddle_core INTERFACE LINKER:--wrap=g_intern_string,--wrap=g_intern_static_string)
endif()
include(cmake/runtime.cmake)

add_executable(heddle src/cli/main.c)
target_link_libraries(heddle PRIVATE heddle_core)
install(TARGETS heddle DESTINATION bin)
install(PROGRAMS share/moves/unlocked-stdio DESTINATION share/heddle/moves)
install(DIRECTORY ${CMAKE_BINARY_DIR}/lib/heddle DESTINATION lib USE_SOURCE_PERMISSIONS OPTIONAL)

include(cmake/report.cmake)
include(cmake/trial.cmake)
include(cmake/executor.cmake)
include(cmake/hardening.cmake)
include(cmake/package.cmake)
include(cmake/store.cmake)
include(cmake/site.cmake)

add_executable(overhead EXCLUDE_FROM_ALL bench/overhead.c)
target_link_libraries(overhead PRIVATE heddle_core)

file(GLOB unit_tests CONFIGURE_DEPENDS tests/unit/test_*.c)
foreach(source IN LISTS unit_tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE heddle_core)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# Debian's lit script needs Debian's own Python.
find_program(PYTHON python3 HINTS /usr/bin REQUIRED)
file(WRITE ${CMAKE_BINARY_DIR}/llvm-prefix ${LLVM_PREFIX})
file(WRITE ${CMAKE_BINARY_DIR}/lit "#!/bin/sh
exec '${PYTHON}' -B '${LLVM_PREFIX}/build/utils/lit/lit.py' --param 'build=${CMAKE_BINARY_DIR}' \\
    --param sanitize=${HEDDLE_SANITIZE} --skip-test-time-recording -sv \"$@\"\n")
file(CHMOD ${CMAKE_BINARY_DIR}/lit PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
file(GLOB_RECURSE lit_tests CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/tests tests/lit/* tests/e2e/*)
list(FILTER lit_tests INCLUDE REGEX "\\.(c|cpp|test)$")
list(FILTER lit_tests EXCLUDE REGEX "/Inputs/")
if(HEDDLE_SANITIZE)
  # These spend their time in the C++ compiler, where heddle's sanitizers see nothing.
  list(REMOVE_ITEM lit_tests e2e/example-pricing.test e2e/sequential/settings.test e2e/shared/objects.test e2e/queue/objects.cpp)
  list(REMOVE_ITEM lit_tests e2e/tasks/objects.cpp e2e/speculate/objects.cpp)
  # This one preloads a library, which AddressSanitizer refuses.
  list(REMOVE_ITEM lit_tests e2e/installed/faults.test)
  # LeakSanitizer cannot work under strace.
  list(REMOVE_ITEM lit_tests e2e/site/kill.test)
endif()
foreach(name IN LISTS lit_tests)
  add_test(NAME ${name} COMMAND ${CMAKE_BINARY_DIR}/lit ${PROJECT_SOURCE_DIR}/tests/${name})
endforeach()
# Its jobs get only the CPU time that nothing else wants.
set_tests_properties(e2e/site/work.test PROPERTIES RUN_SERIAL ON)
