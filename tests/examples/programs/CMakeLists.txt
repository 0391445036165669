# Runs the examples that read files as a user would, on files that the tests write.
add_executable(example_file_tests files_test.cpp)
gridstride_develop(example_file_tests)
target_link_libraries(example_file_tests PRIVATE gridstride_test_support Catch2::Catch2WithMain)
add_test(NAME example.files COMMAND example_file_tests)
set_tests_properties(example.files PROPERTIES ENVIRONMENT EXAMPLES=$<TARGET_FILE_DIR:lu>)
