# Standard C++20 and strict warnings, for the project's own targets only.
function(filch_strict target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  if(MSVC)
    # C4324 reports the padding that keeps threads' data apart.
    target_compile_options(${target} PRIVATE /W4 /wd4324 $<$<BOOL:${FILCH_WERROR}>:/WX>)
  else()
    target_compile_options(${target} PRIVATE
      -Wall -Wextra -Wconversion -Wshadow $<$<BOOL:${FILCH_WERROR}>:-Werror>)
  endif()
  # Unoptimized, the library has more sections than an ordinary Windows object file can number.
  if(MSVC)
    target_compile_options(${target} PRIVATE /bigobj)
  elseif(MINGW)
    target_compile_options(${target} PRIVATE -Wa,-mbig-obj)
  endif()
endfunction()
