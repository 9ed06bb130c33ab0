"""The built-in assembly: two rails lie in slots, a bar crosses them in notches, and a pin locks the bar down."""

from manifold3d import CrossSection

from labhand.geometry.prisms import Layer, Solid


def lattice() -> tuple[Solid, dict[str, Solid]]:
    """The base and the pieces, which come in no helpful order. Each fits with 1.5 mm a side."""
    plate, bore = _box(200, 200), CrossSection.circle(0.0095, 36)
    slots = _box(27, 123, -50) + _box(27, 123, 50)
    base = _stack((8, plate), (20, plate - bore), (40, plate - bore - slots))
    rail = _stack((30, _box(24, 120)), (55, _box(24, 120) - _box(30, 37)))
    # The bar's ends reach down outside the rails, which keeps it from sliding along.
    ends, beam = _box(16, 34, -71.5) + _box(16, 34, 71.5), _box(159, 34) - bore
    bar = _stack((8, ends), (38, beam))
    pin = _stack((72, CrossSection.circle(0.008, 36)), (100, _box(24, 24)))
    return base, {"pin": pin, "bar": bar, "rail": rail, "other_rail": rail}


def _box(x: float, y: float, shift: float = 0) -> CrossSection:
    return CrossSection.square((x / 1000, y / 1000), center=True).translate((shift / 1000, 0))


def _stack(*layers: tuple[float, CrossSection]) -> Solid:
    """From each layer's top in millimetres, and its outline."""
    bottoms = [0, *(top for top, _ in layers)]
    return Solid(
        tuple(
            Layer(bottom / 1000, top / 1000, section) for bottom, (top, section) in zip(bottoms, layers, strict=False)
        )
    )
