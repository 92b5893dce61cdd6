cmake_minimum_required(VERSION 3.17)
project(ledger CXX)

add_library(ledger SHARED ledger.cpp)
add_executable(audit audit.cpp)
target_link_libraries(audit ledger)

enable_testing()
add_test(NAME audit COMMAND audit)
set_tests_properties(audit PROPERTIES PASS_REGULAR_EXPRESSION "^30 left, 20 short, 2 attempts")
