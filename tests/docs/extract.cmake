# Writes snippets.cpp, with a test for each C++ block in PAGES. A block is a whole program or, if it
# has no `main`, the body of a function.

# A block may write files, and the program may be started from anywhere.
set(tests "void in_build_tree(void (*run)()) {
  std::filesystem::current_path(R\"(${CMAKE_CURRENT_BINARY_DIR})\");
  run();
}\n")
set(includes "")
foreach(header cassert atomic barrier cmath cstdio filesystem mutex numeric stdexcept string vector
               filch/filch.hpp gtest/gtest.h)
  string(APPEND includes "#include <${header}>\n")
endforeach()

foreach(page IN LISTS PAGES)
  file(READ "${page}" text)
  file(RELATIVE_PATH suite "${CMAKE_CURRENT_LIST_DIR}/../.." "${page}")
  string(REGEX REPLACE "docs/|\\.md$" "" suite "${suite}")
  string(MAKE_C_IDENTIFIER "${suite}" suite)
  set(number 0)
  while(text MATCHES "```cpp\n([^`]*)```(.*)")
    set(code "${CMAKE_MATCH_1}")
    set(text "${CMAKE_MATCH_2}")
    math(EXPR number "${number} + 1")
    string(REGEX REPLACE "#include <[^>]*>" "" code "${code}")
    if(NOT code MATCHES "int main\\(\\)")
      set(code "int main() {\n${code}}\n")
    endif()
    string(REPLACE "int main()" "void run()" code "${code}")
    string(APPEND tests "namespace ${suite}_${number} {\n${code}}\n"
                        "TEST(docs_${suite}, snippet${number}) { in_build_tree(${suite}_${number}::run); }\n")
  endwhile()
endforeach()
file(WRITE snippets.cpp "#undef NDEBUG\n${includes}${tests}")
