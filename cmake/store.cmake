# The store, and what `heddle install` puts in place.
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.37)
target_link_libraries(heddle_core PUBLIC PkgConfig::SQLITE)

# Static, so that it starts quickly, and nothing that the user preloads is loaded twice.
heddle_runtime(launcher SOURCES launcher.c launcher_record.c launcher_route.c launcher_supervise.c FLAGS -static-pie -s)
heddle_runtime(launcher-sampler.so SOURCES launcher_sampler.c FLAGS -shared -fPIC -s)
