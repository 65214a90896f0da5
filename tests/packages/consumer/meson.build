project('consumer', 'c')
executable('consumer', 'main.c', c_args: '-D_GNU_SOURCE', dependencies: dependency('cling'))
