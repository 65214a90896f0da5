# The flag is left out of the link, as it is in many makefiles.
program: main.o libmodule.a
	$(CXX) -o $@ $^

libmodule.a: module.o
	$(AR) rcs $@ $^
