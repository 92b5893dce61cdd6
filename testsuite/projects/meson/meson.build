project('gauge', 'c', 'cpp', default_options: ['werror=true', 'warning_level=2'])

compiler = meson.get_compiler('c')
assert(compiler.sizeof('long') == 8)
assert(compiler.has_function('strnlen') and not compiler.has_function('no_such_function'))
add_project_arguments(compiler.get_supported_arguments('-ffunction-sections', '-fno-such-flag'), language: 'c')

gauge = shared_library('gauge', 'gauge.c')
test('readings', executable('readings', 'readings.cpp', link_with: gauge, dependencies: dependency('threads')))
