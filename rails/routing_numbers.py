import re


def is_valid(number: str) -> bool:
    """Return whether nine digits pass the ABA check. All zeros would, but name no bank."""
    if not re.fullmatch(r"[0-9]{9}", number) or not int(number):
        return False
    return sum(int(digit) * weight for digit, weight in zip(number, (3, 7, 1) * 3, strict=True)) % 10 == 0
