# A project of a user's, which .ci/install builds against an installed Sumac, with the installed examples as its source.
cmake_minimum_required(VERSION 3.18)
project(Outside LANGUAGES C)

find_package(Sumac 0.1 REQUIRED)

add_executable(poisson poisson.c)
target_link_libraries(poisson PRIVATE Sumac::sumac)

add_executable(core_alone core_alone.c)
target_link_libraries(core_alone PRIVATE Sumac::core m)
