"""Spoiling a JSON document, for tests of what reads one."""


def plant(part, value, random):
    """Put `value` in place of a random member of `part`, at any depth."""
    while True:
        key = random.choice(list(part) if isinstance(part, dict) else range(len(part)))
        if not isinstance(part[key], list | dict) or not part[key] or random.random() > 0.9:
            break
        part = part[key]
    part[key] = value
