# Assembles the package in the build folder's python/, from where it can be imported.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/tenweld)
file(MAKE_DIRECTORY ${package}/onnx)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} tenweld/*.py tenweld/py.typed)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module} SYMBOLIC)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS binding/*.cpp)
nanobind_add_module(tenweld_core NB_DOMAIN tenweld NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
tenweld_unity(tenweld_core)
# Otherwise nanobind checks for the GIL at each change of a reference count.
target_compile_definitions(tenweld_core PRIVATE NDEBUG)
target_link_libraries(tenweld_core PRIVATE tenweld)
# First, since Debian links an older NumPy's headers into Python's.
target_include_directories(tenweld_core SYSTEM BEFORE PRIVATE ${Python_NumPy_INCLUDE_DIRS})
target_compile_definitions(tenweld_core PRIVATE TENWELD_VERSION="${PROJECT_VERSION}"
                                                NPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION)
set_target_properties(tenweld_core PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
                                              INSTALL_RPATH $ORIGIN)

nanobind_add_stub(tenweld_python MODULE tenweld._core RECURSIVE INCLUDE_PRIVATE
                  PYTHON_PATH ${CMAKE_CURRENT_BINARY_DIR} OUTPUT_PATH ${package} DEPENDS tenweld_core
                  OUTPUT ${package}/_core/__init__.pyi ${package}/_core/_nn.pyi ${package}/_core/_random.pyi)

if(SKBUILD)
  install(TARGETS tenweld tenweld_core LIBRARY DESTINATION tenweld COMPONENT python)
  install(DIRECTORY ${package}/_core DESTINATION tenweld COMPONENT python)
endif()
