find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# Without link-time optimisation, which gains nothing for conversion code and slows every build.
pybind11_add_module(_core NO_EXTRAS ${sources})
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src)
target_link_libraries(_core PRIVATE parlearn::parlearn)
install(TARGETS _core LIBRARY DESTINATION parlearn COMPONENT python)
