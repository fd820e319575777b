"""A matplotlib window that steps through a scene with the arrow keys, for a script."""

from typing import Any

from detutor.export.matplotlib_renderer import render_scene
from detutor.scenes.primitives import Scene

KEY_HELP = "← → generation    ↓ ↑ the phases of its trials    Home, End"


class SceneWindow:
    """`step` counts the phases after `frame`. At -1 the window shows the frame itself."""

    def __init__(self, scene: Scene) -> None:
        import matplotlib.pyplot as plt

        self.scene, self.frame, self.step = scene, len(scene.frames) - 1, -1
        self.figure = plt.figure(figsize=(13, 6.5), layout="constrained")
        # matplotlib holds a bound method weakly, and the caller may discard this object.
        self.figure.canvas.mpl_connect("key_press_event", lambda event: self.handle_key(event))
        self._draw_scene()

    def handle_key(self, event: Any) -> None:
        last_frame, steps = len(self.scene.frames) - 1, self.scene.steps
        frames = {"left": self.frame - 1, "right": self.frame + 1, "home": 0, "end": last_frame}
        if event.key in frames:
            self.frame, self.step = min(max(frames[event.key], 0), last_frame), -1
        elif event.key in ("down", "up") and steps:
            self.frame = max(min(self.frame, last_frame - 1), 0)  # no trial follows the last frame
            step = self.step + (1 if event.key == "down" else -1)
            self.step = min(max(step, -1), steps.counts[self.frame] * steps.phases - 1)
        else:
            return
        self._draw_scene()

    def _draw_scene(self) -> None:
        scene, frame = self.scene, self.frame
        if scene.steps and self.step >= 0:
            scene, frame = scene.steps.explain(frame, *divmod(self.step, scene.steps.phases)), 0
        self.figure.clear()
        render_scene(scene, frame, figure=self.figure).suptitle(KEY_HELP, fontsize=9)
        self.figure.canvas.draw_idle()


def open_scene_window(scene: Scene) -> SceneWindow:
    """Show the window. As with `plt.show`, a script waits until it is closed."""
    import matplotlib.pyplot as plt

    window = SceneWindow(scene)
    plt.show()
    return window
