"""Rules, which give a stricter policy to the sites that pass through some piece of code."""
