# The libraries that trials preload into the user's program. They never carry heddle's own sanitizers.
foreach(name IN ITEMS clock breakdown)
  add_library(heddle_${name} MODULE runtime/${name}.c)
  set_target_properties(heddle_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/heddle)
  target_compile_definitions(heddle_${name} PRIVATE _GNU_SOURCE)
  target_compile_options(heddle_${name} PRIVATE -fno-sanitize=all)
  target_link_options(heddle_${name} PRIVATE -fno-sanitize=all)
  add_dependencies(heddle_core heddle_${name})
endforeach()
# omp-tools.h lies among clang's own headers, which must not hide another compiler's.
target_compile_options(heddle_breakdown PRIVATE -idirafter ${LLVM_PREFIX}/lib/clang/${HEDDLE_LLVM_VERSION}/include)
