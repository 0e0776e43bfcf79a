# Embeds web/ in the export layer.
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS web/*.js web/*.css)
set(web_assets ${PROJECT_BINARY_DIR}/generated/web_assets.c)
add_custom_command(OUTPUT ${web_assets} DEPENDS ${web_sources} cmake/bundle_web.cmake COMMENT "Bundling web/"
                   COMMAND ${CMAKE_COMMAND} -DWEB=${PROJECT_SOURCE_DIR}/web -DOUTPUT=${web_assets}
                           -P ${PROJECT_SOURCE_DIR}/cmake/bundle_web.cmake)
target_sources(wsg_export PRIVATE ${web_assets})
