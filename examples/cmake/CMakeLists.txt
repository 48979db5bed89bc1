# A project of its own that uses an installed Tallow. docs/c.md has the commands.
cmake_minimum_required(VERSION 3.18)
project(train LANGUAGES C)

find_package(tallow REQUIRED)
add_executable(train ../fashion_mnist.c)
target_link_libraries(train PRIVATE tallow::tallow m)
