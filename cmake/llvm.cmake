# Everything that ties heddle to one version of LLVM.
set(HEDDLE_LLVM_VERSION 19)
find_program(LLVM_CONFIG llvm-config-${HEDDLE_LLVM_VERSION} REQUIRED)
execute_process(COMMAND ${LLVM_CONFIG} --prefix OUTPUT_VARIABLE LLVM_PREFIX OUTPUT_STRIP_TRAILING_WHITESPACE)
find_library(LLVM_LIBRARY LLVM-${HEDDLE_LLVM_VERSION} PATHS ${LLVM_PREFIX}/lib REQUIRED)
find_library(CLANG_LIBRARY clang-${HEDDLE_LLVM_VERSION} PATHS ${LLVM_PREFIX}/lib REQUIRED)
set(HEDDLE_CLANG clang-${HEDDLE_LLVM_VERSION})
set(HEDDLE_CLANGXX clang++-${HEDDLE_LLVM_VERSION})

add_library(heddle_llvm INTERFACE)
target_include_directories(heddle_llvm SYSTEM INTERFACE ${LLVM_PREFIX}/include)
target_link_libraries(heddle_llvm INTERFACE ${LLVM_LIBRARY} ${CLANG_LIBRARY})
target_compile_definitions(heddle_llvm INTERFACE HEDDLE_CLANG="${HEDDLE_CLANG}" HEDDLE_CLANGXX="${HEDDLE_CLANGXX}"
                                                 HEDDLE_LLVM_PREFIX="${LLVM_PREFIX}"
                                                 HEDDLE_CLANG_RESOURCES="${LLVM_PREFIX}/lib/clang/${HEDDLE_LLVM_VERSION}")
