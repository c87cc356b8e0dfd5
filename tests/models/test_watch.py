import mujoco

from physics_tasks.models import layout
from physics_tasks.models.edits import watch


def test_a_field_that_mujoco_copies_is_never_read_together_with_a_neighbour(monkeypatch):
    """In one model `names` may lie beside `paths` by chance, and not so in the next."""
    model = mujoco.MjModel.from_xml_string(
        '<mujoco><custom><text name="note" data="words"/></custom></mujoco>'
    )
    monkeypatch.setattr(watch, "_layouts", {})
    monkeypatch.setattr(layout, "ALIGNMENT", 2**62)  # Any two fields count as neighbours.
    runs = watch._runs(model, frozenset(["names", "text_data", "body_mass", "body_pos"]))
    found = sorted(sorted(run.names) for run in runs)
    assert found == [["body_mass", "body_pos"], ["names"], ["text_data"]]
