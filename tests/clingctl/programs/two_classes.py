"""Two classes of one size. CPython keeps a name of one letter in its own file."""


class Apple:
    pass


class P:
    pass


for _ in range(2000):
    Apple(), P()
    lookalikes = [(int, str), (str, int), [int, str][:], [str, int][:]]
