# Compiles SOURCE with FLAGS, and expects the diagnostics that its comments name and no others. KIND
# is "error" or "warning".
separate_arguments(flags NATIVE_COMMAND "${FLAGS}")
execute_process(COMMAND "${COMPILER}" ${flags} "${SOURCE}" ERROR_VARIABLE said RESULT_VARIABLE failed)
if(failed AND KIND STREQUAL "warning")
  message(FATAL_ERROR "${said}")
endif()
file(READ "${SOURCE}" source)

# CMake's lists take brackets for quotes, and semicolons for separators.
string(REGEX REPLACE "[][;]" "" said "${said}")
string(REGEX REPLACE "[][;]" "" source "${source}")
string(REGEX MATCHALL "${KIND}: [^\n]*" seen "${said}")
string(REGEX MATCHALL "  // [^\n]*" expected "${source}")
list(TRANSFORM expected REPLACE "^  // " "")

set(causes ${expected})
list(REMOVE_DUPLICATES causes)
foreach(cause IN LISTS causes ITEMS ".")
  foreach(lines expected seen)
    set(matching ${${lines}})
    list(FILTER matching INCLUDE REGEX "${cause}")
    list(LENGTH matching ${lines}_count)
  endforeach()
  if(NOT seen_count EQUAL expected_count)
    message(FATAL_ERROR "${said}\nExpected ${expected_count} ${KIND}s with '${cause}', and got ${seen_count}")
  endif()
endforeach()
