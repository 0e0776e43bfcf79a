# The two programs that speed.py runs beside `warpsight report`.
add_executable(reading_generate generate.c)
target_link_libraries(reading_generate PRIVATE wsg_format)
add_executable(reading_scan scan.c)
target_link_libraries(reading_scan PRIVATE wsg_format)
