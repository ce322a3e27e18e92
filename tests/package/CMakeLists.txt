# A project that knows Tenweld only as an installed package.
cmake_minimum_required(VERSION 4.4)
project(outside LANGUAGES CXX)

find_package(tenweld 0.1 REQUIRED)
add_executable(app app.cpp)
target_link_libraries(app tenweld::tenweld)
