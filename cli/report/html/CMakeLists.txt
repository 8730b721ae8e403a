# The page, its style and its scripts become one string in the program.
set(scripts text.js tracks.js states.js paint.js timeline.js details.js selection.js pointer.js
            controls.js curve.js sections.js main.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html page.css ${scripts})

file(READ page.css style)
set(script "\"use strict\";\n")
foreach(name ${scripts})
  file(READ ${name} text)
  string(APPEND script "\n${text}")
endforeach()
file(READ page.html page)
string(CONFIGURE "${page}" page @ONLY)
configure_file(page.cpp.in page.cpp @ONLY)

target_sources(filch_cli_core PRIVATE write.cpp ${CMAKE_CURRENT_BINARY_DIR}/page.cpp)
