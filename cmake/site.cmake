# The site's server and its clients.
pkg_check_modules(SITE_LIBS REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.75 libcurl>=7.85)
target_link_libraries(heddle_core PUBLIC PkgConfig::SITE_LIBS)
