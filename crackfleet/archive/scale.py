"""Finds a photo's millimetres per pixel from what the owner or camera says. It never guesses."""

import math

from crackfleet.archive.stated_facts import Facts
from crackfleet.records import CameraTags, Scale

MM_PER_PX_RANGE = (0.001, 100.0)
DISTANCE_RANGE_M = (0.02, 500.0)  # cameras write larger numbers to mean infinity
# Allowances for the error of each source, as a share. A distance holds only at the centre of a
# surface seen square-on, and autofocus reports it in coarse steps.
SCALE_ERRORS = {"mm_per_px": 0.03, "distance_m": 0.12, "laser": 0.12, "subject_distance": 0.3}
# The 35 mm equivalent keeps the diagonal, 43.27 mm, so the frame's width depends on its shape.
# A 16:9 photo is cut from a 4:3 or a 3:2 sensor; the figure between is within 2% of both.
_FRAME_WIDTHS_MM = {4 / 3: 34.6, 3 / 2: 36.0, 16 / 9: 35.3}
_SENSOR_WIDTHS_MM = (6.17, 7.5, 13.2, 17.3, 22.4, 23.5, 35.9, 43.8, 53.4)


def scale_from(source: str, mm_per_px: float) -> Scale:
    return Scale(mm_per_px, source, SCALE_ERRORS[source])


def find_scale(facts: Facts, tags: CameraTags, width_px: int, height_px: int) -> Scale | None:
    """Returns a photo's scale from the most trusted source that gives one, or None."""
    if "scale" in facts.unknown:
        return None
    if facts.mm_per_px:
        return scale_from("mm_per_px", facts.mm_per_px)
    focal_px = focal_length_px(tags, width_px, height_px)
    distances = {
        "distance_m": facts.distance_m,
        "laser": tags.laser_distance_m,
        "subject_distance": tags.subject_distance_m,
    }
    for source, distance_m in distances.items():
        if focal_px and distance_m and DISTANCE_RANGE_M[0] <= distance_m <= DISTANCE_RANGE_M[1]:
            return scale_from(source, 1000 * distance_m / focal_px)
    return None


def focal_length_px(tags: CameraTags, width_px: int, height_px: int) -> float | None:
    """Returns the focal length in pixels, or None if the tags may not describe this picture."""
    short_px, long_px = sorted((width_px, height_px))
    tagged = sorted((tags.tagged_width_px or width_px, tags.tagged_height_px or height_px))
    if tagged != [short_px, long_px]:
        return None  # resized or cropped, and the two cannot be told apart
    if (tags.digital_zoom or 1) > 1.02:
        return None  # makers differ on whether the focal length includes it
    by_frame = by_sensor = None
    for aspect, frame_mm in _FRAME_WIDTHS_MM.items():
        if tags.focal_35mm and math.isclose(long_px / short_px, aspect, rel_tol=0.015):
            by_frame = tags.focal_35mm * long_px / frame_mm
    if tags.focal_mm and tags.sensor_px_per_mm:
        by_sensor = tags.focal_mm * tags.sensor_px_per_mm
        if by_frame:
            return by_sensor if math.isclose(by_frame, by_sensor, rel_tol=0.08) else None
        sensor_mm = long_px / tags.sensor_px_per_mm
        if not any(math.isclose(sensor_mm, real, rel_tol=0.02) for real in _SENSOR_WIDTHS_MM):
            return None  # an editor changed the size and its tag, but not the sensor's
    return by_frame or by_sensor
