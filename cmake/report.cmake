# The style sheet of report.html, as bytes for src/report/html.c.
set(report_style ${PROJECT_SOURCE_DIR}/src/report/page.css)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${report_style})
file(READ ${report_style} report_bytes HEX)
string(REGEX REPLACE ".." "0x\\0," report_bytes ${report_bytes})
file(CONFIGURE OUTPUT report/page_css.inc CONTENT "${report_bytes}\n")
set_property(SOURCE src/report/html.c APPEND PROPERTY INCLUDE_DIRECTORIES ${CMAKE_BINARY_DIR}/report)
