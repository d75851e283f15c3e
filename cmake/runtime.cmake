# The runtimes that heddle links into users' programs. clang builds them, always optimized and never sanitized,
# whatever heddle itself is built with.
set(runtime_directory ${CMAKE_BINARY_DIR}/lib/heddle)
file(MAKE_DIRECTORY ${runtime_directory})
file(GLOB runtime_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/*.h)
set(runtime_flags -std=gnu17 -D_GNU_SOURCE -I${PROJECT_SOURCE_DIR} -O2 -fPIE -Wall -Wextra -Wconversion -Wshadow
                  -Wstrict-prototypes -Wmissing-prototypes -Werror)

# heddle_runtime(NAME SOURCES source... [FLAGS flag...]) makes lib/heddle/NAME.
function(heddle_runtime name)
  cmake_parse_arguments(PARSE_ARGV 1 runtime "" "" "SOURCES;FLAGS")
  list(TRANSFORM runtime_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/runtime/)
  set(output ${runtime_directory}/${name})
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${HEDDLE_CLANG} ${runtime_flags} ${runtime_FLAGS} ${runtime_SOURCES} -o ${output}
    DEPENDS ${runtime_SOURCES} ${runtime_headers}
    VERBATIM)
  add_custom_target(runtime_${name} ALL DEPENDS ${output})
  add_dependencies(heddle_core runtime_${name})
  install(FILES ${output} DESTINATION lib/heddle)

  # Never built: it gives clang-tidy a compile command for each source.
  add_library(lint_${name} OBJECT EXCLUDE_FROM_ALL ${runtime_SOURCES})
  target_include_directories(lint_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(lint_${name} PRIVATE _GNU_SOURCE)
endfunction()

# Bitcode, so that its probes can be inlined.
heddle_runtime(profile.bc SOURCES profile.c FLAGS -c -emit-llvm)
heddle_runtime(trace_gather.bc SOURCES trace_gather.c FLAGS -c -emit-llvm)
heddle_runtime(trace.o SOURCES trace_calls.c trace_history.c trace_loops.c trace_rounds.c trace_run.c trace_shadow.c
               FLAGS -r -nostdlib -fno-strict-aliasing)
heddle_runtime(probes.o SOURCES probes.c FLAGS -c -fPIC)
heddle_runtime(probes_allocations.o SOURCES probes_allocations.c FLAGS -c -fPIC -fno-builtin)
configure_file(${PROJECT_SOURCE_DIR}/runtime/probes.h ${runtime_directory}/probes.h COPYONLY)

# Speculation: the fast paths as bitcode, and the rest as an archive, so that only programs that need it get it.
heddle_runtime(speculate.bc SOURCES speculate_access.c FLAGS -c -emit-llvm -fPIC -fno-strict-aliasing)
heddle_runtime(speculate_library.bc SOURCES speculate_library.c FLAGS -c -emit-llvm -fPIC -fno-strict-aliasing)
heddle_runtime(speculate.o SOURCES speculate_buffer.c speculate_counts.c speculate_heap.c speculate_pace.c
                                   speculate_run.c speculate_signals.c speculate_streams.c speculate_strip.c
               FLAGS -r -nostdlib -fPIC -fno-strict-aliasing)
add_custom_command(
  OUTPUT ${runtime_directory}/speculate.a
  COMMAND ${CMAKE_AR} rcs ${runtime_directory}/speculate.a ${runtime_directory}/speculate.o
  DEPENDS runtime_speculate.o ${runtime_directory}/speculate.o
  VERBATIM)
add_custom_target(runtime_speculate.a ALL DEPENDS ${runtime_directory}/speculate.a)
add_dependencies(heddle_core runtime_speculate.a)
