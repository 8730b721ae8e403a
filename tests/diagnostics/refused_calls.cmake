# Compiles SOURCE, and expects the errors that its comments name and no others.
execute_process(COMMAND "${COMPILER}" -std=c++20 -fsyntax-only -w "-I${INCLUDE}" "${SOURCE}"
  ERROR_VARIABLE said)
file(READ "${SOURCE}" source)

function(count result pattern text)
  string(REPLACE ";" "" text "${text}")
  string(REGEX MATCHALL "${pattern}" found "${text}")
  list(LENGTH found length)
  set(${result} ${length} PARENT_SCOPE)
endfunction()

foreach(cause "would never start" "cut the fraction" "not return a total" "")
  count(expected "  // ${cause}" "${source}")
  string(REGEX REPLACE "[][]" "" said "${said}")  # CMake's lists take brackets for quotes
  count(seen "error: [^\n]*${cause}" "${said}")
  if(NOT seen EQUAL expected)
    message(FATAL_ERROR "${said}\nExpected ${expected} errors with '${cause}', and got ${seen}")
  endif()
endforeach()
