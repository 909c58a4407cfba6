find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# Without link-time optimisation, which gains nothing for conversion code and slows every build.
pybind11_add_module(_core NO_EXTRAS ${sources})
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src)
target_link_libraries(_core PRIVATE parlearn::parlearn)
# Reading pybind11 takes most of a file's time, so files are compiled together, unless a tool needs each one's command.
if(NOT CMAKE_EXPORT_COMPILE_COMMANDS)
  set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 5)
endif()
install(TARGETS _core LIBRARY DESTINATION parlearn COMPONENT python)
