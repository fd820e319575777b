"""Every use of the private or undocumented Python API of ipywidgets.

Check this module before raising the version cap in pyproject.toml.
"""

from typing import Any

import ipywidgets as widgets
from ipywidgets.widgets.widget import _instances, _remove_buffers


def build_class_traits(classes: str) -> dict[str, Any]:
    """Return constructor keywords that set CSS classes. `add_class` costs a message for each."""
    return {"_dom_classes": classes.split()}


def has_class(widget: widgets.DOMWidget, name: str) -> bool:
    return name in widget._dom_classes


def set_classes(widget: widgets.DOMWidget, classes: str) -> None:
    """Replace all CSS classes in one message."""
    widget._dom_classes = tuple(classes.split())


def resend_classes(widget: widgets.DOMWidget) -> None:
    widget.send_state("_dom_classes")


def get_style_class(widget_class: type[widgets.DOMWidget]) -> type | None:
    """Return the class of the trait `style`, or None if the widget has none."""
    trait = widget_class.class_traits().get("style")
    return trait.klass if trait else None


def get_mimebundle(widget: widgets.Widget) -> dict[str, Any]:
    return widget._repr_mimebundle_()


def send_widget_states(control_comm: Any) -> None:
    """Answer a browser's request for the state of all widgets.

    The handler of ipywidgets serializes each widget twice, and would repeat the page's stylesheet
    for every widget that declares it.
    """
    models, stylesheets = {}, set()
    for model_id, widget in list(_instances.items()):
        state = widget.get_state()
        if state.get("_css") in stylesheets:
            state["_css"] = ""
        elif "_css" in state:
            stylesheets.add(state["_css"])
        names = ("model_name", "model_module", "model_module_version")
        models[model_id] = {name: state[f"_{name}"] for name in names} | {"state": state}
    models, buffer_paths, buffers = _remove_buffers(models)
    message = {"method": "update_states", "states": models, "buffer_paths": buffer_paths}
    control_comm.send(message, buffers=buffers)


def is_output_widget_state(state: dict[str, Any]) -> bool:
    return state.get("_model_name") == "OutputModel"
