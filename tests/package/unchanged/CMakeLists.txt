cmake_minimum_required(VERSION 3.25)
project(unchanged LANGUAGES CXX)
find_package(gridstride REQUIRED)

add_executable(scale scale.cu)
gridstride_emulate(scale UNCHANGED)
