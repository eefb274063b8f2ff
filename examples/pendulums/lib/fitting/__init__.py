"""What the scripts share. No stage lists it: calibo sees which tasks import it."""


def slope(points: list[tuple[float, float]]) -> float:
    """The slope of the line through the origin, by least squares."""
    return sum(x * y for x, y in points) / sum(x * x for x, _ in points)
