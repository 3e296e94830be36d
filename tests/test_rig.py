import json
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import keys, point, rig

from relight import Light, RelightError, Rig
from relight.rig import value_at

FIXTURES = Path(__file__).parent / "fixtures"
key_lists = st.lists(
    st.fixed_dictionaries(
        {
            "time": st.integers(0, 500).map(lambda frame: frame / 25),
            "value": st.floats(-100, 100),
            "ease": st.sampled_from(["linear", "smooth", "hold"]),
        }
    ),
    min_size=1,
    max_size=6,
    unique_by=lambda key: key["time"],
)


@pytest.mark.parametrize(("ease", "expected"), [("linear", 3), ("smooth", 2.625), ("hold", 2)])
def test_easing_a_quarter_of_the_way(ease, expected):
    light = Light(intensity=keys((1, 2), (3, 6), ease=ease))
    assert [light.at(time).intensity for time in (0, 1.5, 3, 9)] == [2, expected, 6, 6]


def test_a_key_whose_time_was_rounded_still_lands_on_its_frame():
    light = Light(intensity=keys((0, 1), (0.0667, 0), (0.1, 1)))
    assert light.at(2 / 30).intensity == 0


@given(key_lists, st.floats(-1, 21))
def test_a_track_passes_through_its_keys_and_stays_between_them(track, time):
    light, values = Light(intensity=track), [key["value"] for key in track]
    assert [light.at(key["time"]).intensity for key in track] == values
    assert min(values) - 1e-9 <= value_at(light.intensity, time) <= max(values) + 1e-9


@given(key_lists, st.text(max_size=20))
def test_a_rig_survives_its_file_whatever_the_key_order(tmp_path_factory, track, name):
    path = tmp_path_factory.getbasetemp() / "lights.json"
    rig(point(intensity=track, name=name)).save(path)
    assert Rig.load(path) == rig(point(intensity=track[::-1], name=name))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_the_same(tmp_path, encoding):
    clean = FIXTURES / "lights_v1.json"
    text = clean.read_text(encoding="utf-8").replace("\n", "\r\n")
    (tmp_path / "a.json").write_bytes(text.encode(encoding))
    assert Rig.load(tmp_path / "a.json") == Rig.load(clean)


def test_version_1_lights_open_whole():
    stored = json.loads((FIXTURES / "lights_v1.json").read_bytes())
    assert (
        Rig.load(FIXTURES / "lights_v1.json").model_dump(mode="json", exclude_unset=True) == stored
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"lights": [{"colour": [1, 1, 1]}]}', "lights[0].colour: unknown field"),
        ('{"lights": [{}, {"color": [1, -1, 1]}]}', "lights[1].color[1]"),
        ('{"lights": [{"position": [0, 1]}]}', "lights[0].position[2]"),
        ('{"lights": [{"intensity": NaN}]}', "lights[0].intensity: Input should be a finite"),
        (
            '{"lights": [{"size": [{"time": 0, "value": 1, "ease": "x"}]}]}',
            "lights[0].size[0].ease",
        ),
        (
            '{"lights": [{"size": [{"time": 0, "value": 1}, {"time": 0, "value": 2}]}]}',
            "two different keys",
        ),
        ('{"lights": [{"anchor": "point"}]}', 'needs a "follow"'),
        ('{"lights": [{"type": "sun", "position": [0, 0, 1]}]}', "no direction"),
        ('{"lights": [], "lights": [{}]}', "given twice"),
        ('{"version": 2, "beams": []}', "needs a newer Relight"),
        (json.dumps({"lights": [{}] * 65}), "at most 64"),
        ("", "not valid JSON"),
        ("[]", "top level"),
    ],
)
def test_a_bad_file_is_named_with_its_field(tmp_path, text, message):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(RelightError, match=f"bad.json: .*{re.escape(message)}"):
        Rig.load(tmp_path / "bad.json")


def test_mute_and_solo():
    assert list(rig(point(), point(mute=True), point()).shining()) == [0, 2]
    assert list(rig(point(), point(solo=True), point(solo=True, mute=True)).shining()) == [1]


def test_a_matte_is_found_beside_its_lights_file(tmp_path):
    rig(point(matte="mattes/a.png")).save(tmp_path / "lights.json")
    assert Path(Rig.load(tmp_path / "lights.json").lights[0].matte) == tmp_path / "mattes/a.png"


def test_exposure_is_in_stops():
    graded = rig(existing={"subject": {"exposure": -2, "tint": [1, 0.5, 1]}})
    np.testing.assert_allclose(graded.existing.subject.gain_at(0), [0.25, 0.125, 0.25])
