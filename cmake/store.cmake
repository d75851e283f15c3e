# The store, and what `heddle install` puts in place.
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.37)
target_link_libraries(heddle_core PUBLIC PkgConfig::SQLITE)
