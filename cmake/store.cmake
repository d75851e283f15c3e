# The store, and what `heddle install` puts in place.
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.37)
target_link_libraries(heddle_core PUBLIC PkgConfig::SQLITE)

# Static, so that it starts quickly, and nothing that the user preloads is loaded twice.
heddle_runtime(launcher SOURCES launcher.c launcher_record.c launcher_route.c launcher_supervise.c FLAGS -static-pie -s)
heddle_runtime(launcher-sampler.so SOURCES launcher_sampler.c FLAGS -shared -fPIC -s)

# systemd wants an absolute path, and the prefix is known only when installing.
install(CODE "
  get_filename_component(HEDDLE_PROGRAM \"\${CMAKE_INSTALL_PREFIX}/bin/heddle\" ABSOLUTE)
  configure_file(\"${PROJECT_SOURCE_DIR}/share/systemd/user/heddle-improve.service.in\"
                 \"${CMAKE_BINARY_DIR}/heddle-improve.service\" @ONLY)")
install(FILES ${CMAKE_BINARY_DIR}/heddle-improve.service share/systemd/user/heddle-improve.timer
        DESTINATION share/systemd/user)
