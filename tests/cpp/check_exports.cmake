# Any other symbol could be merged with the baseline's copy, and put wide instructions on an old processor.
execute_process(COMMAND ${NM} -g --defined-only ${OBJECT} OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
if(NOT symbols MATCHES "^[^\n]*${TABLE}[^\n]*\n$")
  message(FATAL_ERROR "${OBJECT} must export ${TABLE} alone, but exports:\n${symbols}")
endif()
