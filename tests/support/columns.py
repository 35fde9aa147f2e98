"""Short ways to give a forged table its columns."""


def strings(text):
    return [(name, "string") for name in text.split()]
