project('example', 'c', 'cpp')
executable('program', 'main.cpp', link_with: static_library('module', 'module.c'))
