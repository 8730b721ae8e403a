# Checks that gunzip restores what PROGRAM compressed, and that a failure destroys nothing.
file(REMOVE_RECURSE gzip_files)
file(MAKE_DIRECTORY gzip_files)

# Blocks differ in content, so that one out of order shows, and in cost, so that some overtake.
function(make_input name halves tail)
  file(WRITE gzip_files/${name} "")
  while(halves GREATER 0)
    math(EXPR halves "${halves} - 1")
    math(EXPR period "64 << (${halves} % 5 * 3)")
    math(EXPR repeats "262144 / ${period}")
    string(RANDOM LENGTH ${period} RANDOM_SEED ${halves} pattern)
    string(REPEAT "${pattern}" ${repeats} half_block)
    file(APPEND gzip_files/${name} "${half_block}")
  endwhile()
  file(APPEND gzip_files/${name} "${tail}")
endfunction()

function(expect_restores name)
  execute_process(COMMAND gunzip -c gzip_files/${name}.gz OUTPUT_FILE gzip_files/restored
    COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND "${CMAKE_COMMAND}" -E compare_files gzip_files/${name} gzip_files/restored
    COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(expect_refusal input output culprit)
  execute_process(COMMAND "${PROGRAM}" gzip_files/${input} gzip_files/${output}
    RESULT_VARIABLE status ERROR_VARIABLE complaint)
  if(NOT status EQUAL 1 OR NOT complaint MATCHES "^gzip: gzip_files/${culprit}: ")
    message(FATAL_ERROR "${input} to ${output} gave status ${status} and: ${complaint}")
  endif()
endfunction()

set(ENV{FILCH_THREADS} 3)
make_input(empty 0 "")
make_input(one_block 2 "")
make_input(many_blocks 27 "end")
foreach(name empty one_block many_blocks)
  execute_process(COMMAND "${PROGRAM}" gzip_files/${name} gzip_files/${name}.gz
    COMMAND_ERROR_IS_FATAL ANY)
  expect_restores(${name})
endforeach()

expect_refusal(empty one_block.gz one_block.gz)
expect_restores(one_block)
expect_refusal(missing out.gz missing)
expect_refusal(. out.gz .)
if(EXISTS "${CMAKE_CURRENT_BINARY_DIR}/gzip_files/out.gz")
  message(FATAL_ERROR "A failure left its output behind")
endif()
file(REMOVE_RECURSE gzip_files)
