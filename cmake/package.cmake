# The manual, and the Debian package: cpack --config build/release/CPackConfig.cmake
install(CODE "
  execute_process(
    COMMAND \"${PROJECT_SOURCE_DIR}/scripts/man-page\" \"$<TARGET_FILE:heddle>\" \"${PROJECT_SOURCE_DIR}/share/man/heddle.1.in\"
    COMMAND gzip -9n
    OUTPUT_FILE \"${CMAKE_BINARY_DIR}/heddle.1.gz\" COMMAND_ERROR_IS_FATAL ANY)")
install(FILES ${CMAKE_BINARY_DIR}/heddle.1.gz DESTINATION share/man/man1)
# As targets, so that they are stripped.
install(TARGETS worker heddle_clock heddle_breakdown DESTINATION lib/heddle)
install(DIRECTORY share/bash-completion DESTINATION share)
install(FILES README.md DESTINATION share/doc/heddle)
install(FILES LICENSE DESTINATION share/doc/heddle RENAME copyright)
install(DIRECTORY docs examples DESTINATION share/doc/heddle PATTERN heddle-out EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${CMAKE_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT "The heddle maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "automatic parallelizer for C and C++")
set(CPACK_PACKAGE_DESCRIPTION "heddle takes a sequential program and a few inputs. It returns a faster
parallel program, an OpenMP patch, and the evidence that the patch is right.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)

# dpkg-shlibdeps finds the libraries. These are the programs that heddle runs, and what they link into users' programs.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(llvm ${HEDDLE_LLVM_VERSION})
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "clang-${llvm}, llvm-${llvm}, libomp-${llvm}-dev, libclang-rt-${llvm}-dev, gcc | c-compiler, libc6-dev, binutils, patch")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, make, libmimalloc-dev, libpolly-${llvm}-dev, llvm-${llvm}-linker-tools")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "slurm-client, bash-completion")
include(CPack)
